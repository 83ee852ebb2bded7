package steward_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"
	"time"

	"github.com/spillway/spillway/autoscaler/cloudgc"
	"github.com/spillway/spillway/autoscaler/lease"
	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/autoscaler/steward"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/testbed/bench"
)

const guestsOnHost, anHour = 5, 3600.0

var fourCores = jobs.Resources{CPUs: 4, Memory: 8 << 30}

// A farm is a Steward whose hosts each have five VMs, of which three are idle, and room for three more.
type farm struct {
	*steward.Steward
	b      *testing.B
	now    float64
	hosts  []providers.Host
	guests []providers.Guest
	random *rand.Rand
}

func newFarm(b *testing.B, hosts int) *farm {
	f := &farm{Steward: steward.New(steward.DefaultSettings()), b: b, now: 1.8e9, random: rand.New(rand.NewPCG(1, 2))}
	for h := range hosts {
		host := providers.Host{Name: fmt.Sprintf("host-%04d", h), Physical: jobs.Resources{CPUs: 32, Memory: 128 << 30}}
		host.Ceiling = jobs.Resources{CPUs: 128, Memory: host.Physical.Memory}
		for range guestsOnHost {
			id := fmt.Sprintf("%036d", len(f.guests))
			host.Booked, f.guests = host.Booked.Plus(fourCores), append(f.guests, providers.Guest{
				ID: id, Name: id, Project: "people", Size: fourCores, Application: fmt.Sprint("image", f.random.IntN(100)),
				Tags: []string{id}, Host: host.Name, State: providers.Active, InScope: true,
			})
		}
		f.hosts = append(f.hosts, host)
	}
	f.live(anHour / 2)
	return f
}

func (f *farm) live(seconds float64) {
	for end := f.now + seconds; f.now < end; {
		f.survey()
	}
}

func (f *farm) survey() {
	const interval = 300
	f.now += interval
	e := steward.Surveyed{Survey: &providers.Survey{At: f.now, Hosts: f.hosts, Guests: f.guests, Project: "ours"}}
	for i := range f.guests {
		u := providers.Usage{VM: f.guests[i].ID, From: f.now - interval, To: f.now, Memory: 1 << 30}
		if i%guestsOnHost < 2 {
			u.CPU = 1 + f.random.Float64()
		}
		e.Usage = append(e.Usage, u)
	}
	f.Step(f.now, e)
}

func (f *farm) ask(r steward.Request) (id string) {
	for _, action := range f.Step(f.now, r) {
		if answer, ok := action.(steward.Answer); ok && answer.Err != nil {
			f.b.Fatal(answer.Err)
		} else if ok {
			id = answer.ID
		}
	}
	return id
}

// restart goes on from a changed state, which is quicker than asking for each change.
func (f *farm) restart(state *steward.State) {
	var err error
	if f.Steward, err = steward.Restore(f.now, steward.DefaultSettings(), state, f.Knowledge(), time.LoadLocation); err != nil {
		f.b.Fatal(err)
	}
	f.survey()
}

// BenchmarkSurvey takes in n VMs and their usage.
func BenchmarkSurvey(b *testing.B) {
	bench.Sizes(b, 5000, func(b *testing.B, n int) { bench.Loop(b, newFarm(b, n/guestsOnHost).survey) })
}

// BenchmarkMemory watches n VMs for over a day, after which their histories grow no more.
func BenchmarkMemory(b *testing.B) {
	const mostMB = 25
	bench.Sizes(b, 1000, func(b *testing.B, n int) {
		var f *farm
		before := bench.Heap()
		bench.Loop(b, func() {
			f = newFarm(b, n/guestsOnHost)
			f.live(26 * anHour)
		})
		held := bench.Heap() - before
		if b.ReportMetric(held, "MB-held"); held > mostMB {
			b.Errorf("%d VMs take %.1f MB, and should take under %d", n, held, mostMB)
		}
		runtime.KeepAlive(f)
	})
}

// BenchmarkAdmitWorkers admits n workers, one after another, to n hosts.
func BenchmarkAdmitWorkers(b *testing.B) {
	bench.Sizes(b, 1000, func(b *testing.B, n int) {
		bench.Fresh(b, func() func() {
			f, claims := newFarm(b, n), make([]steward.Claim, n)
			for i := range claims {
				claims[i] = steward.Claim{VM: plan.VMID(i + 1), Size: fourCores, Berth: &plan.Berth{Host: f.hosts[i].Name}, From: f.now, Until: f.now + anHour, Firm: true}
			}
			return func() {
				f.SetClaims(claims)
				for _, c := range claims {
					if a, _ := f.AdmitWorker(f.now, c.VM, c.Until); !a.Ready {
						b.Fatal(a.Reason)
					}
				}
				f.Step(f.now, steward.Tick{})
			}
		})
	})
}

// BenchmarkFloor shows the planner the room on n hosts.
func BenchmarkFloor(b *testing.B) {
	bench.Sizes(b, 1000, func(b *testing.B, n int) {
		f := newFarm(b, n)
		bench.Loop(b, func() { f.Floor(f.now, fourCores) })
	})
}

// BenchmarkWakeup adds and removes a daily wakeup among n, on n hosts.
func BenchmarkWakeup(b *testing.B) {
	bench.Sizes(b, 1000, func(b *testing.B, n int) {
		f := newFarm(b, n)
		daily := func(i int) cloudgc.Wakeup {
			return cloudgc.Wakeup{Expression: fmt.Sprintf("%d %d * * *", i%60, i%24), Zone: "UTC", Stay: anHour, Last: f.now}
		}
		state, admin := f.State(), steward.Origin{Admin: true}
		for i := range n {
			state.Wakeups = append(state.Wakeups, steward.Wakeup{ID: fmt.Sprint("w", i), Origin: admin, Wakeup: daily(i), Tag: f.guests[guestsOnHost*i+3].ID})
		}
		f.restart(state)
		bench.Loop(b, func() {
			id := f.ask(steward.AddWakeup{Origin: admin, Wakeup: daily(0), Zone: time.UTC, VMs: []string{f.guests[4].ID}})
			f.ask(steward.RemoveWakeup{ID: id})
		})
	})
}

// BenchmarkLease asks for a lease among n, on a tenth as many hosts, and releases it.
func BenchmarkLease(b *testing.B) {
	bench.Sizes(b, 1000, func(b *testing.B, n int) {
		f := newFarm(b, n/10)
		terms := func(i int) steward.AskLease {
			return steward.AskLease{Terms: steward.Terms{
				Nodes: 1, Machine: steward.Machine{Size: fourCores}, Kind: lease.Exact, Duration: anHour, When: f.now + 2*anHour*float64(1+i%20),
			}}
		}
		for i := range n {
			f.ask(terms(i))
		}
		bench.Loop(b, func() { f.ask(steward.ReleaseLease{ID: f.ask(terms(n - 1))}) })
	})
}
