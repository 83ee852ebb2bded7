package steward

import (
	"maps"
	"slices"

	"github.com/spillway/spillway/autoscaler/overbook"
	"github.com/spillway/spillway/jobs"
)

// shunFor is how long a host is not asked again for a size that the cloud has refused there.
const shunFor = 2 * minute

// A seat is room that has been given to a VM, which boots once those in its way have gone.
type seat struct {
	Decision
	host     string
	waitsFor []string
	launch   func() // nil for a worker, which the scaling loop starts
}

// seat carries out a ruling for the VMs with these keys.
func (s *Steward) seat(n *need, r ruling, purpose string, keys []string, launch func(i int, host string)) {
	s.makeWay(r, purpose)
	for i, p := range r.placements {
		s.give(n, r.Decision, p, keys[i]).launch = func() { launch(i, p.host) }
	}
	// The calendar already has a VM that goes where it was expected, and nobody has moved for it.
	if slices.ContainsFunc(r.placements, func(p placement) bool { return p.host != n.prefers || p.victims != nil }) {
		s.takeStock()
	}
}

func (s *Steward) makeWay(r ruling, purpose string) {
	if victims := victimsOf(r.placements); len(victims) > 0 {
		s.evict(victims, purpose)
		s.countOccupants()
	}
}

// give makes one of a need's VMs an occupant.
func (s *Steward) give(n *need, d Decision, p placement, key string) *seat {
	given := &seat{Decision: d, host: p.host, waitsFor: p.victims}
	if vm := (overbook.VM{Size: n.size, Application: n.application, Busy: n.worker}); s.guard.AdmitOn(s.now, vm, p.host).Outcome == overbook.Refused {
		given.waitsFor = s.inTheWay(vm, p)
	}
	given.waitsFor = slices.Concat(given.waitsFor, p.awaits)
	s.seats[key] = given
	s.note(occupant{key: key, host: p.host, size: n.size, application: n.application})
	return given
}

// inTheWay lists those that must leave a host before a VM boots there. Workers go in seconds, so it
// does not wait for a recycling that only other seats need.
func (s *Steward) inTheWay(vm overbook.VM, p placement) []string {
	var quick, slow []string
	for _, key := range p.leavers {
		if isWorker(key) || slices.Contains(p.victims, key) {
			quick = append(quick, key)
		} else {
			slow = append(slow, key)
		}
	}
	behind := slices.DeleteFunc(s.guard.VMs(p.host), func(key string) bool {
		other := s.seats[key]
		return other == nil || slices.ContainsFunc(slow, func(leaver string) bool { return !slices.Contains(other.waitsFor, leaver) })
	})
	if len(slow) > 0 && s.guard.AdmitOn(s.now, vm, p.host, slices.Concat(quick, behind)...).Outcome == overbook.Free {
		return quick
	}
	return p.leavers
}

// cleared reports whether a seat's VM may boot. It takes the seat back if one of those that were to
// go is staying after all.
func (s *Steward) cleared(key string) bool {
	seat := s.seats[key]
	cleared := seat != nil
	for i := 0; seat != nil && i < len(seat.waitsFor); i++ {
		switch o, present := s.occupants[seat.waitsFor[i]]; {
		case !present || s.seats[o.key] != nil:
		case o.leaving:
			cleared = false
		default:
			delete(s.seats, key)
			s.wake = s.now
			return false
		}
	}
	return cleared
}

// unseatBeside takes back the seats on hosts where somebody has come past Spillway, who is not among
// the known. Their VMs climb the ladder again.
func (s *Steward) unseatBeside(known map[string]occupant) {
	if len(s.seats) == 0 {
		return
	}
	for o := range s.allOccupants() {
		if was, present := known[o.key]; !present || was.host != o.host || was.size != o.size {
			maps.DeleteFunc(s.seats, func(_ string, seat *seat) bool { return seat.host == o.host })
		}
	}
}

// unseatThwarted takes back the seats of those who wait for somebody that is staying after all. The
// calendar would otherwise count both, and take the room from a lease.
func (s *Steward) unseatThwarted() {
	if len(s.seats) > 0 {
		s.countOccupants()
	}
	for _, key := range slices.Sorted(maps.Keys(s.seats)) {
		s.cleared(key)
	}
}

func (s *Steward) launchSeated() {
	s.countOccupants()
	for _, key := range slices.Sorted(maps.Keys(s.seats)) {
		if seat := s.seats[key]; s.cleared(key) && seat.launch != nil {
			delete(s.seats, key)
			seat.launch()
		}
	}
}

func (s *Steward) shun(hostName string, size jobs.Resources) {
	if h := s.estate.byName[hostName]; h != nil {
		h.shunned[footprint(size)] = s.now + shunFor
	}
}

// hostToAsk leaves a VM with GPUs to the cloud, which alone knows where they are.
func hostToAsk(host string, size jobs.Resources) string {
	if size.GPUs > 0 {
		return ""
	}
	return host
}
