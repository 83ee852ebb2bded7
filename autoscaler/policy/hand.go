package policy

import (
	"math"

	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/workflow"
)

// A hand is the task that has been taken up.
type hand struct {
	node   workflow.Node
	spec   *jobs.Task
	access []access // by pool
}

// An access is how the task in hand stands to one pool.
type access struct {
	ready float64 // when its files are at hand on any VM there
	// Its last file to arrive was made on the machine called near, where it is ready sooner.
	near      int32
	nearReady float64
	toll      float64 // the egress that running there causes
	linger    float64 // how long its results take to go home
}

// An option is a place for the task in hand.
type option struct {
	machine    int32
	start, end float64
}

var noOption = option{nowhere, never, never}

func (o option) found() bool { return o.machine != nowhere }

// take picks up node n. It returns false if that leaves nothing to decide: n is a barrier, which
// is booked at once, or a parent of n has no place.
func (b *board) take(n workflow.Node) bool {
	b.node = n
	if b.g.IsBarrier(n) {
		b.passBarrier()
		return false
	}
	b.spec = b.nodes[n].shape
	free := greater(b.Now, b.nodes[n].arrival)
	for _, e := range b.g.Parents(n) {
		free = greater(free, b.slots[e.Node].End)
	}
	if math.IsInf(free, 1) {
		b.place(noOption)
		return false
	}
	if group := b.group(b.spec); group != nil {
		free = max(free, group.Outline(oneTurn).Open)
	}
	for pool := range b.access {
		b.survey(pool, free)
		if b.broke && !b.Pools[pool].Paid && b.egress+b.access[pool].toll > b.unspent() {
			b.place(noOption)
			return false
		}
	}
	return true
}

func (b *board) passBarrier() {
	end := b.Now
	for _, e := range b.g.Parents(b.node) {
		from := &b.slots[e.Node]
		end = greater(end, from.End+b.Leaving(int(from.Pool), e.Bytes))
	}
	b.slots[b.node] = plan.Slot{Start: end, End: end, Lease: nowhere, Pool: plan.Home}
	b.holdParents(end)
}

func (b *board) survey(pool int, free float64) {
	a := &b.access[pool]
	if bytes := b.g.InputBytes(b.node); bytes > 0 {
		free = max(free, b.job.Submitted+bytes/b.Bandwidth(plan.Home, pool))
	}
	*a = access{ready: free, near: nowhere, nearReady: free}
	for _, e := range b.g.Parents(b.node) {
		from := &b.slots[e.Node]
		switch at := from.End + e.Bytes/b.Bandwidth(int(from.Pool), pool); {
		case at > a.ready && from.Lease == a.near:
			a.ready = at
		case at > a.ready:
			a.ready, a.near, a.nearReady = at, from.Lease, a.ready
		case at > a.nearReady && from.Lease != a.near:
			a.nearReady = at
		}
	}
	a.linger, a.toll = b.Homecoming(b.g, b.node, pool)
	for _, i := range b.g.Reads(b.node) {
		if f := b.g.Files()[i]; !b.shipped[i] {
			a.toll += b.Egress(f, int(b.slots[f.Writer].Pool), pool)
		}
	}
}

func (b *board) length(o *providers.Offer) float64 { return b.nodes[b.node].runtime / o.Speed() }

// need is how much of a machine's room the task in hand takes.
func (b *board) need(o *providers.Offer) jobs.Resources {
	if b.job.Demands == nil {
		return b.spec.Resources
	}
	return b.job.Demands.Need(b.g, b.node, b.spec.Resources, o)
}

// soonestOn finds the earliest slot on an offer's machines, if it starts before a time. hold is how
// long a machine must be allowed to stay after the task, or -Inf to disregard what the machines allow.
func (b *board) soonestOn(o *providers.Offer, before, hold float64) option {
	s, a := &b.shelves[o.Index], &b.access[o.PoolIndex]
	if len(s.machines) == 0 || lesser(s.tree[1].Open, s.tree[1].GapFrom) >= before || !b.suits(o, b.spec) {
		return noOption
	}
	var q query
	q.need, q.ready, q.length, q.machine, q.start = b.need(o), a.ready, b.length(o), nowhere, lesser(before, forever)
	q.hold = q.length + hold - slack
	if a.near != nowhere && b.machines[a.near].offer == o && b.machines[a.near].seat != nowhere {
		q.probe(b, a.near, a.nearReady)
	}
	if s.search(b, &q); q.machine == nowhere {
		return noOption
	}
	return option{q.machine, q.start, q.start + q.length}
}

// on finds the earliest slot on one machine.
func (b *board) on(machine int32) option {
	m := &b.machines[machine]
	a, length := &b.access[m.offer.PoolIndex], b.length(m.offer)
	ready := a.ready
	if machine == a.near {
		ready = a.nearReady
	}
	start := m.calendar.Earliest(ready, length, b.need(m.offer))
	if start >= forever || m.seat == nowhere || !b.suits(m.offer, b.spec) {
		return noOption
	}
	return option{machine, start, start + length}
}

// paddedEnd is how late the task in hand may end, if placed on an offer at start.
func (b *board) paddedEnd(o *providers.Offer, start float64) float64 {
	length := b.length(o)
	end := start + b.padded(b.node, length)
	if o.Spot {
		end += length + spotBoots*o.Pool.Boot
	}
	return end
}

// spotBoots is the boot times that a spot VM's task keeps in hand besides a whole new attempt:
// one for a spot VM that cannot be had after all, and one for the VM that stands in.
const spotBoots = 2

// allows keeps a task off spot VMs unless its slack covers a lost attempt.
func (b *board) allows(o *providers.Offer, start float64) bool {
	return !o.Spot || b.paddedEnd(o, start) <= b.due(b.node)
}
