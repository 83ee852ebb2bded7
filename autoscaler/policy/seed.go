package policy

import (
	"math"

	"github.com/spillway/spillway/providers"
)

const (
	seedShare  = 0.3 // of a search's steps
	fitRounds  = 10
	fitToShare = 0.002
	// With steps for only a few tries, the first had better be enough.
	hasty = 1.01
)

// seed sizes uniform fleets, cheapest offer first, while its share of the steps lasts. The
// searches differ in how much they fear egress.
func (s *search) seed(index int, plain recipe) {
	reserve := int(float64(s.left) * (1 - seedShare))
	for round, foresight := range [][]float64{{0, 1}, {0.3, 0.05}}[index%2] {
		plain.Foresight = foresight
		for i := range s.offers {
			// A job too large for more than one fit still gets two offers looked at.
			o := s.offers[(i+index)%len(s.offers)]
			if s.tried && (s.left < reserve && !s.best.late || round > 0 && len(s.g.Files()) == 0) {
				return
			}
			s.fit(plain, o)
		}
	}
	if !s.tried {
		s.try(&plain)
	}
}

// fit finds about the smallest fleet of one offer that is safe. Its size is a real number: the
// last VM stays for only a part of the time.
func (s *search) fit(r recipe, o *providers.Offer) {
	from := s.soonest(o)
	span := max(s.deadline-from-o.Pool.Boot, 1)
	most := float64(len(s.todo))
	for _, limit := range []int{o.Type.Max, o.Pool.MaxVMs} {
		if limit > 0 {
			most = min(most, float64(limit))
		}
	}
	size := (s.work/span - s.privateRate) / s.rate(o)
	if s.left < fitRounds*len(s.todo) {
		size *= hasty
	}
	size = min(most, max(size, 0.25))
	tooFew, enough, step := 0.0, never, 0.0
	for round := range fitRounds {
		r.leases = s.uniform(o, size, from, span)
		before := r.outcome
		if s.try(&r); round > 0 && math.IsInf(enough, 1) && !r.safe() && !r.late && !r.beats(before) {
			return // more VMs no longer pay
		}
		if r.safe() {
			enough = size
		} else {
			tooFew = size
		}
		if tooFew >= most || enough-tooFew < fitToShare*size || s.left < 0 && r.safe() || s.done() {
			return
		}
		step = max(2*step, fitToShare*size, 1.05*math.Abs(r.risk)*(s.privateRate/s.rate(o)+size)/span)
		if size += math.Copysign(step, r.risk); size <= tooFew || size >= enough {
			size = (tooFew + enough) / 2
		}
		size = min(size, most)
	}
}

func (s *search) uniform(o *providers.Offer, size, from, span float64) []lease {
	leases := make([]lease, 0, int(size)+1)
	for ; size > 0; size-- {
		leases = append(leases, s.billed(newLease(o, from, from+o.Pool.Boot+span*min(size, 1))))
	}
	return leases
}

// billed extends a lease to the end of its last billing step.
func (s *search) billed(l lease) lease {
	l.until = l.from + l.offer.Pool.Billing.Billed(l.until-l.from)
	return l
}
