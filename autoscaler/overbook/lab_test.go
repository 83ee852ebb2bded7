package overbook

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
)

const gib = 1 << 30

// A lab is a Guard with a clock, whose VMs use what a function of the time says.
type lab struct {
	*Guard
	t   testing.TB
	now float64
	ids []string
	use map[string]func(now float64) providers.Usage
}

// newLab has hosts of 32 cores and 64 GiB, under ratios of 16 and 2.
func newLab(t testing.TB, s Settings, hosts ...string) *lab {
	l := &lab{Guard: New(s), t: t, use: map[string]func(float64) providers.Usage{}}
	for _, name := range hosts {
		l.SetHost(0, node(name))
	}
	return l
}

func node(name string) Host {
	return Host{Name: name, Physical: jobs.Resources{CPUs: 32, Memory: 64 * gib}, Ceiling: jobs.Resources{CPUs: 512, Memory: 128 * gib}}
}

func sized(cores int32) VM { return VM{Size: jobs.Resources{CPUs: cores, Memory: gib}} }

func cpu(cores float64) providers.Usage {
	return providers.Usage{CPU: cores, Memory: providers.Unknown, Disk: providers.Unknown, Network: providers.Unknown}
}

func steady(cores float64) func(float64) providers.Usage {
	return func(float64) providers.Usage { return cpu(cores) }
}

// add puts copies of a VM on a host, and returns their IDs. With no use, they are never measured.
func (l *lab) add(host string, copies int, vm VM, use func(float64) providers.Usage) []string {
	for range copies {
		vm.ID = fmt.Sprint("vm", len(l.ids))
		l.ids, l.use[vm.ID] = append(l.ids, vm.ID), use
		l.Arrive(l.now, vm, host)
	}
	return l.ids[len(l.ids)-copies:]
}

func (l *lab) setUse(ids []string, use func(float64) providers.Usage) {
	for _, id := range ids {
		l.use[id] = use
	}
}

// run samples and reviews every five minutes.
func (l *lab) run(seconds float64) { l.runEvery(300, seconds) }

func (l *lab) runEvery(interval, seconds float64) {
	for end := l.now + seconds; l.now < end; {
		l.now += interval
		for _, id := range l.ids {
			if use := l.use[id]; use != nil {
				u := use(l.now - interval/2)
				u.VM, u.From, u.To = id, l.now-interval, l.now
				l.Observe(u)
			}
		}
		l.Review(l.now)
	}
}

func (l *lab) expect(vm VM, outcome Outcome, words string) Verdict {
	l.t.Helper()
	v := l.Admit(l.now, vm)
	if v.Outcome != outcome || !strings.Contains(v.Reason(), words) || (v.Host == "") != (outcome == Refused) {
		l.t.Fatalf("got outcome %d on %q (%s), want %d (%s)", v.Outcome, v.Host, v.Reason(), outcome, words)
	}
	return v
}

func (l *lab) cores(host string, without ...string) int32 {
	room, _ := l.Room(l.now, host, without...)
	return room.CPUs
}
