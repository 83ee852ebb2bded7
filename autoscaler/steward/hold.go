package steward

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/spillway/spillway/autoscaler/lease"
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
}

// A holdKey tells apart the holds of one occupant or lease, by host or by a number.
type holdKey struct {
	of, host string
	which    float64
}

func (k holdKey) id() string { return fmt.Sprint(k) }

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
	delete(s.held, key)
}

func (s *Steward) hold(h hold) {
	was, known := s.held[h.key]
	if h.ID = was.ID; known && h.roams {
		h.Host = was.Host
	}
	if known && was.Hold == h.Hold && (was.fits || was.tried == s.estate.at) {
		return
	}
	h.ID, h.tried = h.key.id(), s.estate.at
	if h.fits = s.calendar.Hold(s.now, h.Hold) == nil; !h.fits {
		h.Host, h.fits = s.holdPart(h)
	}
	s.held[h.key] = h
}

// holdPart holds as much as there is room for, where there is most, and reports whether that is all.
func (s *Steward) holdPart(h hold) (host string, whole bool) {
	s.calendar.Unhold(s.now, h.ID)
	part := h.Hold
	if part.Size = least(h.Size, s.calendar.Spare(part)); !h.roams && part.Size != h.Size && s.calendar.Hold(s.now, part) == nil {
		return h.Host, false // waiting leases have made way for all that the host has
	}
	free := slices.DeleteFunc(s.calendar.Free(h.From, h.Until), func(host lease.Host) bool { return !h.roams && host.Name != h.Host })
	if len(free) == 0 {
		return h.Host, false
	}
	roomiest := slices.MaxFunc(free, func(a, b lease.Host) int {
		return cmp.Or(cmp.Compare(lease.Fits(a.Capacity, h.Size), lease.Fits(b.Capacity, h.Size)), cmp.Compare(a.Capacity.CPUs, b.Capacity.CPUs))
	})
	part.Host, part.Size = roomiest.Name, least(h.Size, roomiest.Capacity)
	return part.Host, s.calendar.Hold(s.now, part) == nil && part.Size == h.Size
}
