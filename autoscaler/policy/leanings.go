package policy

import (
	"slices"

	"github.com/spillway/spillway/workflow"
)

// moveTasks changes the list scheduler's leanings or its order.
func (s *search) moveTasks(r *recipe) {
	switch x := s.rng.Float64(); {
	case x < 0.1:
		r.Lean = s.span() * s.between(0.0005, 1) * float64(s.rng.IntN(4)-1)
	case x < 0.2 && len(s.g.Files()) > 0:
		r.Thrift = s.fairThrift() * s.between(0.003, 30)
	case x < 0.3 && len(s.g.Files()) > 0:
		r.Foresight = s.between(0.01, 2) * float64(min(1, s.rng.IntN(4)))
	case x < 0.4 && s.own != nil:
		r.Caution = s.between(0.05, 3)
	case x < 0.65:
		s.rebias(r)
	default:
		s.reorder(r)
	}
}

// rebias pushes some related tasks toward the private side or the paid one.
func (s *search) rebias(r *recipe) {
	bias := make([]float32, s.g.Nodes())
	copy(bias, r.Bias)
	r.Bias = bias
	value := float32(s.span() * s.between(0.01, 2) * float64(s.rng.IntN(3)-1))
	for _, n := range s.related() {
		bias[n] = value
	}
}

// related picks a task and some of its kin: its descendants, its ancestors, or its stage.
func (s *search) related() []workflow.Node {
	n := s.todo[s.rng.IntN(len(s.todo))]
	switch s.rng.IntN(4) {
	case 0:
		return s.walk(n, s.g.Children)
	case 1:
		return s.walk(n, s.g.Parents)
	case 2:
		return slices.DeleteFunc(slices.Clone(s.todo), func(m workflow.Node) bool { return s.nodes[m].depth != s.nodes[n].depth })
	default:
		return []workflow.Node{n}
	}
}

// walk gathers the nodes within a few edges of n.
func (s *search) walk(n workflow.Node, edges func(workflow.Node) []workflow.Edge) []workflow.Node {
	seen := map[workflow.Node]bool{n: true}
	nodes, reached := []workflow.Node{n}, 0
	for range 1 + s.rng.IntN(4) {
		ring := nodes[reached:]
		reached = len(nodes)
		for _, m := range ring {
			for _, e := range edges(m) {
				if !seen[e.Node] {
					seen[e.Node], nodes = true, append(nodes, e.Node)
				}
			}
		}
	}
	return nodes
}

// reorder moves a task to another place in the order, between its parents and its children.
func (s *search) reorder(r *recipe) {
	r.order = slices.Clone(r.order)
	i := s.rng.IntN(len(r.order))
	n, direction := r.order[i], int(s.sign())
	edges := s.g.Children(n)
	if direction < 0 {
		edges = s.g.Parents(n)
	}
	for range int(s.between(1, float64(len(r.order))+1)) {
		j := i + direction
		if j < 0 || j == len(r.order) || s.priority(r.order[j]) != s.priority(n) ||
			slices.ContainsFunc(edges, func(e workflow.Edge) bool { return e.Node == r.order[j] }) {
			return
		}
		r.order[i], r.order[j], i = r.order[j], n, j
	}
}

func (s *search) priority(n workflow.Node) int {
	if s.g.IsBarrier(n) {
		return 0
	}
	return s.g.Shape(n).Priority
}
