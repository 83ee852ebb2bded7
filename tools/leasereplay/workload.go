package main

import (
	"math"
	"math/rand/v2"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/formats/haizea"
)

// A recipe says how a log becomes a workload.
type recipe struct {
	load, slack, grace float64
	nodes, limit       int
	seed               uint64
}

// workload makes a lease of each job that ran, with a node for each processor. How long it may wait
// is drawn evenly between nothing and the most that the recipe allows.
func (r recipe) workload(tasks []jobs.Task) *haizea.Workload {
	size := jobs.Resources{CPUs: 100, Memory: 1024 << 20}
	random := rand.New(rand.NewPCG(r.seed, 0))
	w, widest := &haizea.Workload{}, 1
	for i := 0; i < len(tasks) && len(w.Leases) < r.limit; i++ {
		t := &tasks[i]
		arrival, duration := t.Arrival.Seconds(), t.Runtime.Seconds()
		if duration <= 0 {
			continue
		}
		widest = max(widest, int(t.CPUs))
		w.Leases = append(w.Leases, haizea.Lease{
			ID: t.ID, NodeSet: haizea.NodeSet{Nodes: int(t.CPUs), Size: size}, Arrival: arrival, Duration: duration, Actual: duration,
			Deadline: arrival + duration + math.Round(random.Float64()*(r.slack*duration+r.grace)),
		})
	}
	if r.nodes < 1 {
		r.nodes = max(widest, int(math.Ceil(demand(w.Leases)/r.load)))
		hasten(w.Leases, demand(w.Leases)/r.load/float64(r.nodes))
	}
	w.Site = []haizea.NodeSet{{Nodes: r.nodes, Size: size}}
	return w
}

// hasten scales the times of arrival, which raises the load where the site can be no smaller.
func hasten(leases []haizea.Lease, factor float64) {
	for i := range leases {
		l := &leases[i]
		arrival := math.Round(l.Arrival * factor)
		l.Arrival, l.Deadline = arrival, l.Deadline-l.Arrival+arrival
	}
}

func work(l *haizea.Lease) float64 { return float64(l.Nodes) * l.Duration }

// demand returns how many nodes the leases ask for on average, from the start to the last arrival.
func demand(leases []haizea.Lease) float64 {
	total, period := 0.0, 1.0
	for i := range leases {
		total, period = total+work(&leases[i]), max(period, leases[i].Arrival)
	}
	return total / period
}
