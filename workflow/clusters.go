package workflow

import (
	"cmp"
	"math"
	"slices"
)

// Clusters splits the tasks into paths by the Path Clustering Heuristic (PCH), so that each path
// can share a VM. The first is the critical path. Each other starts at the unplaced task of
// highest priority, and follows the unplaced child with the highest priority plus earliest start.
func (g *Graph) Clusters(runtime []float64, bandwidth float64) [][]Node {
	c := clustering{
		Graph:  g,
		head:   g.Heads(runtime, bandwidth),
		tail:   g.Tails(runtime, bandwidth),
		placed: make([]bool, g.Tasks()),
		queues: make([][]Edge, g.Nodes()-g.Tasks()),
	}
	clusters := [][]Node{g.criticalPath(c.tail, bandwidth)}
	for _, n := range clusters[0] {
		c.placed[n] = true
	}
	starts := slices.DeleteFunc(slices.Clone(g.order), g.IsBarrier)
	slices.SortStableFunc(starts, func(a, b Node) int { return cmp.Compare(c.tail[b], c.tail[a]) })
	tasks := make([]Node, 0, g.Tasks()) // the clusters share one array
	for _, n := range starts {
		if c.placed[n] {
			continue
		}
		from := len(tasks)
		for ; n != None; n = c.next(n) {
			c.placed[n], tasks = true, append(tasks, n)
		}
		clusters = append(clusters, slices.Clip(tasks[from:]))
	}
	return clusters
}

type clustering struct {
	*Graph
	head, tail []float64
	placed     []bool
	queues     [][]Edge // by barrier: the children that may be unplaced, best first
}

// next returns the best unplaced child of task n, or None.
func (c *clustering) next(n Node) Node {
	best := None
	for _, e := range c.Children(n) {
		child := e.Node
		if c.IsBarrier(child) {
			child = c.bestBehind(child)
		}
		if child != None && !c.placed[child] && (best == None || c.compare(child, best) < 0) {
			best = child
		}
	}
	return best
}

// bestBehind passes over each of a barrier's children once, however many paths come through.
func (c *clustering) bestBehind(barrier Node) Node {
	queue := &c.queues[int(barrier)-c.Tasks()]
	if *queue == nil {
		*queue = slices.Clone(c.Children(barrier))
		slices.SortFunc(*queue, func(a, b Edge) int { return c.compare(a.Node, b.Node) })
	}
	for ; len(*queue) > 0; *queue = (*queue)[1:] {
		if n := (*queue)[0].Node; !c.placed[n] {
			return n
		}
	}
	return None
}

// compare puts first the task on the longer path and, of two on one path, the earlier.
// Lengths are rounded to microseconds, since those two reach the same sum by different additions.
func (c *clustering) compare(a, b Node) int {
	length := func(n Node) float64 { return math.Round((c.head[n] + c.tail[n]) * 1e6) }
	return cmp.Or(cmp.Compare(length(b), length(a)), cmp.Compare(c.tail[b], c.tail[a]), cmp.Compare(a, b))
}
