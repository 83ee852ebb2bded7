package steward

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/spillway/spillway/autoscaler/lease"
	"github.com/spillway/spillway/jobs"
)

// A hold is room that the Steward wants kept from leases.
type hold struct {
	key holdKey
	lease.Hold
	// A roaming hold goes wherever there is room, and Host is only tried first.
	roams bool
	// It either fits, or the calendar has as much of it as does. That was last tried on a survey.
	fits  bool
	tried float64
	gaps  int // how many further parts the calendar has of it
}

// A holdKey tells apart the holds of one occupant or lease, by host or by a number.
type holdKey struct {
	of, host string
	which    float64
}

func (k holdKey) id() string { return fmt.Sprint(k) }

func (k holdKey) gapID(i int) string { return fmt.Sprint(k, i) }

// setHolds drops the holds that are no longer wanted, lets the hosts change, and then adds the rest.
func (s *Steward) setHolds(wanted []hold, between func()) {
	dropped := maps.Clone(s.held)
	for _, h := range wanted {
		delete(dropped, h.key)
	}
	for key := range dropped { // in any order, since leases move only afterwards
		s.unhold(key)
	}
	between()
	for _, h := range wanted {
		s.hold(h)
	}
}

func (s *Steward) unhold(key holdKey) {
	s.calendar.Unhold(s.now, key.id())
	s.unholdGaps(key)
	delete(s.held, key)
}

func (s *Steward) unholdGaps(key holdKey) {
	for i := range s.held[key].gaps {
		s.calendar.Unhold(s.now, key.gapID(i))
	}
}

func (s *Steward) hold(h hold) {
	was, known := s.held[h.key]
	if h.ID = was.ID; known && h.roams {
		h.Host = was.Host
	}
	if known && was.Hold == h.Hold && (was.fits || was.tried == s.estate.at) {
		return
	}
	s.unholdGaps(h.key)
	h.ID, h.tried = h.key.id(), s.estate.at
	if h.fits = s.calendar.Hold(s.now, h.Hold) == nil; !h.fits {
		var part jobs.Resources
		h.Host, part = s.holdPart(h)
		if h.fits = part == h.Size; !h.fits && h.Host != lease.OnQuota {
			h.gaps = s.holdGaps(h, h.Size.Minus(part))
		}
	}
	s.held[h.key] = h
}

// holdPart holds as much as there is room for throughout, where there is most.
func (s *Steward) holdPart(h hold) (host string, held jobs.Resources) {
	s.calendar.Unhold(s.now, h.ID)
	part := h.Hold
	if part.Size = least(h.Size, s.calendar.Spare(part)); !h.roams && part.Size != h.Size && s.calendar.Hold(s.now, part) == nil {
		return h.Host, part.Size // waiting leases have made way for all that the host has
	}
	free := slices.DeleteFunc(s.calendar.Free(h.From, h.Until), func(host lease.Host) bool { return !h.roams && host.Name != h.Host })
	if len(free) == 0 {
		return h.Host, held
	}
	roomiest := slices.MaxFunc(free, func(a, b lease.Host) int {
		return cmp.Or(cmp.Compare(lease.Fits(a.Capacity, h.Size), lease.Fits(b.Capacity, h.Size)), cmp.Compare(a.Capacity.CPUs, b.Capacity.CPUs))
	})
	if part.Host, part.Size = roomiest.Name, least(h.Size, roomiest.Capacity); s.calendar.Hold(s.now, part) == nil {
		held = part.Size
	}
	return part.Host, held
}

// holdGaps holds the rest whenever that is free. A VM that starts late still stays to its end.
func (s *Steward) holdGaps(h hold, rest jobs.Resources) (count int) {
	h.Size = rest
	gaps := s.calendar.Gaps(h.Hold)
	for i, gap := range gaps {
		gap.ID = h.key.gapID(i)
		_ = s.calendar.Hold(s.now, gap) // it is free
	}
	return len(gaps)
}
