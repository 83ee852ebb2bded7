package policy

import (
	"math"
	"slices"

	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/workflow"
)

// ordered sorts the waiting nodes by the owner's priorities and then by key, least first, but
// never puts one before a parent.
func (p *problem) ordered(key func(workflow.Node) float64) []workflow.Node {
	keys, priorities, prioritized := make([]float64, p.g.Nodes()), make([]int32, p.g.Nodes()), false
	for _, n := range p.todo {
		k, priority := -never, int32(math.MaxInt32)
		if !p.g.IsBarrier(n) {
			k, priority = key(n), int32(max(math.MinInt32, min(math.MaxInt32, p.g.Shape(n).Priority)))
		}
		for _, e := range p.g.Parents(n) {
			behind := priorities[e.Node] < priority || priorities[e.Node] == priority && keys[e.Node] > k
			if behind && p.job.Tasks[e.Node].State == plan.Waiting {
				k, priority = keys[e.Node], priorities[e.Node]
			}
		}
		if keys[n] = k; priority != 0 {
			priorities[n], prioritized = priority, true
		}
	}
	order := slices.Clone(p.todo)
	if sortBy(order, func(n workflow.Node) float64 { return keys[n] }); prioritized {
		sortBy(order, func(n workflow.Node) float64 { return -float64(priorities[n]) })
	}
	return order
}

// byRank puts first the tasks with the longest way to go, margins included.
func (p *problem) byRank() []workflow.Node {
	return p.ordered(func(n workflow.Node) float64 {
		return p.nodes[n].arrival - p.job.Submitted - p.nodes[n].quickest - p.leeway(n, p.nodes[n].quickest) - p.nodes[n].tail
	})
}
