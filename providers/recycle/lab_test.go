package recycle_test

import (
	"context"
	"encoding/json"
	"math/rand/v2"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/recycle"
	"github.com/spillway/spillway/providers/simulated"
)

var (
	methods = []recycle.Method{recycle.ByShelving, recycle.BySnapshot}
	states  = []providers.GuestState{providers.Active, providers.Paused, providers.Suspended, providers.Stopped}
	size    = jobs.Resources{CPUs: 4, Memory: 4 << 30}
)

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// A lab has two hosts that each fit one VM, and such a VM on the first, with a write in its cache.
type lab struct {
	*simulated.Private
	t     failer
	cloud recycle.Cloud
	now   float64
	vm    simulated.VM
}

func newLab(t failer, seed uint64, site simulated.Site, state providers.GuestState) *lab {
	l := &lab{t: t}
	site.Hosts = []providers.Host{{Name: "a", Physical: size}, {Name: "b", Physical: size}}
	site.Times = simulated.PaperTimes
	site.Times.Stop = 5
	l.Private = simulated.NewPrivate(site, rand.New(rand.NewPCG(seed, 0)), func() float64 { return l.now })
	l.cloud, l.vm = l.Private, l.add("a")
	l.must(l.vm.Write())
	if a, ok := map[providers.GuestState]recycle.Action{
		providers.Paused: recycle.Pause, providers.Suspended: recycle.Suspend, providers.Stopped: recycle.Stop,
	}[state]; ok {
		l.owner(a)
	}
	return l
}

func (l *lab) must(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatalf("%v", err)
	}
}

func (l *lab) add(host string) simulated.VM {
	vm, err := l.Add(simulated.Tenant{Guest: providers.Guest{Name: "on-" + host, Host: host, Size: size, InScope: true}})
	l.must(err)
	return vm
}

// owner acts, and waits for the effect.
func (l *lab) owner(a recycle.Action) {
	l.t.Helper()
	l.must(l.vm.Do(a))
	l.now += 300
}

func (l *lab) guest() providers.Guest {
	g, _ := l.vm.Guest()
	return g
}

// advance also takes the record through storage, and checks that nothing is lost at that moment.
func (l *lab) advance(p recycle.Passage) (stored recycle.Passage) {
	l.t.Helper()
	next, _ := recycle.Advance(context.Background(), l.cloud, p, l.now)
	text, err := json.Marshal(next)
	l.must(err)
	l.must(json.Unmarshal(text, &stored))
	if losses := l.Losses(); losses != nil {
		l.t.Fatalf("from %s to %s: %q", p.Step, next.Step, losses)
	}
	if stored.Waiting {
		l.now += 20
	}
	return stored
}

// until advances at least once, and then up to a step or the end.
func (l *lab) until(step recycle.Step, p recycle.Passage) recycle.Passage {
	l.t.Helper()
	for range 5000 {
		if p = l.advance(p); p.Done() || p.Step == step {
			return p
		}
	}
	l.t.Fatalf("the passage is stuck: %+v", p)
	return p
}

func (l *lab) finish(p recycle.Passage) recycle.Passage {
	l.t.Helper()
	return l.until("", p)
}

// expect checks where a passage has ended, the state of the VM's server if it has one, and tidiness.
func (l *lab) expect(p recycle.Passage, step recycle.Step, state providers.GuestState) {
	l.t.Helper()
	if strays := l.Strays(); p.Step != step || l.guest().State != state || strays != nil {
		l.t.Fatalf("the passage is %s (%v), the server %q, and strays %q; want %s and %q", p.Step, p.Err(), l.guest().State, strays, step, state)
	}
}

func asleepAs(m recycle.Method) providers.GuestState {
	if m == recycle.ByShelving {
		return providers.Shelved
	}
	return ""
}

func (l *lab) sweep() {
	l.t.Helper()
	_, err := recycle.Sweep(context.Background(), l.cloud, nil)
	l.must(err)
}

func (l *lab) loosePorts() int {
	ports, err := l.LoosePorts(context.Background())
	l.must(err)
	return len(ports)
}
