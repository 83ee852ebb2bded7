package steward

import (
	"cmp"
	"maps"
	"slices"

	"github.com/spillway/spillway/autoscaler/lease"
	"github.com/spillway/spillway/jobs"
)

// lead is how long before room is wanted the recycling for it begins.
func (s *Steward) lead() float64 {
	const margin = 1.5
	return margin*s.recycling + lookFor
}

// anticipate recycles ahead of need: for the leases, wakeups and planned workers that start soon,
// and then for the headroom.
func (s *Steward) anticipate() {
	headroom, foreseen := footprint(s.settings.Headroom), s.foreseen
	// A host is foreseen once for each survey. Its hold moves leases, which could move it back without end.
	settled := s.foreseenAt == s.estate.at
	s.foreseen, s.foreseenAt = map[string]string{}, s.estate.at
	defer func() {
		if !maps.Equal(foreseen, s.foreseen) {
			s.takeStock()
		}
	}()
	if s.settings.Reactive {
		headroom.CPUs = 0
	}
	soon := slices.DeleteFunc(s.bookings(), func(b booking) bool {
		_, present := s.occupants[b.key]
		// A lease that has opened may still be waiting for its room to clear.
		return b.lease == nil && (s.settings.Reactive || b.starts <= s.now) || b.seated || present || !s.due(b.starts-s.lead())
	})
	if len(soon) == 0 && headroom.CPUs == 0 {
		return
	}
	slices.SortStableFunc(soon, func(a, b booking) int { return cmp.Compare(a.starts, b.starts) })
	start := s.now
	if len(soon) > 0 {
		start = max(start, soon[0].starts)
	}
	h := s.newHall(start)
	for _, b := range soon {
		n := &need{size: b.size, nodes: 1, project: b.project, hasServer: b.hasServer, booked: true, prefers: b.host, worst: idle}
		if b.lease != nil {
			n.hosts, n.promise, n.hasServer = []string{b.host}, nearing, true // the calendar has its quota
		}
		if host, known := foreseen[b.key]; known && settled {
			n.hosts, s.foreseen[b.key] = []string{host}, host
		}
		if b.worker != nil && !b.worker.Berth.Reserve {
			n.worst = unused
		}
		placements := h.clearFor(n, b.purpose)
		if d := h.explain(placements); b.worker != nil && d.Rung == Recycling {
			b.worker.cleared = d
		}
		if len(placements) > 0 && b.lease == nil {
			s.foreseen[b.key] = placements[0].host
		}
	}
	if headroom.CPUs > 0 {
		h.clearFor(&need{size: headroom, nodes: 1, project: s.estate.project, booked: true, worst: idle}, "the headroom")
	}
}

// backPromises recycles early the unused VMs whose room a lease with terms has been promised, before
// their owners come back to them. A halted one is left until the lease is near.
func (s *Steward) backPromises() {
	var h *hall
	for _, l := range s.leases {
		if l.State != Waiting && l.State != Suspended || l.Kind == lease.BestEffort {
			continue
		}
		booked, _ := s.calendar.Get(l.ID)
		for _, span := range booked.Spans {
			if h == nil {
				h = s.newHall(s.now)
			}
			for _, share := range span.Hosts {
				s.evict(h.countedOn(share.Host, span), "lease "+l.ID)
			}
		}
	}
}

// countedOn returns the unused VMs of a host that there is no room for beside a span, if they may go now.
func (h *hall) countedOn(host string, span lease.Span) (victims []string) {
	b := h.bays[host]
	if b == nil {
		return nil
	}
	var staying jobs.Resources
	for i, c := range slices.Backward(b.queue) {
		g := h.guests.get(c.ID)
		if h.classes[c.ID] != unused || c.Explicit && span.From > h.now+nearFuture {
			continue
		}
		if r := h.reservationOf(g); r != nil && (r.To > span.From && r.From < span.Until || r.From > h.now && r.From < span.From) {
			continue // it is wanted again by then
		}
		if with := staying.Plus(footprint(c.Size)); h.calendar.Until(host, span.From+rounding, with) >= span.Until-rounding {
			staying = with
		} else {
			b.queue, victims = slices.Delete(b.queue, i, i+1), append(victims, c.ID)
		}
	}
	return victims
}

func (h *hall) clearFor(n *need, purpose string) []placement {
	placements := h.seatAll(n, n.steps())
	h.evict(slices.DeleteFunc(victimsOf(placements), func(key string) bool { return h.guests.get(key) == nil }), purpose)
	return placements
}
