package steward

import (
	"cmp"
	"maps"
	"slices"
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
	s.foreseen = map[string]string{}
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
			n.hosts, n.promise = []string{b.host}, nearing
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

func (h *hall) clearFor(n *need, purpose string) []placement {
	placements := h.seatAll(n, n.steps())
	h.evict(slices.DeleteFunc(victimsOf(placements), func(key string) bool { return h.guests.get(key) == nil }), purpose)
	return placements
}
