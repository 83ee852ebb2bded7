package policy

import (
	"math"
	"slices"

	"github.com/spillway/spillway/providers"
)

// taskShare is the part of the moves that leave the fleet alone.
const taskShare = 0.4

// fuseShare is the part of the moves that first look for leases to fuse.
const fuseShare = 0.15

// move makes one random change to a recipe. It reports whether the change may call for longer or
// shorter leases to pay off.
func (s *search) move(r *recipe) bool {
	if s.chance(taskShare) || len(s.offers) == 0 {
		s.moveTasks(r)
		return s.chance(0.3)
	}
	if len(r.leases) == 0 {
		s.addLease(r)
		return true
	}
	picked := s.pick(r)
	switch x := s.rng.Float64(); {
	case x < 0.25:
		s.shift(picked, 0, 1)
		return s.chance(0.3)
	case x < 0.35:
		s.shift(picked, 1, 0)
	case x < 0.45:
		s.shift(picked, 1, 1)
	case x < 0.60:
		s.supply(r, s.drop(r, len(picked)))
	case x < 0.70:
		s.addLease(r)
	case x < 0.90:
		from, until := picked[0].from, min(picked[0].until, s.deadline)
		s.rentFor(r, s.drop(r, len(picked)), from, until)
	default:
		s.supply(r, s.trimWork(picked))
	}
	return true
}

// fuse keeps VMs on in place of new ones like them, wherever that costs less. It reports whether
// it found any.
func fuse(r *recipe) (fused bool) {
	for i := len(r.leases) - 1; i >= 0; i-- {
		late := r.leases[i]
		if !late.isNew() {
			continue
		}
		o, best, saving := late.offer, -1, moneySlack
		for k, early := range r.leases {
			if k == i || early.offer != o || early.from > late.from || early.busy > late.from+o.Pool.Boot+slack {
				continue
			}
			if saved := o.Bill(early.until-early.from) + o.Bill(late.until-late.from) - o.Bill(late.busy-early.from); saved > saving {
				best, saving = k, saved
			}
		}
		if best >= 0 {
			r.leases[best].until, r.leases[best].busy = max(late.until, r.leases[best].until), late.busy
			r.leases, fused = slices.Delete(r.leases, i, i+1), true
		}
	}
	return fused
}

// pick moves some leases, most often few, to the end of the recipe and returns them.
func (s *search) pick(r *recipe) []lease {
	count := int(s.between(1, float64(len(r.leases))+1))
	if s.chance(0.4) {
		count = 1
	}
	s.rng.Shuffle(len(r.leases), func(i, j int) { r.leases[i], r.leases[j] = r.leases[j], r.leases[i] })
	return r.leases[max(0, len(r.leases)-count):]
}

// shift moves the starts of leases, their ends, or both, by one amount.
func (s *search) shift(leases []lease, start, end float64) {
	by := s.span() * s.between(0.002, 0.5) * s.sign()
	if step := leases[0].offer.Pool.Billing.Increment; start != end && math.Abs(by) < step {
		by = math.Copysign(step, by)
	}
	for i := range leases {
		l := &leases[i]
		if l.until += end * by; l.isNew() {
			l.from = max(s.Now, l.from+start*by)
		}
		if by > 0 || start > 0 {
			*l = s.billed(*l)
		}
	}
}

// drop removes the last leases, and returns the work that they had room for.
func (s *search) drop(r *recipe, count int) (work float64) {
	for _, l := range r.leases[len(r.leases)-count:] {
		work += s.room(l)
	}
	r.leases = r.leases[:len(r.leases)-count]
	return work
}

// trimWork shortens leases, and returns the work that they lose room for.
func (s *search) trimWork(leases []lease) (work float64) {
	by := s.span() * s.between(0.005, 0.5)
	for i := range leases {
		before := s.room(leases[i])
		leases[i].until -= max(by, leases[i].offer.Pool.Billing.Increment)
		work += before - s.room(leases[i])
	}
	return work
}

func (s *search) room(l lease) float64 {
	return max(0, min(l.until, s.deadline)-max(s.Now, l.from+l.offer.Pool.Boot)) * s.rate(l.offer)
}

// addLease adds a twin of a lease, or a VM around the slot of some task.
func (s *search) addLease(r *recipe) {
	o := s.someOffer()
	if len(r.leases) > 0 && s.chance(0.5) {
		l := r.leases[s.rng.IntN(len(r.leases))]
		twin := newLease(l.offer, max(s.Now, l.from), l.until)
		s.supply(r, -s.room(twin))
		r.leases = append(r.leases, s.billed(twin))
		return
	}
	n := s.todo[s.rng.IntN(len(s.todo))]
	from := max(s.Now, min(s.slots[n].Start, s.deadline)-o.Pool.Boot-s.span()*s.between(0.001, 0.5))
	if s.chance(0.3) {
		from = s.Now
	}
	length := o.Pool.Boot + s.nodes[n].runtime/o.Speed() + s.span()*s.between(0.01, 1)
	r.leases = append(r.leases, s.billed(newLease(o, from, from+length)))
}

// someOffer favours the offers whose work is cheap.
func (s *search) someOffer() *providers.Offer {
	x := s.rng.Float64()
	return s.offers[int(x*math.Sqrt(x)*float64(len(s.offers)))]
}

func (s *search) span() float64 { return max(s.deadline-s.Now, 1) }

func (s *search) chance(p float64) bool { return s.rng.Float64() < p }

func (s *search) sign() float64 { return float64(2*s.rng.IntN(2) - 1) }

// between draws a number whose logarithm is uniform, since the right scale is unknown.
func (s *search) between(low, high float64) float64 { return low * math.Pow(high/low, s.rng.Float64()) }
