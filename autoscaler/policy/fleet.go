package policy

import (
	"math"

	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
)

// forever is when a retired machine is next free. Calendars need it finite.
const forever = 1e14

// open puts a new machine on the board. If its pool or type is at its limit, it takes the place
// of the machine that ends first, and is requested no sooner. It returns nowhere if none ends.
func (b *board) open(id plan.VMID, o *providers.Offer, from, until float64) int32 {
	from = max(from, b.nextLaunch(o))
	before := nowhere
	if !b.census.HasRoom(o) {
		var end float64
		before, end = b.firstToEnd(o, func(m *machine) float64 { return m.until })
		if from = max(from, end); from+o.Pool.Boot >= until {
			return nowhere
		}
		b.retire(before, end)
	}
	if math.IsInf(from, 1) {
		return nowhere
	}
	b.grow().reset(id, o, from, until)
	index := int32(len(b.machines) - 1)
	b.machines[index].replaces = before
	b.shelves[o.Index].add(b, index)
	b.census.Add(o)
	b.launches[o.PoolIndex]++
	return index
}

// restorePlaces gives a machine its place back if the one that it was retired for got no task.
// The next job would otherwise find that place free while the machine is still there.
func (b *board) restorePlaces() {
	for i := len(b.machines) - 1; i >= b.inherited; i-- {
		if m := &b.machines[i]; !m.inUse() && !m.retired && m.replaces != nowhere {
			b.machines[m.replaces].retired = false
		}
	}
}

// nextLaunch is when one more VM can be requested, behind those that the board has opened.
func (b *board) nextLaunch(o *providers.Offer) float64 {
	queued := b.launches[o.PoolIndex] + 1 - o.Pool.StartBurst
	if o.Pool.StartRate == 0 || queued <= 0 {
		return b.soonest(o)
	}
	return b.soonest(o) + float64(queued)/o.Pool.StartRate
}

// firstToEnd finds the machine whose end would soonest make room for one of an offer.
func (b *board) firstToEnd(o *providers.Offer, end func(*machine) float64) (first int32, at float64) {
	first, at = nowhere, never
	for i := range b.machines {
		m := &b.machines[i]
		if !m.retired && !m.followed && b.census.Competes(o, m.offer) && end(m) < at {
			first, at = int32(i), end(m)
		}
	}
	return first, at
}

func (b *board) retire(machine int32, at float64) {
	m := &b.machines[machine]
	m.retire(at)
	b.shelves[m.offer.Index].update(b, machine)
	b.census.Remove(m.offer)
}

// limit says how long tasks may hold a machine.
func (b *board) limit(machine int32, until float64) {
	if m := &b.machines[machine]; !m.retired && m.seat != nowhere {
		m.until = until
		b.shelves[m.offer.Index].update(b, machine)
	}
}

// lastResort finds the task in hand a place whatever the machines allow: on one that is there,
// or else on a new one of the type that runs it cheapest.
func (b *board) lastResort() option {
	best := noOption
	for _, o := range b.useful {
		if slot := b.soonestOn(o, never, -never); slot.end < best.end && b.allows(o, slot.start) {
			best = slot
		}
	}
	if best.found() {
		return best
	}
	var cheapest *providers.Offer
	least := never
	for _, o := range b.useful {
		if !b.suits(o, b.spec) || math.IsInf(b.soonest(o), 1) || !b.allows(o, b.startOnNew(o)) {
			continue
		}
		if price := o.Price() / o.Speed() / copies(plan.Room(o), b.need(o)); price < least {
			cheapest, least = o, price
		}
	}
	if cheapest == nil {
		return noOption
	}
	for !b.census.HasRoom(cheapest) {
		b.retire(b.firstToEnd(cheapest, b.vacates))
	}
	machine := b.open(plan.NoVM, cheapest, b.vacancy(cheapest), never)
	if cheapest.Pool.Paid {
		b.limit(machine, -never) // it is for the tasks that have no other place
	}
	return b.on(machine)
}

// vacates is when a machine's place is free if it takes no more tasks.
func (b *board) vacates(m *machine) float64 {
	if m.follows != nowhere {
		return max(b.Now, m.last, b.machines[m.follows].last)
	}
	return max(b.Now, m.last)
}

// vacancy is when the machines that were retired to make room in an offer's pool have all ended.
func (b *board) vacancy(o *providers.Offer) (at float64) {
	at = b.Now
	for i := range b.machines {
		if m := &b.machines[i]; m.retired && m.offer.Pool == o.Pool {
			at = max(at, m.until)
		}
	}
	return at
}

// startOnNew is when the task in hand could start on a VM that is not yet on the board.
func (b *board) startOnNew(o *providers.Offer) float64 {
	return max(b.access[o.PoolIndex].ready, b.nextLaunch(o)+o.Pool.Boot)
}

// copies is how many tasks with one need a VM holds at once.
func copies(capacity, need jobs.Resources) float64 {
	n := int64(capacity.CPUs / need.CPUs)
	if need.Memory > 0 {
		n = min(n, capacity.Memory/need.Memory)
	}
	if need.GPUs > 0 {
		n = min(n, int64(capacity.GPUs/need.GPUs))
	}
	return float64(n)
}
