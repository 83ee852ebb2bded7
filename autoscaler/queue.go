package autoscaler

import (
	"cmp"
	"slices"

	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/workflow"
)

// An entry is a task of some job.
type entry struct {
	job  *job
	node workflow.Node
}

func (e entry) task() *plan.Task { return &e.job.tasks[e.node] }

func (e entry) shape() *jobs.Task { return e.job.graph.Shape(e.node) }

func (e entry) waiting() bool {
	return e.job.live() && e.job.short == "" && e.task().State == plan.Waiting
}

// length is how long the task is expected to take on v.
func (e entry) length(v *vm) float64 {
	return e.job.forecast.Runtime(e.job.graph, e.node) / v.speed()
}

// A queue holds the tasks that are planned for one VM, by planned start. It changes only near its
// front, so each change takes constant time.
type queue struct {
	entries []entry
	front   int
	read    int32 // keeps the compiler from dropping what warm reads
}

// at returns the i-th task that still waits, dropping on the way those that no longer do.
func (q *queue) at(i int) (e entry, ok bool) {
	for q.front+i < len(q.entries) {
		if e = q.entries[q.front+i]; e.waiting() {
			return e, true
		}
		q.remove(i)
	}
	return entry{}, false
}

func (q *queue) remove(i int) {
	copy(q.entries[q.front+1:], q.entries[q.front:q.front+i])
	q.entries[q.front] = entry{}
	if q.front++; q.front%warmed == 0 {
		q.warm()
	}
}

const warmed = 16

// warm reads what is kept about the next tasks but a few, so that it is in the processor's cache
// when they are due. In a large job each read waits for memory, and in one loop those waits overlap.
func (q *queue) warm() {
	rest := q.entries[min(q.front+shareDepth, len(q.entries)):]
	for _, e := range rest[:min(warmed, len(rest))] {
		if j := e.job; j.live() {
			q.read += int32(j.tasks[e.node].State) + j.awaiting[e.node] + int32(j.graph.Kind(e.node))
			if children := j.graph.Children(e.node); len(children) > 0 {
				q.read += children[0].Node
			}
		}
	}
}

func (q *queue) expect(more int) { q.entries = slices.Grow(q.entries, more) }

func (q *queue) push(e entry) { q.entries = append(q.entries, e) }

func (q *queue) pushFront(e entry) {
	if q.front == 0 {
		const room = 16
		q.entries, q.front = slices.Insert(q.entries, 0, make([]entry, room)...), room
	}
	q.front--
	q.entries[q.front] = e
}

// empty keeps the memory, since the next plan will fill it about as much.
func (q *queue) empty() {
	clear(q.entries)
	q.entries, q.front = q.entries[:0], 0
}

func (q *queue) all() []entry { return q.entries[q.front:] }

func (q *queue) sort() {
	slices.SortStableFunc(q.all(), func(a, b entry) int { return cmp.Compare(a.task().Start, b.task().Start) })
}

// A vmSet adds and removes in constant time, and offers its members in turn.
type vmSet struct {
	members []*vm
	key     int // in vm.places
	turn    int
}

func (s *vmSet) put(v *vm, member bool) {
	switch place := v.places[s.key]; {
	case member && place == 0:
		s.members = append(s.members, v)
		v.places[s.key] = len(s.members)
	case !member && place > 0:
		last := s.members[len(s.members)-1]
		s.members[place-1], last.places[s.key] = last, place
		s.members, v.places[s.key] = s.members[:len(s.members)-1], 0
	}
}

func (s *vmSet) has(v *vm) bool { return v.places[s.key] > 0 }

// next must not be called on an empty set.
func (s *vmSet) next() *vm {
	s.turn = (s.turn + 1) % len(s.members)
	return s.members[s.turn]
}
