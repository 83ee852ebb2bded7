package leases_test

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/formats/haizea"
	"github.com/spillway/spillway/simulator/leases"
	"github.com/spillway/spillway/testbed/bench"
)

// A shape describes a generated workload.
type shape struct {
	name          string
	hosts, widest int
	load          float64 // +Inf makes all arrive at once
	slack         float64 // the most that a lease may wait, in durations; +Inf is best effort
	preemptible   bool
	early         bool // leases end before their time
	mixed         bool // nodes come in several sizes, and share hosts
	exact         bool
}

var shapes = []shape{
	{name: "busy", hosts: 128, widest: 32, load: 0.9, slack: 10},
	{name: "overloaded", hosts: 128, widest: 32, load: 2, slack: 10, preemptible: true},
	{name: "overloaded-patient", hosts: 128, widest: 32, load: 1.3, slack: 200, preemptible: true, early: true},
	{name: "wide", hosts: 2000, widest: 1, load: 1.1, slack: 4, preemptible: true},
	{name: "mixed-sizes", hosts: 32, widest: 16, load: 0.9, slack: 10, preemptible: true, early: true, mixed: true},
	{name: "mixed-sizes-overloaded", hosts: 128, widest: 32, load: 1.1, slack: 7, preemptible: true, mixed: true},
	{name: "long-queue", hosts: 128, widest: 32, load: math.Inf(1), slack: 1e5},
	{name: "long-queue-early", hosts: 128, widest: 32, load: math.Inf(1), slack: 1e5, preemptible: true, early: true},
	{name: "long-queue-best-effort", hosts: 128, widest: 32, load: math.Inf(1), slack: math.Inf(1), preemptible: true, early: true},
	{name: "reservations", hosts: 128, widest: 32, load: math.Inf(1), slack: 2e4, exact: true},
}

func (s shape) workload(n int, seed uint64) *haizea.Workload {
	random := rand.New(rand.NewPCG(seed, 0))
	core := jobs.Resources{CPUs: 100, Memory: 1024 << 20}
	w := &haizea.Workload{Site: []haizea.NodeSet{{Nodes: s.hosts, Size: core}}}
	if s.mixed {
		w.Site[0].Size = jobs.Resources{CPUs: 4 * core.CPUs, Memory: 8 * core.Memory}
	}
	const meanDuration = 1830
	gap, now := meanDuration*float64(s.widest+1)/2/float64(s.hosts)/s.load, 0.0
	if s.mixed {
		gap *= 1.5 / 4
	}
	for i := range n {
		now += gap * random.ExpFloat64()
		l := haizea.Lease{
			ID: strconv.Itoa(i), NodeSet: haizea.NodeSet{Nodes: 1 + random.IntN(s.widest), Size: core},
			Arrival: math.Round(now), Duration: float64(60 + random.IntN(3540)), Preemptible: s.preemptible,
		}
		wait := math.Round((0.001 + random.Float64()) * s.slack * l.Duration)
		l.Actual, l.Deadline = l.Duration, l.Arrival+l.Duration+wait
		if s.exact {
			l.Start, l.At, l.Deadline = haizea.Exact, l.Arrival+wait, math.Inf(1)
		}
		if s.early {
			l.Actual = math.Ceil(l.Duration * (0.5 + random.Float64()/2))
		}
		if s.mixed {
			l.Size = jobs.Resources{CPUs: core.CPUs << random.IntN(2), Memory: core.Memory << random.IntN(3)}
		}
		w.Leases = append(w.Leases, l)
	}
	return w
}

// BenchmarkRun takes n leases from request to end. Where a queue builds up, each costs more than
// the last until the queue is longer than the reach of a search.
func BenchmarkRun(b *testing.B) {
	for _, s := range shapes {
		bench.Case(b, s.name, 10_000, func(b *testing.B, n int) {
			w := s.workload(n, 1)
			var sum leases.Summary
			bench.Loop(b, func() {
				result, err := leases.Run(b.Context(), w, leases.Options{})
				if err != nil {
					b.Fatal(err)
				}
				sum = result.Summary()
			})
			b.ReportMetric(float64(sum.Rejected), "rejected")
		})
	}
}
