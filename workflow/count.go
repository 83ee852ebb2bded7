package workflow

import (
	"cmp"
	"slices"
)

// splitParents returns the tasks and the barriers that n waits for.
func (g *Graph) splitParents(n Node) (tasks, barriers []Edge) {
	parents := g.Parents(n)
	i, _ := findEdge(parents, Node(g.Tasks()))
	return parents[:i], parents[i:]
}

// Edges counts the distinct pairs of a parent and a child task. A barrier counts as the pairs
// that it stands for. The edges that only keep the final task last do not count.
func (g *Graph) Edges() int {
	pairs := -g.ordering
	var behind []Node // the tasks that wait at a barrier
	for n := range Node(g.Tasks()) {
		if tasks, barriers := g.splitParents(n); len(barriers) == 0 {
			pairs += len(tasks)
		} else {
			behind = append(behind, n)
		}
	}
	byBarriers := func(a, b Node) int {
		_, ofA := g.splitParents(a)
		_, ofB := g.splitParents(b)
		return slices.CompareFunc(ofA, ofB, func(x, y Edge) int { return cmp.Compare(x.Node, y.Node) })
	}
	slices.SortFunc(behind, byBarriers)
	var covered union
	for i, n := range behind {
		tasks, barriers := g.splitParents(n)
		if i == 0 || byBarriers(behind[i-1], n) != 0 {
			covered = g.unite(barriers)
		}
		pairs += len(covered.largest) + len(covered.rest)
		for _, p := range tasks {
			if !covered.has(p.Node) {
				pairs++
			}
		}
	}
	return pairs
}

// A union is the tasks ahead of several barriers. The largest barrier's are not copied.
type union struct{ largest, rest []Edge }

func (g *Graph) unite(barriers []Edge) union {
	largest := slices.MaxFunc(barriers, func(a, b Edge) int {
		return cmp.Compare(len(g.Parents(a.Node)), len(g.Parents(b.Node)))
	})
	u := union{largest: g.Parents(largest.Node)}
	var rest []Edge
	for _, barrier := range barriers {
		if barrier != largest {
			rest = append(rest, g.Parents(barrier.Node)...)
		}
	}
	u.rest = distinctEdges(slices.DeleteFunc(rest, func(e Edge) bool { return u.has(e.Node) }))
	return u
}

func (u union) has(n Node) bool {
	_, inLargest := findEdge(u.largest, n)
	_, inRest := findEdge(u.rest, n)
	return inLargest || inRest
}
