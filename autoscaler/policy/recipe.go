package policy

import (
	"cmp"
	"math"
	"slices"

	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/workflow"
)

// A recipe is what the cost policy searches over: a paid fleet, an order of tasks, and the
// leanings of the list scheduler that puts the one on the other. Recipes share their order and
// bias, so those are replaced and never changed.
type recipe struct {
	leases []lease
	order  []workflow.Node
	plan.Hints
	outcome
}

// A lease is the stretch of time in which a paid VM may be used.
type lease struct {
	id          plan.VMID
	machine     int32 // on the site, or nowhere for a new VM
	offer       *providers.Offer
	from, until float64
	busy        float64 // until when its VM was used, if the recipe has been cooked
}

func newLease(o *providers.Offer, from, until float64) lease {
	return lease{plan.NoVM, nowhere, o, from, until, until}
}

func (l lease) isNew() bool { return l.machine == nowhere }

// cook builds the recipe's schedule, each task going where it ends soonest once the leanings are
// counted. It then cuts the recipe's leases down to what was used.
func (b *board) cook(r *recipe) *board {
	b.reset()
	b.hints = r.Hints
	for i := range b.machines {
		if m := &b.machines[i]; m.offer.Pool.Paid {
			b.limit(int32(i), m.paidThrough())
		}
	}
	// Ties go to the first machine, and the one that stays longest is the one to fill.
	slices.SortStableFunc(r.leases, func(x, y lease) int { return cmp.Compare(y.until, x.until) })
	for _, l := range r.leases {
		if !l.isNew() {
			b.limit(l.machine, max(l.until, b.machines[l.machine].until))
		}
	}
	for _, l := range r.leases {
		if l.isNew() {
			b.open(l.id, l.offer, l.from, l.until)
		}
	}
	for _, n := range r.order {
		if b.take(n) {
			b.place(b.favourite())
		}
	}
	r.outcome, r.leases = b.close().outcome, b.appendLeases(r.leases[:0])
	return b
}

func (b *board) favourite() option {
	best, least := noOption, never
	largest, total := b.outputs()
	lean := b.hints.Lean
	if b.hints.Bias != nil {
		lean += float64(b.hints.Bias[b.node])
	}
	for _, o := range b.useful {
		a := &b.access[o.PoolIndex]
		hold, handicap := 0.0, b.hints.Thrift*a.toll
		if o.Pool.Paid {
			if total > 0 && math.IsInf(b.deadline, 1) {
				continue // its files could cost egress, and there is no deadline to spend for
			}
			hold = b.Leaving(o.PoolIndex, largest)
			handicap += lean + b.hints.Thrift*b.hints.Foresight*total/1e9*o.Pool.EgressPerGB
		}
		length := b.length(o)
		if b.own != nil {
			handicap += b.hints.Caution * length
		}
		if a.nearReady+length+handicap >= least {
			continue
		}
		if slot := b.soonestOn(o, least-handicap-length+slack, hold); slot.end+handicap < least && b.allows(o, slot.start) {
			best, least = slot, slot.end+handicap
		}
	}
	if !best.found() {
		return b.lastResort()
	}
	return best
}

// outputs sizes the files that the task in hand makes.
func (b *board) outputs() (largest, total float64) {
	for _, i := range b.g.Writes(b.node) {
		bytes := b.g.Files()[i].Bytes
		largest, total = greater(largest, bytes), total+bytes
	}
	return largest, total
}

// appendLeases describes the board's paid machines, each with all the time that it is billed for.
func (b *board) appendLeases(leases []lease) []lease {
	for i := range b.machines {
		m := &b.machines[i]
		if !m.offer.Pool.Paid || !m.inUse() || m.seat == nowhere {
			continue
		}
		l := lease{m.id, nowhere, m.offer, m.requested, m.paidThrough(), m.last}
		if i < b.inherited {
			l.machine = int32(i)
		}
		leases = append(leases, l)
	}
	return leases
}

func (r *recipe) copyFrom(other *recipe) {
	own := r.leases[:0]
	*r = *other
	r.leases = append(own, r.leases...)
}
