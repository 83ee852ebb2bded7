package lease

import (
	"cmp"
	"maps"
	"slices"

	"github.com/spillway/spillway/jobs"
)

// A Hold is room that the caller has booked on one host, and that is never moved. It is kept until
// it is removed, even when its time has passed. Until may be +Inf.
type Hold struct {
	ID          string // apart from the ids of leases
	Host        string
	Size        jobs.Resources
	From, Until float64
}

func (h *Hold) check() error {
	if !validSize(h.Size) || !(h.From <= h.Until) {
		return invalid("a hold needs at least one CPU, and cannot end before it begins")
	}
	return nil
}

func (h *Hold) amount() jobs.Resources {
	if h.Host == OnQuota {
		return Quota{h.Size, 1}.amount()
	}
	return h.Size
}

// Hold adds a hold, or moves the one with its id, as a transaction. Waiting leases make way for it if
// none is then late. The error is a *Refusal, which has no advice, or ErrInvalid.
func (s *Scheduler) Hold(now float64, h Hold) error {
	if err := h.check(); err != nil {
		return err
	}
	s.catchUp(now)
	old, moved := s.holds[h.ID]
	if moved {
		s.markHold(old, -1)
	}
	// A hold that only shrinks is always welcome, even on a host that is overfull.
	shrinks := moved && old.Host == h.Host && old.Size.Covers(h.Size) && old.From <= max(h.From, now) && h.Until <= old.Until
	if shrinks || s.holdFits(h) {
		s.markHold(h, 1)
	} else if !s.makeWay(h) {
		if moved {
			s.markHold(old, 1)
		}
		refusal := refuse()
		refusal.TooLarge = !s.host(h.Host).Capacity.Covers(h.amount())
		return refusal
	}
	s.holds[h.ID] = h
	s.freed = s.freed || moved && old != h
	return nil
}

func (s *Scheduler) holdFits(h Hold) bool {
	from, until := max(ticks(h.From), s.now), ticks(h.Until)
	return until <= from || s.host(h.Host).lasts(from, until, h.amount()) == until
}

// makeWay books a hold in the place of waiting leases, or changes nothing.
func (s *Scheduler) makeWay(h Hold) bool {
	t := s.begin()
	t.includeWaiting(ticks(h.From), ticks(h.Until))
	if s.holdFits(h) {
		s.markHold(h, 1)
		if t.sort(t.inQueue); t.pass() < 0 || t.search() {
			t.commit()
			return true
		}
		s.markHold(h, -1)
	}
	t.undo()
	return false
}

// Spare returns what would be free on a hold's host throughout its time, if the waiting leases were out of the way.
func (s *Scheduler) Spare(h Hold) jobs.Resources {
	t := s.begin()
	t.includeWaiting(ticks(h.From), ticks(h.Until))
	defer t.undo()
	return s.host(h.Host).free(max(ticks(h.From), s.now), ticks(h.Until))
}

// Gaps cuts a hold down to what is free of it at each moment, with nothing moved.
func (s *Scheduler) Gaps(h Hold) (gaps []Hold) {
	host, from, until := s.host(h.Host), max(ticks(h.From), s.now), ticks(h.Until)
	for c := host.seek(from); from < until; {
		free, end := host.Capacity.Minus(host.used.get(c).value), until
		if c = host.used.next(c); host.used.has(c) {
			end = min(end, host.used.get(c).at)
		}
		size := jobs.Resources{CPUs: min(h.Size.CPUs, free.CPUs), GPUs: min(h.Size.GPUs, free.GPUs), Memory: min(h.Size.Memory, free.Memory)}
		if last := len(gaps) - 1; last >= 0 && gaps[last].Size == size && gaps[last].Until == from.seconds() {
			gaps[last].Until = end.seconds()
		} else if validSize(size) {
			gaps = append(gaps, Hold{Host: h.Host, Size: size, From: from.seconds(), Until: end.seconds()})
		}
		from = end
	}
	return gaps
}

// Unhold removes a hold, if there is one. Leases move into its room at the next Advance, so that the
// caller can first put other holds there.
func (s *Scheduler) Unhold(now float64, id string) {
	s.catchUp(now)
	if h, ok := s.holds[id]; ok {
		s.markHold(h, -1)
		delete(s.holds, id)
		s.freed = true
	}
}

func (s *Scheduler) markHold(h Hold, sign int) {
	s.host(h.Host).add(s.now, ticks(h.From), ticks(h.Until), times(h.amount(), sign))
}

// Holds returns the holds in order of id.
func (s *Scheduler) Holds() []Hold {
	return slices.SortedFunc(maps.Values(s.holds), func(a, b Hold) int { return cmp.Compare(a.ID, b.ID) })
}
