package policy

import (
	"cmp"
	"math"
	"slices"

	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/workflow"
)

// ordered sorts the waiting nodes by the owner's priorities and then by key, least first, but
// never puts one before a parent.
func (p *problem) ordered(key func(workflow.Node) float64) []workflow.Node {
	type entry struct {
		key                float64
		priority, position int32
	}
	compare := func(a, b entry) int {
		switch {
		case a.priority != b.priority:
			return cmp.Compare(b.priority, a.priority)
		case a.key < b.key:
			return -1
		case a.key > b.key:
			return 1
		default:
			return int(a.position - b.position)
		}
	}
	entries, position := make([]entry, len(p.todo)), make([]int32, p.g.Nodes())
	for i, n := range p.todo {
		e := entry{-never, math.MaxInt32, int32(i)}
		if !p.g.IsBarrier(n) {
			e.key, e.priority = key(n), int32(max(math.MinInt32, min(math.MaxInt32, p.g.Spec(n).Priority)))
		}
		for _, parent := range p.g.Parents(n) {
			if p.job.Tasks[parent.Node].State != plan.Waiting {
				continue
			}
			if before := entries[position[parent.Node]]; compare(e, before) < 0 {
				e.key, e.priority = before.key, before.priority
			}
		}
		entries[i], position[n] = e, int32(i)
	}
	slices.SortFunc(entries, compare)
	order := position[:len(entries)]
	for i, e := range entries {
		order[i] = p.todo[e.position]
	}
	return order
}

// byRank puts first the tasks with the longest way to go, margins included.
func (p *problem) byRank() []workflow.Node {
	return p.ordered(func(n workflow.Node) float64 {
		return p.nodes[n].arrival - p.job.Submitted - p.nodes[n].quickest - p.leeway(n, p.nodes[n].quickest) - p.nodes[n].tail
	})
}
