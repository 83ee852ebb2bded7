package policy

import "math"

const (
	// Temperatures are shares of the best cost.
	hot, cold = 0.01, 0.0005
	// Lateness is charged at more than a second's worth, and slack credited at less.
	lateValue, slackValue = 1.5, 0.5
)

// anneal spends the remaining steps on random changes to the best recipe. It lets a recipe get a
// little worse, or late, on the way to a better one.
func (s *search) anneal() {
	var current, next recipe
	if current.copyFrom(&s.best); s.left <= 0 || s.done() {
		return
	}
	s.try(&current)
	defer s.polish()
	steps := float64(s.left)
	for s.left > 0 && (s.best.cost > 0 || !s.best.safe()) {
		next.copyFrom(&current)
		reshaped := s.chance(fuseShare) && fuse(&next) || s.move(&next)
		if s.try(&next); reshaped && s.energy(&next) > s.energy(&current) {
			s.balance(&next)
		}
		heat := max(s.best.cost, s.best.score/2) * cold * math.Pow(hot/cold, float64(s.left)/steps)
		if s.energy(&next) <= s.energy(&current)+heat*s.rng.ExpFloat64() {
			current, next = next, current
		}
	}
}

// polish fuses what can still be fused in the best recipe.
func (s *search) polish() {
	if s.large() {
		return
	}
	var r recipe
	r.copyFrom(&s.best)
	if s.try(&r); fuse(&r) {
		s.try(&r)
	}
}

// energy counts slack as money, since a later change can turn it into a shorter lease.
func (s *search) energy(r *recipe) float64 {
	if r.unplaced > s.best.unplaced {
		return never
	}
	if s.own != nil {
		return r.score + max(0, r.finish-s.deadline)*lateValue*s.timeValue()
	}
	if r.risk > 0 {
		return r.cost + r.risk*lateValue*s.timeValue()
	}
	return r.cost + r.risk*slackValue*s.rent*s.privateRate
}

// balance lengthens leases if the recipe is late, and shortens them if it has slack.
func (s *search) balance(r *recipe) {
	if math.Abs(r.risk) <= slack || math.IsInf(r.risk, 0) {
		return
	}
	s.supply(r, r.risk*max(s.privateRate, 1)*s.between(0.7, 1.5))
	s.try(r)
}

// supply adds leased time for so much work, or takes it away if work is negative.
func (s *search) supply(r *recipe, work float64) {
	evenly := s.chance(0.5)
	for i, k := range s.rng.Perm(len(r.leases)) {
		l, share := &r.leases[k], work
		if evenly {
			share /= float64(len(r.leases) - i)
		}
		before := l.until
		l.until = max(s.Now, l.from, min(max(s.deadline, before), before+share/s.rate(l.offer)))
		if work > 0 {
			*l = s.billed(*l)
		}
		added := (min(l.until, s.deadline) - min(before, s.deadline)) * s.rate(l.offer)
		if added*work >= work*work {
			return
		}
		work -= added
	}
	if work > 0 && len(s.offers) > 0 {
		s.rentFor(r, work, s.Now, s.deadline)
	}
}

// rentFor adds leases of some offer, between two times, that are enough for so much work.
func (s *search) rentFor(r *recipe, work, from, until float64) {
	o := s.someOffer()
	from = max(from, s.soonest(o))
	span := max(until-from-o.Pool.Boot, 1)
	size := min(work/s.rate(o)/span, float64(len(s.todo)))
	if s.chance(0.5) && size > 0 {
		span, size = span*size/math.Ceil(size), math.Ceil(size)
	}
	r.leases = append(r.leases, s.uniform(o, size, from, span)...)
}
