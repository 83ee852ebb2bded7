package steward

import (
	"slices"

	"github.com/spillway/spillway/autoscaler/lease"
	"github.com/spillway/spillway/jobs"
)

// The calendar promises only firm room: a host's own cores, less the VMs that are in use or may be
// at any moment. Overbooking and idle VMs can make room now, but are not counted on for tomorrow.

// keepCalendar gives the calendar the hosts' room and all that is held in it.
func (s *Steward) keepCalendar() {
	wanted := s.wantedReservations()
	flexible := map[string]bool{}
	for _, c := range s.candidates() {
		flexible[c.ID] = s.classOf(s.guests.get(c.ID), c) == unused
	}
	var overstays []hold
	for _, r := range wanted {
		if h, lingers := s.overstay(r, flexible[r.guest.ID]); lingers {
			overstays = append(overstays, h)
		}
		flexible[r.guest.ID] = flexible[r.guest.ID] || r.From <= s.now && r.guest.mayGo()
	}
	standing := func(g *guest) bool {
		o, present := s.occupants[g.ID]
		return present && !o.leaving && !flexible[g.ID]
	}
	hosts := s.firmRoom(standing)
	s.reservations = slices.DeleteFunc(wanted, func(r reservation) bool { return standing(r.guest) })

	unusedOn := map[string]jobs.Resources{}
	for _, g := range s.guests.all() {
		if r := s.reservationOf(g); flexible[g.ID] && g.holdsRoom() && !g.leaving() && (r == nil || r.From > s.now) {
			unusedOn[g.Host] = unusedOn[g.Host].Plus(footprint(g.Size))
		}
	}
	workerHolds := s.workerHolds()
	// What has yet to be cleared comes first, or the others might move a lease there.
	holds := slices.Concat(s.clearingHolds(unusedOn), s.reservationHolds(), overstays, workerHolds, s.quotaHolds(workerHolds, s.reservations))
	s.setHolds(holds, func() {
		s.noteBreaches(s.calendar.SetQuota(s.now, s.firmQuota()))
		s.noteBreaches(s.calendar.SetHosts(s.now, hosts))
	})
	for i := range s.reservations {
		r := &s.reservations[i]
		h := s.held[r.key()]
		r.host, r.held = h.Host, h.fits
	}
}

// overstay keeps anything new from the room of a VM whose stay is over, until it could have been recycled.
func (s *Steward) overstay(r reservation, isIdle bool) (h hold, lingers bool) {
	g, until := r.guest, r.To+nearFuture
	if isIdle {
		until = s.estate.at + s.lead()
	}
	if r.From > s.now || s.now < g.HeldUntil || g.Phase != awake || !g.holdsRoom() || !g.mayGo() || until <= r.To {
		return h, false
	}
	return hold{key: holdKey{of: "overstay/" + g.ID}, Hold: lease.Hold{Host: g.Host, Size: footprint(g.Size), From: r.To, Until: until}}, true
}

func (s *Steward) firmRoom(standing func(*guest) bool) []lease.Host {
	used := map[string]jobs.Resources{}
	for _, g := range s.guests.all() {
		if o := s.occupants[g.ID]; standing(g) {
			used[o.host] = used[o.host].Plus(o.size)
		}
	}
	hosts := make([]lease.Host, len(s.estate.hosts))
	for i, h := range s.estate.hosts {
		if hosts[i].Name = h.Name; !h.Closed {
			hosts[i].Capacity = most(least(h.Physical, h.Ceiling).Minus(h.unlisted).Minus(used[h.Name]), jobs.Resources{})
		}
	}
	return hosts
}

// clearingHolds keep leases from room that is counted on, until recycling could have freed it. A lease
// that is placed right after them is near enough to have that begun.
func (s *Steward) clearingHolds(unusedOn map[string]jobs.Resources) (holds []hold) {
	add := func(of, host string, size jobs.Resources, until float64) {
		if size.CPUs > 0 && until > s.now {
			holds = append(holds, hold{key: holdKey{of: "clearing/" + of, host: host}, Hold: lease.Hold{Host: host, Size: size, Until: until}})
		}
	}
	for _, h := range s.estate.hosts {
		add("", h.Name, unusedOn[h.Name], s.estate.at+s.lead())
	}
	for _, g := range s.guests.all() {
		if g.leaving() {
			add(g.ID, g.Host, footprint(g.Size), g.GoneBy)
		}
	}
	return holds
}

func (r *reservation) key() holdKey { return holdKey{r.guest.ID, "", r.To} }

func (s *Steward) reservationHolds() []hold {
	holds := make([]hold, len(s.reservations))
	for i, r := range s.reservations {
		until := r.To
		if r.guest.staysUp() {
			until = never
		}
		o, present := s.occupants[r.guest.ID]
		if !present {
			o.host = r.guest.Host
		}
		rooted := r.guest.Wish != nil && r.guest.Wish.Rooted && r.From <= r.guest.Wish.From && o.host != "" // a survey shows none if its owner shelved it
		if host, cleared := s.foreseen[r.guest.ID]; cleared && !present && r.From <= s.now+s.lead() {
			o.host, rooted = host, true
		}
		holds[i] = hold{key: r.key(), Hold: lease.Hold{Host: o.host, Size: footprint(r.guest.Size), From: r.From, Until: until}, roams: !rooted && (!present || r.From > s.now)}
	}
	return holds
}
