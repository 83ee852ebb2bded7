package policy

import (
	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/jobs"
)

// A shelf holds the machines of one offer, under a tree of their calendars' outlines, so that
// the earliest slot among thousands is found by looking at a few.
type shelf struct {
	machines []int32 // on the board
	tree     []outline
}

// An outline covers all the machines below a node of the tree.
type outline struct {
	plan.Outline
	until float64
}

var noRoom = outline{plan.Outline{Open: never, Idle: never, GapFrom: never, GapTo: -never}, -never}

// mostProbes bounds a search whose task is much larger than those the outlines are drawn for.
const mostProbes = 24

func (s *shelf) leaves() int { return len(s.tree) / 2 }

func (s *shelf) add(b *board, machine int32) {
	b.machines[machine].seat = int32(len(s.machines))
	s.machines = append(s.machines, machine)
	if len(s.machines) <= s.leaves() {
		s.update(b, machine)
		return
	}
	s.tree = append(s.tree[:0], noRoom, noRoom)
	for s.leaves() < len(s.machines) {
		s.tree = append(s.tree, s.tree...)
	}
	for _, m := range s.machines {
		s.update(b, m)
	}
}

func (s *shelf) clear() { s.machines, s.tree = s.machines[:0], s.tree[:0] }

func (s *shelf) update(b *board, machine int32) {
	m := &b.machines[machine]
	if m.seat == nowhere {
		return
	}
	node := s.leaves() + int(m.seat)
	smallest := b.smallest
	if m.offer.Pool.SharesCores {
		smallest.CPUs = b.fewestParts
	}
	s.tree[node].Outline, s.tree[node].until = m.calendar.Outline(smallest), m.until
	for node /= 2; node > 0; node /= 2 {
		o, left, right := &s.tree[node], &s.tree[2*node], &s.tree[2*node+1]
		o.Open, o.Idle, o.until = lesser(left.Open, right.Open), lesser(left.Idle, right.Idle), greater(left.until, right.until)
		o.Gap, o.GapFrom, o.GapTo = greater(left.Gap, right.Gap), lesser(left.GapFrom, right.GapFrom), greater(left.GapTo, right.GapTo)
	}
}

// lesser and greater are min and max without their care for NaN, which doubles the cost of a search.
func lesser(a, b float64) float64 {
	if a < b {
		return a
	}
	return b
}

func greater(a, b float64) float64 {
	if a > b {
		return a
	}
	return b
}

// A query looks for the earliest start of one task on one offer's machines.
type query struct {
	need          jobs.Resources
	ready, length float64
	hold          float64 // how long the machine must stay after the start; -Inf ignores its until
	probes        int

	machine int32
	start   float64
}

// probe tries one machine, on which the task's files are at hand by ready.
func (q *query) probe(b *board, machine int32, ready float64) {
	m := &b.machines[machine]
	if start := m.calendar.Earliest(ready, q.length, q.need); start < q.start && start+q.hold <= m.until {
		q.machine, q.start = machine, start
	}
}

// bound is a time before which the task cannot start on any machine under o.
func (q *query) bound(o *outline) float64 {
	start := o.Open
	if o.Gap >= q.length && o.GapTo >= q.ready+q.length {
		start = lesser(start, o.GapFrom)
	}
	if start = greater(start, q.ready); start+q.hold > o.until {
		return never
	}
	return start
}

func (s *shelf) search(b *board, q *query) {
	if q.bound(&s.tree[1]) >= q.start {
		return
	}
	s.descend(b, q, 1)
	if q.probes >= mostProbes {
		q.probe(b, s.idlest(), q.ready)
	}
}

// descend visits the more promising side first, and the left on a tie, so that work gathers on
// the first machines and the last can be done without.
func (s *shelf) descend(b *board, q *query, node int) {
	if node >= s.leaves() {
		q.probes++
		q.probe(b, s.machines[node-s.leaves()], q.ready)
		return
	}
	first, second := 2*node, 2*node+1
	sooner, later := q.bound(&s.tree[first]), q.bound(&s.tree[second])
	if later < sooner {
		first, second, sooner, later = second, first, later, sooner
	}
	if sooner < q.start {
		s.descend(b, q, first)
	}
	if later < q.start && q.probes < mostProbes {
		s.descend(b, q, second)
	}
}

func (s *shelf) idlest() int32 {
	node := 1
	for node < s.leaves() {
		if node *= 2; s.tree[node+1].Idle < s.tree[node].Idle {
			node++
		}
	}
	return s.machines[node-s.leaves()]
}
