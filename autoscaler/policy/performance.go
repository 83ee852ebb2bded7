package policy

import (
	"math"

	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/workflow"
)

// performance is Algorithm 2 of Ahn and others: the longest task first, onto the private VM where
// it starts soonest if that is in time, and else onto the cheaper of a running and a new public VM.
func (p *problem) performance() *board {
	order := p.ordered(func(n workflow.Node) float64 { return p.nodes[n].arrival - p.job.Submitted - p.nodes[n].runtime })
	return p.untilInTime(func(r *rule) {
		for _, n := range order {
			if r.take(n) {
				r.place(r.choose(0))
			}
		}
	})
}

// A rule chooses VMs as the performance and workflow policies do.
type rule struct {
	*board
	// patience is the part of a task's slack that it may use: all of it, unless that ended late.
	patience float64
	// only, if set, is the one offer of which new VMs may be requested for tasks that it suits.
	only *providers.Offer
	// alone gives each choice a machine that no earlier one has.
	alone bool
}

// untilInTime builds a schedule by the plain rule. Since the rule looks at one task at a time, it
// can use up slack or a pool's limit that later tasks need. It is then tried with less patience,
// and with the pool's places kept for the most powerful type.
func (p *problem) untilInTime(build func(*rule)) *board {
	rules := []rule{{patience: 1}}
	if !math.IsInf(p.deadline, 1) {
		strongest := p.strongest()
		if p.deadline > p.Now+slack { // or else no task has any slack
			for _, patience := range []float64{0.8, 0.6, 0.4, 0.2, 0} {
				rules = append(rules, rule{patience: patience + 0.2, only: strongest}, rule{patience: patience})
			}
		}
		rules = append(rules, rule{only: strongest}, rule{alone: true})
	}
	var best *board
	for i, r := range rules {
		// A job too large for all the rules skips to the last few, which are the surest.
		tooMany := i > 2 && i < len(rules)-3 && i*len(p.todo) > mostSteps
		if tooMany || i > 0 && !r.mayBeat(best) {
			continue
		}
		r.board = newBoard(p)
		build(&r)
		if best = better(best, r.close()); !best.late && best.unplaced == 0 && !r.overdue || best.hopeless() {
			break
		}
		best.hitLimit = best.hitLimit || r.hitLimit
	}
	return best
}

// mayBeat reports whether a rule is worth trying. Among very many tasks luck plays no part, so
// one that gives no more or better VMs is not.
func (r *rule) mayBeat(best *board) bool {
	const crowd = 20_000
	switch crowded := len(best.todo) > crowd; {
	case r.alone:
		return !crowded || !best.hitLimit
	case r.only != nil:
		return best.hitLimit && (!crowded || !best.census.TypeIsFull(r.only))
	default:
		return true
	}
}

func (p *problem) strongest() (best *providers.Offer) {
	for _, o := range p.useful {
		if o.Pool.Paid && !o.Spot && (best == nil || throughput(o) > throughput(best)) {
			best = o
		}
	}
	return best
}

// A bid is what one place would mean for the task in hand. Its machine may be yet to open.
type bid struct {
	option
	offer *providers.Offer
	late  float64
	after float64 // see choose
	cost  float64 // once it has been asked for; NaN until then
}

// beats prefers being in time, then the private pool, then the lower cost, then a running VM,
// then the sooner start.
func (r *rule) beats(b, o *bid) bool {
	switch {
	case o.offer == nil:
		return true
	case math.Abs(b.late-o.late) > slack:
		return b.late < o.late
	case b.offer.Pool.Paid != o.offer.Pool.Paid:
		return o.offer.Pool.Paid
	case b.offer.Pool.Paid && math.Abs(r.price(b)-r.price(o)) > moneySlack:
		return b.cost < o.cost
	case b.offer.Pool.Paid && b.found() != o.found():
		return b.found()
	case b.start != o.start:
		return b.start < o.start
	default:
		return b.end < o.end
	}
}

// choose picks a place for the task in hand. after is the runtime, beyond its own, that has to
// follow on the same machine.
func (r *rule) choose(after float64) option {
	var best bid
	due := r.dueWithPatience()
	consider := func(o *providers.Offer, slot option, latest float64) {
		b := bid{slot, o, greater(0, slot.start-latest), after, math.NaN()}
		if r.allows(o, slot.start) && r.beats(&b, &best) {
			best = b
		}
	}
	for _, o := range r.useful {
		if o.Pool.Paid && best.offer != nil && !best.offer.Pool.Paid && best.late == 0 {
			break
		}
		if !r.suits(o, r.spec) {
			continue
		}
		latest, hopeless := r.latestStart(due, o, after), never
		if best.offer != nil {
			hopeless = latest + best.late + 2*slack
		}
		if slot := r.soonestOn(o, hopeless, 0); slot.found() {
			consider(o, slot, latest)
		}
		if r.mayOpen(o) {
			start := r.startOnNew(o)
			consider(o, option{nowhere, start, start + r.length(o)}, latest)
		}
	}
	switch {
	case best.offer == nil:
		return r.lastResort()
	case !best.found():
		best.option = r.on(r.open(plan.NoVM, best.offer, r.Now, never))
	}
	r.overdue = r.overdue || best.late > slack
	if r.alone {
		r.limit(best.machine, -never)
	}
	return best.option
}

func (r *rule) mayOpen(o *providers.Offer) bool {
	if math.IsInf(r.soonest(o), 1) || math.IsInf(r.deadline, 1) || r.only != nil && r.only != o && r.suits(r.only, r.spec) {
		return false
	}
	room := r.census.HasRoom(o)
	r.hitLimit = r.hitLimit || !room && o.Pool.Paid
	return room
}

// dueWithPatience is when the task in hand is due, less the slack that it may not use.
func (r *rule) dueWithPatience() float64 {
	if math.IsInf(r.deadline, 1) {
		return never
	}
	due := r.due(r.node)
	if r.patience < 1 {
		due -= (1 - r.patience) * (due - r.soonestSafe(r.node))
	}
	return due
}

// latestStart is when the task in hand must start on an offer, so as to end when it is due.
func (r *rule) latestStart(due float64, o *providers.Offer, after float64) float64 {
	if due == never {
		return never
	}
	latest := due - r.paddedEnd(o, 0)
	if after > 0 {
		latest -= after/o.Speed() - after*r.nodes[r.node].quickest/r.nodes[r.node].runtime
	}
	return latest
}

// price is what a bid adds to the bill. Most bids are decided without it.
func (r *rule) price(b *bid) float64 {
	if !math.IsNaN(b.cost) {
		return b.cost
	}
	o := b.offer
	toll, end := r.access[o.PoolIndex].toll, b.end+b.after/o.Speed()
	if b.found() {
		m := &r.machines[b.machine]
		requested, last := m.stretched(b.start, end)
		b.cost = toll + (m.costOf(requested, last, 0) - m.cost(0))
	} else {
		b.cost = toll + o.Bill(o.Pool.Boot+end-b.start)
	}
	return b.cost
}
