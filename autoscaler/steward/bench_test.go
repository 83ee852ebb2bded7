package steward_test

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/spillway/spillway/autoscaler/cloudgc"
	"github.com/spillway/spillway/autoscaler/lease"
	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/autoscaler/steward"
	"github.com/spillway/spillway/testbed/bench"
)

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

// BenchmarkWakeTogether has one wakeup find room for n sleepers, on half as many hosts.
func BenchmarkWakeTogether(b *testing.B) {
	bench.Sizes(b, 1000, func(b *testing.B, n int) {
		var steps int
		bench.Fresh(b, func() func() {
			f := newFarm(b, n/2)
			due := f.sleepers(n)
			return func() { steps = f.wakeAll(due, n) }
		})
		b.ReportMetric(float64(steps), "steps")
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
