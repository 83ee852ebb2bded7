package workflow

import "slices"

// Runtimes returns each node's stated runtime in seconds, or 0 where there is none.
//
// The methods that take runtimes take them in this form. Their bandwidth is in bytes a second,
// positive and possibly infinite, and every edge is taken to cross the network.
func (g *Graph) Runtimes() []float64 {
	runtime := make([]float64, g.Nodes())
	for n := range Node(g.Tasks()) {
		runtime[n] = g.Spec(n).Runtime.Seconds()
	}
	return runtime
}

// Work is the sum of the tasks' stated runtimes, in seconds.
func (g *Graph) Work() float64 {
	var seconds float64
	for e := range g.job.Tasks {
		t := &g.job.Tasks[e]
		seconds += float64(t.Len()) * t.Runtime.Seconds()
	}
	return seconds
}

func (g *Graph) arrival(n Node) float64 {
	if g.IsBarrier(n) {
		return 0
	}
	return g.Shape(n).Arrival.Seconds()
}

// Heads returns each node's earliest start, given as many cores as it takes.
func (g *Graph) Heads(runtime []float64, bandwidth float64) []float64 {
	head := make([]float64, g.Nodes())
	for _, n := range g.order {
		head[n] = g.arrival(n)
		for _, p := range g.Parents(n) {
			head[n] = max(head[n], head[p.Node]+runtime[p.Node]+p.Bytes/bandwidth)
		}
	}
	return head
}

// Tails returns the longest path from each node's start to the end of the job: its upward rank,
// which PCH calls its priority.
func (g *Graph) Tails(runtime []float64, bandwidth float64) []float64 {
	tail := make([]float64, g.Nodes())
	for _, n := range slices.Backward(g.order) {
		for _, c := range g.Children(n) {
			tail[n] = max(tail[n], c.Bytes/bandwidth+tail[c.Node])
		}
		tail[n] += runtime[n]
	}
	return tail
}

// Span is the time from submission to the end of the critical path.
func (g *Graph) Span(runtime []float64, bandwidth float64) float64 {
	tail := g.Tails(runtime, bandwidth)
	start := g.criticalStart(tail)
	return g.arrival(start) + tail[start]
}

// CriticalPath lists, in order, the tasks of the path that ends last.
func (g *Graph) CriticalPath(runtime []float64, bandwidth float64) []Node {
	return g.criticalPath(g.Tails(runtime, bandwidth), bandwidth)
}

func (g *Graph) criticalStart(tail []float64) Node {
	start := g.order[0]
	for _, n := range g.order {
		if g.arrival(n)+tail[n] > g.arrival(start)+tail[start] {
			start = n
		}
	}
	return start
}

func (g *Graph) criticalPath(tail []float64, bandwidth float64) []Node {
	var tasks []Node
	for n := g.criticalStart(tail); n != None; {
		if !g.IsBarrier(n) {
			tasks = append(tasks, n)
		}
		next, longest := None, -1.0
		for _, c := range g.Children(n) {
			if length := c.Bytes/bandwidth + tail[c.Node]; length > longest {
				next, longest = c.Node, length
			}
		}
		n = next
	}
	return tasks
}
