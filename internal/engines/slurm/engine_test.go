package slurm

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/engines"
	"github.com/spillway/spillway/internal/engines/hub"
	"github.com/spillway/spillway/internal/engines/slurm/cluster"
	"github.com/spillway/spillway/providers"
)

// news is what the controller would have heard of a machine.
type news struct {
	engines.Listener
	results []*engines.Result
	failure error
}

func (n *news) Ended(r *engines.Result) { n.results = append(n.results, r) }

func (n *news) Failed(cause error, _ string) { n.failure = cause }

// stillNode returns a node whose engine has no loop and no cluster.
func stillNode() (*machine, *news) {
	e := &Engine{options: Options{Prefix: "spillway-a-"}, slots: hub.New(""), machines: map[string]*machine{}}
	heard := new(news)
	m := newMachine(e.Pool(PoolOptions{Cloud: struct{ providers.Provider }{}}), "spillway-a-1", heard, false)
	e.machines[m.name] = m
	return m, heard
}

func TestAJobWithASlotsNameIsNotThatSlot(t *testing.T) {
	m, heard := stillNode()
	s := m.addSlot(m.name+".x", "0", shape{})
	m.noteSubmission([]*slot{s}, "7", nil)
	s.assign(&engines.Task{})
	unwanted, _ := m.e.compare([]cluster.Job{
		{Number: "7", Index: "0", Name: s.array, State: cluster.Running},
		{Number: "8", Index: "0", Name: s.array, State: cluster.Running, Reservation: m.name},
		{Number: "9", Index: "0", Name: s.array, State: cluster.OutOfMemory},
	}, time.Now())
	if len(heard.results) > 0 || !slices.Equal(unwanted, []string{"8_0"}) {
		t.Errorf("%d attempts have ended, and the jobs %q are to be canceled", len(heard.results), unwanted)
	}
}

func TestTheQueueIsNotSearchedWhileALodgerRuns(t *testing.T) {
	m, _ := stillNode()
	l := &lodger{m: m, id: "7", since: time.Now()}
	m.lodgers[l.attempt] = l
	for _, state := range []cluster.State{cluster.Pending, cluster.Running} {
		m.e.compare([]cluster.Job{{Number: l.id, State: state, Reservation: m.name}}, time.Now())
		if got := m.searches(); got != state.Waits() {
			t.Errorf("with a job that is %s, searches is %t", state, got)
		}
	}
}

func TestAJobThatIsRequeuedAfterItsEndIsSentBack(t *testing.T) {
	m, _ := stillNode()
	l := &lodger{m: m, id: "7", since: time.Now()}
	m.lodgers[l.attempt], m.host.paid[l.id] = l, true
	for i, state := range []cluster.State{cluster.Pending, cluster.Running, cluster.Failed, cluster.Pending} {
		unwanted, strays := m.e.compare([]cluster.Job{{Number: l.id, State: state, Reservation: m.name}}, time.Now())
		if len(unwanted) > 0 || slices.Contains(strays, l.id) != (i == 3) {
			t.Errorf("after listing %d, %q are to be canceled and %q sent back", i, unwanted, strays)
		}
	}
}

func TestANodeThatSlurmKeepsRefusingToOpenFails(t *testing.T) {
	m, heard := stillNode()
	m.host.refusals = mostRefusals - 1
	m.noteResumption(&cluster.Node{States: []string{"drain", "invalid_reg"}}, errors.New("invalid node state"))
	if heard.failure == nil || !strings.Contains(heard.failure.Error(), "drain+invalid_reg") {
		t.Errorf("the failure is %v", heard.failure)
	}
}

func TestNoJobRunsOnANodeUnfunded(t *testing.T) {
	for name, befall := range map[string]func(*machine){
		"in use":                 func(*machine) {},
		"leaving":                func(m *machine) { m.dismiss() },
		"adopted":                func(m *machine) { m.stranger = true; clear(m.host.paid) },
		"that the job once left": func(m *machine) { (&lodger{m: m, id: "2"}).leave("") },
	} {
		m, _ := stillNode()
		m.host.paid["1"] = true
		befall(m)
		unwanted, _ := m.e.compare([]cluster.Job{
			{Number: "1", State: cluster.Running, Reservation: m.name, AdminComment: "the site's " + m.name},
			{Number: "2", State: cluster.Running, Reservation: m.name, AdminComment: m.name + "0"},
		}, time.Now())
		if !slices.Equal(unwanted, []string{"2"}) {
			t.Errorf("on a node %s, the jobs %q are to be canceled", name, unwanted)
		}
	}
}
