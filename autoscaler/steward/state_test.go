package steward_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/spillway/spillway/autoscaler/cloudgc"
	"github.com/spillway/spillway/autoscaler/lease"
	"github.com/spillway/spillway/autoscaler/steward"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
)

var (
	large = jobs.Resources{CPUs: 4, Memory: 8 << 30}
	host  = jobs.Resources{CPUs: 8, Memory: 32 << 30}
)

func oneHost(at float64) steward.Surveyed {
	return steward.Surveyed{Survey: &providers.Survey{At: at, Hosts: []providers.Host{{Name: "host1", Physical: host, Ceiling: host}}}}
}

func Example() {
	s := steward.New(steward.DefaultSettings())
	s.Step(1, oneHost(1))
	for _, name := range []string{"first", "second", "third"} {
		for _, action := range s.Step(2, steward.Create{Name: name, Machine: steward.Machine{Size: large}}) {
			if answer, ok := action.(steward.Answer); ok && answer.Err != nil {
				fmt.Println(name, "is refused")
			} else if boot, ok := action.(steward.Tend); ok {
				fmt.Println(name, "boots on", boot.Loan.Host)
			}
		}
	}
	// Output:
	// first boots on host1
	// second boots on host1
	// third is refused
}

func TestBothKindsOfKeyOutlastARestart(t *testing.T) {
	machine, s := steward.Machine{Flavor: "large", Image: "debian", Key: "ssh-ed25519 AAAA", Size: large}, steward.New(steward.DefaultSettings())
	requests := []steward.Request{
		steward.Create{Origin: steward.Origin{Key: "one"}, Name: "vm", Machine: machine},
		steward.AskLease{Origin: steward.Origin{Key: "two"}, Terms: steward.Terms{Nodes: 1, Machine: machine, Kind: lease.Now, Duration: 600}},
	}
	s.Step(1, oneHost(1))
	for _, r := range requests {
		s.Step(2, r)
	}
	var state steward.State
	text, err := json.Marshal(s.State())
	if err == nil {
		err = json.Unmarshal(text, &state)
	}
	if err == nil {
		s, err = steward.Restore(3, steward.DefaultSettings(), &state, steward.Knowledge{}, time.LoadLocation)
	}
	if err != nil {
		t.Fatal(err)
	}
	actions, boots := s.Step(3, oneHost(3)), 0
	for _, r := range requests {
		actions = append(actions, s.Step(4, r)...)
	}
	for _, action := range actions {
		switch a := action.(type) {
		case steward.Tend:
			if boots++; a.Loan.Key != machine.Key {
				t.Errorf("%s boots with the key %q", a.Loan.Name, a.Loan.Key)
			}
		case steward.Answer:
			if a.Err != nil {
				t.Errorf("a repeat was answered with %v", a.Err)
			}
		}
	}
	if boots != 2 || len(s.Guests()) != 1 || len(s.Leases()) != 1 {
		t.Errorf("there are %d boots, %d VMs and %d leases", boots, len(s.Guests()), len(s.Leases()))
	}
}

func TestOneUserCannotTakeAllTheWakeups(t *testing.T) {
	s := steward.New(steward.DefaultSettings())
	s.Step(1, oneHost(1))
	for range steward.MaxOwnWakeups + 1 {
		for _, owner := range []string{"one", "another"} {
			s.Step(2, steward.AddWakeup{Origin: steward.Origin{Owner: owner}, Wakeup: cloudgc.Wakeup{Expression: "@daily"}, Zone: time.UTC, Tag: "tag"})
		}
	}
	if got := len(s.Wakeups()); got != 2*steward.MaxOwnWakeups {
		t.Errorf("two users have %d wakeups", got)
	}
}
