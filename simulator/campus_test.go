package simulator_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/autoscaler/cloudgc"
	"github.com/spillway/spillway/autoscaler/lease"
	"github.com/spillway/spillway/autoscaler/overbook"
	"github.com/spillway/spillway/autoscaler/steward"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/recycle"
	"github.com/spillway/spillway/providers/simulated"
	"github.com/spillway/spillway/simulator"
)

const (
	minute = 60.0
	hour   = 3600.0
	day    = 24 * hour
)

// A campus is a private cloud of eight-core hosts beside a paid pool, and a record of what happened there.
type campus struct {
	*simulator.Stage
	t       testing.TB
	cloud   *providers.Cloud
	private simulator.Private
	jobs    []simulator.Job

	result  *simulator.Result
	notices []notice
	started []autoscaler.StartVM
}

type notice struct {
	steward.Notice
	at float64
}

func newCampus(t testing.TB, hosts int, method recycle.Method) *campus {
	c := &campus{t: t, cloud: hybrid()}
	c.cloud.Pools[0].Types[0].Max, c.cloud.Pools[0].MaxVMs = 0, 1000
	c.private = simulator.Private{
		Site:     simulated.Site{Project: "lab", Method: method, Times: simulated.PaperTimes},
		Settings: steward.DefaultSettings(), SurveyEvery: minute,
	}
	for i := range hosts {
		c.private.Site.Hosts = append(c.private.Site.Hosts, providers.Host{Name: fmt.Sprint("host", i+1), Physical: size(8, 0, 64), Ceiling: size(32, 0, 64)})
	}
	for _, cores := range []int32{1, 2, 4, 8} {
		c.private.Site.Flavors = append(c.private.Site.Flavors, providers.Type{Name: machine(cores).Flavor, Resources: machine(cores).Size})
	}
	settings := &c.private.Settings
	settings.Overbook.Strategy, settings.Snapshots, settings.Boot = overbook.None, method == recycle.BySnapshot, 15
	settings.Markets = []steward.Market{{Index: 1, Pool: &c.cloud.Pools[1], DiskPrice: 0.001}}
	return c
}

func machine(cores int32) steward.Machine {
	return steward.Machine{Flavor: fmt.Sprint("c", cores), Image: "image", Key: "key", Size: size(cores, 0, 2*int64(cores))}
}

// play runs a script until a time, and checks what must hold of any.
func (c *campus) play(until float64, script func()) {
	c.t.Helper()
	c.private.Until, c.private.Script = until, func(s *simulator.Stage) {
		c.Stage = s
		script()
	}
	var err error
	c.result, err = simulator.Run(context.Background(), c.cloud, c.jobs, simulator.Options{Private: &c.private, Effort: 0.2, TrustEstimates: true, Observe: c.observe})
	if err != nil {
		c.t.Fatal(err, c.story())
	}
	if losses := c.Cloud.Losses(); len(losses) > 0 {
		c.t.Errorf("lost: %q", losses)
	}
}

func (c *campus) observe(now float64, action autoscaler.Action) {
	switch a := action.(type) {
	case autoscaler.StartVM:
		c.started = append(c.started, a)
		c.notices = append(c.notices, notice{steward.Notice{Text: fmt.Sprintf("start %s: %s", a.Offer.Type.Name, a.Why)}, now})
	case autoscaler.StopVM:
		c.notices = append(c.notices, notice{steward.Notice{Text: "stop: " + a.Why}, now})
	case autoscaler.FromSteward:
		if n, ok := a.Action.(steward.Notice); ok {
			c.notices = append(c.notices, notice{n, now})
		}
	}
}

func (c *campus) story() string {
	var lines []string
	for _, n := range c.notices[:min(len(c.notices), 80)] {
		lines = append(lines, fmt.Sprintf("\n%8.0f %s", n.at, n.Text))
	}
	return strings.Join(lines, "")
}

func (c *campus) expect(holds bool, format string, args ...any) {
	c.t.Helper()
	if !holds {
		c.t.Errorf(format+"%s", append(args, c.story())...)
	}
}

// times lists when a kind of notice was given.
func (c *campus) times(kind steward.NoticeKind) (times []float64) {
	for _, n := range c.notices {
		if n.Kind == kind {
			times = append(times, n.at)
		}
	}
	return times
}

func (c *campus) recycled() (names []string) {
	for _, n := range c.notices {
		if n.Kind == steward.VMRecycled {
			names = append(names, strings.Fields(n.Text)[0])
		}
	}
	slices.Sort(names)
	return names
}

type tenant struct {
	simulated.VM
	id string
}

func (c *campus) add(name string, size jobs.Resources, state providers.GuestState, load func(float64) simulated.Load, tags ...string) tenant {
	return c.house(providers.Guest{Name: name, Size: size, State: state, InScope: true, Tags: tags}, load)
}

// on adds a running VM to a host.
func (c *campus) on(host string, cores int32, load float64, tags ...string) tenant {
	return c.house(providers.Guest{Host: host, Project: "lab", Size: machine(cores).Size, InScope: true, Tags: tags}, simulated.Steady(load))
}

func (c *campus) house(guest providers.Guest, load func(float64) simulated.Load) tenant {
	vm, err := c.Cloud.Add(simulated.Tenant{Guest: guest, Load: load})
	if err != nil {
		c.t.Fatal(err)
	}
	guest, _ = vm.Guest()
	return tenant{vm, guest.ID}
}

func (c *campus) idle(name string, cores int32) tenant {
	return c.add(name, machine(cores).Size, providers.Active, simulated.Steady(0.01))
}

func (c *campus) busy(name string, cores int32) tenant {
	return c.add(name, machine(cores).Size, providers.Active, simulated.Steady(float64(cores)))
}

func (t tenant) running() bool {
	guest, _ := t.Guest()
	return guest.State == providers.Active
}

func (c *campus) ask(at float64, r steward.Request) *steward.Answer {
	answer := new(steward.Answer)
	c.At(at, func() { *answer = c.Ask(r) })
	return answer
}

func (c *campus) submit(at float64, job *jobs.Job) {
	c.jobs = append(c.jobs, simulator.Job{Graph: link(job), Arrival: at})
}

func (c *campus) lease(a *steward.Answer) steward.LeaseStatus {
	c.t.Helper()
	l, known := c.Steward.Lease(a.ID)
	c.expect(known, "the lease was answered with %v", a.Err)
	return l
}

func ran(l steward.LeaseStatus) (seconds float64) {
	for _, span := range l.Ran {
		seconds += span.To - span.From
	}
	return seconds
}

func leaseOf(nodes int, cores int32, duration float64, kind lease.Kind, when float64) steward.AskLease {
	return steward.AskLease{Terms: steward.Terms{Nodes: nodes, Machine: machine(cores), Duration: duration, Kind: kind, When: when, Keep: hour}}
}

func wakeup(cron string, stay float64, tag string) steward.AddWakeup {
	return steward.AddWakeup{
		Origin: steward.Origin{Admin: true}, Tag: tag, Zone: time.UTC,
		Wakeup: cloudgc.Wakeup{Expression: cron, Zone: "UTC", Lead: cloudgc.DefaultLead, Stay: stay},
	}
}

func refusal(a *steward.Answer) *steward.Refusal {
	r, _ := errors.AsType[*steward.Refusal](a.Err)
	return r
}

func eachMethod(t *testing.T, test func(*testing.T, recycle.Method)) {
	for _, method := range []recycle.Method{recycle.ByShelving, recycle.BySnapshot} {
		t.Run(string(method), func(t *testing.T) { test(t, method) })
	}
}
