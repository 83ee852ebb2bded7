package steward

import (
	"cmp"
	"slices"

	"github.com/spillway/spillway/autoscaler/lease"
	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/jobs"
)

// A grant is overbooked room that the calendar has on a host for one lease's sake, until that vacates it.
type grant struct {
	lease.Host
	to    *Lease
	until float64
}

// addGrants adds the leases' grants to the hosts' firm room. A running lease keeps only as much as its
// host is still short of, so that room which comes free pays the grant back for good, before it is promised again.
func (s *Steward) addGrants(hosts []lease.Host) {
	var waiting, running []grant
	for _, l := range s.leases {
		for _, room := range l.Grants {
			if g := (grant{room, l, s.vacates(l)}); l.State == Active {
				running = append(running, g)
			} else {
				waiting = append(waiting, g)
			}
		}
	}
	slices.SortStableFunc(running, func(a, b grant) int { return cmp.Compare(b.until, a.until) })
	s.granted = nil
	for _, g := range slices.Concat(waiting, running) {
		at := slices.IndexFunc(hosts, func(h lease.Host) bool { return h.Name == g.Name })
		if at < 0 || s.estate.byName[g.Name].Closed {
			continue
		}
		if g.to.State == Active {
			g.Capacity = least(g.Capacity, most(s.peakOn(g.Name, g.until).Minus(hosts[at].Capacity), jobs.Resources{}))
			if !s.awaitsClearing([]string{g.Name}) { // which could yet be called off
				g.to.Grants[slices.IndexFunc(g.to.Grants, func(h lease.Host) bool { return h.Name == g.Name })] = g.Host
			}
		}
		if g.Capacity != (jobs.Resources{}) {
			hosts[at].Capacity, s.granted = hosts[at].Capacity.Plus(g.Capacity), append(s.granted, g)
		}
	}
}

// peakOn is the most that leases, wakeups and workers have booked on a host, from now until some time.
func (s *Steward) peakOn(host string, until float64) jobs.Resources {
	room := plan.Timeline{{From: s.now}}
	for _, b := range s.bookings() {
		if b.host == host && (b.worker == nil || b.worker.Firm || b.worker.Exists) {
			room.Add(b.from, b.until, negative(b.size))
		}
	}
	return negative(room.Least(s.now, until))
}

// grantHolds keep granted room from being promised to anybody after the lease that it was granted to.
func (s *Steward) grantHolds() (holds []hold) {
	for _, g := range s.granted {
		if g.until < never {
			size := most(g.Capacity, jobs.Resources{CPUs: 1})
			holds = append(holds, hold{key: grantKey(g.to, g.Host), Hold: lease.Hold{Host: g.Name, Size: size, From: g.until, Until: never}})
		}
	}
	return holds
}

// shrinkGrantHolds must come before the hosts shrink with the grants, or the leases behind those would be crowded out.
func (s *Steward) shrinkGrantHolds(holds []hold) {
	for _, h := range holds {
		if was, known := s.held[h.key]; known && was.Size != h.Size && was.Size.Covers(h.Size) {
			s.hold(h)
		}
	}
}

// fenceGrants holds granted room at the times when the calendar has it free. It is not there for a
// new lease, which must find overbooked room of its own.
func (s *Steward) fenceGrants() (lift func()) {
	var fences []string
	for _, g := range s.granted {
		times := s.changesOn(g.Name, g.until)
		for i, until := range times[1:] {
			for _, free := range s.calendar.Free(times[i], until) {
				id := holdKey{"fence/" + g.to.ID, g.Name, until}.id()
				if free.Name == g.Name && s.calendar.Hold(s.now, lease.Hold{ID: id, Host: g.Name, Size: least(g.Capacity, free.Capacity), From: times[i], Until: until}) == nil {
					fences = append(fences, id)
				}
			}
		}
	}
	return func() {
		for _, id := range fences {
			s.calendar.Unhold(s.now, id)
		}
	}
}

// changesOn lists the times at which a host's bookings begin and end, from now to another, with those two.
func (s *Steward) changesOn(host string, until float64) []float64 {
	times := []float64{s.now, until}
	for _, b := range s.bookings() {
		if b.host == host {
			times = append(times, b.from, b.until)
		}
	}
	times = slices.DeleteFunc(times, func(t float64) bool { return t < s.now || t > max(until, s.now) })
	slices.Sort(times)
	return slices.Compact(times)
}

func grantKey(l *Lease, grant lease.Host) holdKey {
	return holdKey{of: "lease/" + l.ID, host: grant.Name}
}
