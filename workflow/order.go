package workflow

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// sort orders the nodes by Kahn's algorithm, or names a cycle. The graph library's own sorts take
// quadratic time on a bag of tasks, and its cycle error names no vertex.
func (b *builder) sort() error {
	waiting := make([]int32, b.nodes)
	b.order = make([]Node, 0, b.nodes)
	for n := range Node(b.nodes) {
		if waiting[n] = int32(len(b.Parents(n))); waiting[n] == 0 {
			b.order = append(b.order, n)
		}
	}
	for i := 0; i < len(b.order); i++ {
		for _, c := range b.Children(b.order[i]) {
			if waiting[c.Node]--; waiting[c.Node] == 0 {
				b.order = append(b.order, c.Node)
			}
		}
	}
	if len(b.order) < b.nodes {
		return b.cycleError(b.findCycle(waiting))
	}
	return nil
}

// findCycle climbs from a node that still waits to a parent that does, until it comes round.
// It returns the tasks of that round, each needing the next.
func (b *builder) findCycle(waiting []int32) []Node {
	n := Node(slices.IndexFunc(waiting, func(parents int32) bool { return parents > 0 }))
	var climb []Node
	seen := make([]bool, b.nodes)
	for !seen[n] {
		seen[n], climb = true, append(climb, n)
		parents := b.Parents(n)
		n = parents[slices.IndexFunc(parents, func(p Edge) bool { return waiting[p.Node] > 0 })].Node
	}
	return slices.DeleteFunc(climb[slices.Index(climb, n):], b.IsBarrier)
}

func (b *builder) cycleError(cycle []Node) error {
	const shownAtEachEnd = 10
	at := b.Spec(cycle[0]).At
	if len(cycle) == 1 {
		return at.Errorf("dependency cycle: %q needs itself", b.ID(cycle[0]))
	}
	chain := func(tasks []Node) string {
		ids := make([]string, len(tasks))
		for i, n := range tasks {
			ids[i] = strconv.Quote(b.ID(n))
		}
		return strings.Join(ids, ", which needs ")
	}
	rest := slices.Concat(cycle[1:], cycle[:1])
	text := ""
	if hidden := len(rest) - 2*shownAtEachEnd; hidden > shownAtEachEnd {
		text = fmt.Sprintf("%s, and so on through %d more tasks to ", chain(rest[:shownAtEachEnd]), hidden)
		rest = rest[len(rest)-shownAtEachEnd:]
	}
	return at.Errorf("dependency cycle: %q needs %s%s", b.ID(cycle[0]), text, chain(rest))
}
