package policy

import (
	"slices"

	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/jobs"
)

const (
	nowhere int32 = -1
	// slack absorbs rounding when times are compared.
	slack = 1e-6
)

// A board is one job's schedule while it is being built. Nodes are booked parents first:
// take one up, ask where it could go, and place it.
type board struct {
	*problem
	machines  []machine
	inherited int // the machines that came from the site
	shelves   []shelf
	census    plan.Census
	launches  []int // by pool: the machines that the board has opened
	groups    map[string]*plan.Calendar
	slots     []plan.Slot
	shipped   []bool
	hints     plan.Hints
	pinned    bool
	hitLimit  bool // a paid pool had no room for a VM that was wanted
	overdue   bool // a task was placed past its due time
	outcome
	hand
}

func newBoard(p *problem) *board {
	b := &board{problem: p, shelves: make([]shelf, len(p.Offers)), slots: make([]plan.Slot, p.g.Nodes())}
	b.access, b.launches = make([]access, len(p.Pools)), make([]int, len(p.Pools))
	for n, t := range p.job.Tasks {
		b.slots[n] = plan.Slot{Start: t.Start, End: t.End, Lease: nowhere, Pool: int32(t.Pool)}
		if t.State == plan.Running || t.State == plan.Done {
			if m, exists := p.index[t.VM]; exists {
				b.slots[n].Lease = m
			}
		}
	}
	b.reset()
	return b
}

// reset takes the job's waiting tasks off the board, and leaves the site's machines on it.
func (b *board) reset() {
	b.machines, b.inherited = slices.Grow(b.machines[:0], len(b.view)), len(b.view)
	for i := range b.shelves {
		b.shelves[i].clear()
	}
	for i := range b.view {
		m := b.grow()
		if m.copyFrom(&b.view[i]); m.seat != nowhere {
			b.shelves[m.offer.Index].add(b, int32(i))
		}
	}
	b.census = newCensus(b.Snapshot, b.machines)
	b.shipped = append(b.shipped[:0], b.job.Shipped...)
	b.outcome = outcome{finish: b.Now}
	b.groups = nil
	clear(b.launches)
	for _, n := range b.running {
		b.finish = max(b.finish, b.slots[n].End)
		if group := b.group(b.g.Shape(n)); group != nil {
			group.Book(b.Now, b.slots[n].End, oneTurn)
		}
	}
}

// grow adds a machine, reusing the memory of an earlier one.
func (b *board) grow() *machine {
	if len(b.machines) == cap(b.machines) {
		b.machines = append(b.machines, machine{})
	} else {
		b.machines = b.machines[:len(b.machines)+1]
	}
	return &b.machines[len(b.machines)-1]
}

var oneTurn = jobs.Resources{CPUs: 1}

// group returns the calendar that caps how many tasks of t's group run at once, if any does.
func (b *board) group(t *jobs.Task) *plan.Calendar {
	if t.Group == "" {
		return nil
	}
	limit := b.g.Job().Limits[t.Group]
	if limit > 0 && b.groups[t.Group] == nil {
		if b.groups == nil {
			b.groups = map[string]*plan.Calendar{}
		}
		b.groups[t.Group] = &plan.Calendar{}
		b.groups[t.Group].Reset(b.Now, jobs.Resources{CPUs: int32(min(limit, b.g.Tasks()))})
	}
	return b.groups[t.Group]
}

// place books the task in hand.
func (b *board) place(o option) {
	if !o.found() {
		b.slots[b.node] = plan.Slot{Start: never, End: never, Lease: nowhere, Pool: plan.Home}
		b.unplaced++
		return
	}
	m := &b.machines[o.machine]
	pool := m.offer.PoolIndex
	b.slots[b.node] = plan.Slot{Start: o.start, End: o.end, Lease: o.machine, Pool: int32(pool)}
	m.calendar.Book(o.start, o.end, b.need(m.offer))
	m.tasks++
	m.requested, m.last = m.stretched(o.start, o.end+b.access[pool].linger)
	b.shelves[m.offer.Index].update(b, o.machine)
	if group := b.group(b.spec); group != nil {
		group.Book(o.start, o.end, oneTurn)
	}
	b.holdParents(o.start)
	if toll := b.access[pool].toll; toll > 0 {
		b.egress += toll
		for _, i := range b.g.Reads(b.node) {
			b.shipped[i] = b.shipped[i] || int(b.slots[b.g.Files()[i].Writer].Pool) != pool
		}
	}
	b.finish = greater(b.finish, o.end)
	if b.weighs() {
		b.endanger(o)
	}
}

// holdParents keeps the parents' machines until their files have left for the node in hand.
func (b *board) holdParents(start float64) {
	if len(b.g.Files()) == 0 {
		return
	}
	for _, e := range b.g.Parents(b.node) {
		if from := &b.slots[e.Node]; e.Bytes > 0 && from.Lease != nowhere {
			m := &b.machines[from.Lease]
			m.last = greater(m.last, lesser(start, from.End+b.Leaving(int(from.Pool), e.Bytes)))
		}
	}
}
