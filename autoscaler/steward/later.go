package steward

import "slices"

// mostSlots bounds the search for a later slot, which looks a day ahead at most.
const mostSlots = 24

// slotFor finds the first time at which a sleeping VM could have room, as workers and leases end.
// Its room may have gone to a job, so workers that can be rented elsewhere count as ending with
// their running tasks.
func (s *Steward) slotFor(sleeper need) (at float64, host string) {
	var ends []float64
	for _, w := range s.workers.all() {
		ends = append(ends, max(w.ends(true), s.now+minute))
	}
	for _, l := range s.leases {
		ends = append(ends, s.vacates(l))
	}
	slices.Sort(ends)
	ends = slices.Compact(ends)
	for i := 0; i < len(ends) && ends[i] < s.now+day; i += 1 + len(ends)/mostSlots {
		n := sleeper
		n.start, n.until, n.worst = ends[i], ends[i]+sleeper.until-sleeper.start, finished
		h := s.hallAt(n.start, true)
		h.expect(&n)
		if p, found := h.seat(&n, 0, step{worst: finished, overbooks: true}); found {
			return n.start, p.host
		}
	}
	return never, ""
}
