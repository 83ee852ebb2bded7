package policy

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/providers"
)

// searches run side by side, each from its own seed. Their number is fixed, so that a plan does
// not depend on the machine that makes it.
const searches = 2

// balanceRounds is how often the last plan's leases are resized before anything else is tried.
const balanceRounds = 3

// usualCaution is where a search starts from. See plan.Hints.
const usualCaution = 0.5

// cheapest looks for the cheapest schedule that meets the deadline. It sizes a fleet of each
// type, then anneals the best of them.
func (p *problem) cheapest() *board {
	var quick *board
	if p.deadline+slack < p.lastEnd {
		if quick = p.performance(); quick.hopeless() {
			return quick
		}
	}
	plain := recipe{order: p.byRank(), Hints: plan.Hints{Thrift: p.fairThrift(), Caution: usualCaution}}
	var best *board
	if math.IsInf(p.deadline, 1) || p.work <= (p.deadline-p.Now)*p.siteRate() || len(p.rentable()) == 0 {
		if best = newBoard(p).cook(&plain); best.safe() && best.cost == 0 {
			return best
		}
		if math.IsInf(p.deadline, 1) {
			return p.leastCostly(best)
		}
	}
	var last *recipe
	if p.job.HasPlan {
		kept := p.keep()
		last = &recipe{leases: p.lastLeases(kept), order: p.asPlanned(), Hints: p.job.Hints}
		best = better(best, kept)
	}
	found := make([]*board, searches)
	if last == nil && p.steps < len(p.todo) { // with no steps to part ways in, they would find much the same
		found = found[:1]
	}
	var group sync.WaitGroup
	for i := range found {
		group.Go(func() {
			s := search{board: newBoard(p), rng: rand.New(rand.NewPCG(uint64(i), uint64(len(p.todo)))), left: p.steps}
			found[i] = s.run(i, plain, last)
		})
	}
	group.Wait()
	for _, b := range found {
		best = better(best, b)
	}
	if best.late || best.unplaced > 0 {
		if quick == nil {
			quick = p.performance()
		}
		best = better(best, quick)
	}
	return best
}

// leastCostly is for a job with no deadline that has tasks for paid VMs only. Given twice the time
// that a plain schedule takes, a search has room to make them cheaper.
func (p *problem) leastCostly(plain *board) *board {
	if plain.cost == 0 || plain.unplaced > 0 {
		return plain
	}
	leisurely := *p
	leisurely.safety = safety{}
	if b := leisurely.solve(p.Now+2*(plain.finish-p.Now), 0.25); b.unplaced == 0 && b.cost < plain.cost {
		return b
	}
	return plain
}

// lastLeases is the last plan's fleet, each VM ending when that plan had it end.
func (p *problem) lastLeases(kept *board) []lease {
	leases := kept.appendLeases(nil)
	for i, l := range leases {
		if vm := p.known[l.id]; vm != nil {
			leases[i].until = max(vm.Until, l.from+l.offer.Pool.Billing.Billed(vm.Until-l.from))
		}
	}
	return leases
}

// fairThrift is the delay to one task that is worth one unit of money: the work that it buys.
func (p *problem) fairThrift() float64 {
	if p.rent == 0 {
		return 0
	}
	return 1 / p.rent
}

// siteRate is the most work that the site's machines do in a second.
func (p *problem) siteRate() (rate float64) {
	for i := range p.view {
		rate += p.rate(p.view[i].offer)
	}
	return rate
}

// rentable lists the paid offers that can be had in time, cheapest work first.
func (p *problem) rentable() (offers []*providers.Offer) {
	for _, o := range p.useful {
		if o.Pool.Paid && p.soonest(o)+slack < p.deadline {
			offers = append(offers, o)
		}
	}
	return offers
}

// A search is one line of attempts, on a board of its own.
type search struct {
	*board
	rng         *rand.Rand
	left        int // steps
	offers      []*providers.Offer
	best, asked recipe
	tried       bool
	onBoard     bool // the best recipe was the last to be cooked
}

func (s *search) run(index int, plain recipe, last *recipe) *board {
	s.offers = s.rentable()
	plain.leases = slices.Clone(plain.leases) // cooking rewrites them, and the searches run side by side
	if last != nil {
		var start recipe
		if start.copyFrom(last); index%2 == 1 {
			start.order = plain.order
		}
		s.try(&start)
		for round := 0; round < balanceRounds && (s.left > 0 || s.best.late); round++ {
			s.balance(&start)
		}
	}
	if last == nil || !s.best.safe() && index%2 == 1 && (s.left > 0 || s.best.late) {
		s.seed(index, plain)
	}
	s.anneal()
	if s.onBoard {
		return s.board
	}
	return s.cook(&s.best)
}

// large reports whether one try takes a good part of the most steps that there can be.
func (s *search) large() bool { return len(s.todo) > mostSteps/100 }

// done reports whether a large job has a safe recipe, and no steps for a whole try at a better one.
func (s *search) done() bool { return s.large() && s.left < len(s.todo) && s.best.safe() }

// try judges a recipe, and remembers it if it is the best so far.
func (s *search) try(r *recipe) {
	s.left -= len(r.order) + s.edges/4 + 2*(len(r.leases)+s.inherited) + 4
	s.asked.copyFrom(r)
	s.cook(r)
	if s.onBoard = !s.tried || r.beats(s.best.outcome); s.onBoard {
		// Cutting the leases down can change the schedule, so the recipe is kept as it was given.
		s.best.copyFrom(&s.asked)
		s.best.outcome, s.tried = r.outcome, true
	}
}
