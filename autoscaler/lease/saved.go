package lease

import (
	"fmt"
	"slices"
)

// Saved is all that a Scheduler knows but its options. Its numbers are finite, so it can be JSON.
type Saved struct {
	Now      float64
	Hosts    []Host
	Quota    *Quota `json:",omitempty"`
	Holds    []Hold
	Leases   []SavedLease // in order of admission
	Steps    []Step       // due, and not yet returned
	Breaches []Breach     // likewise
}

// A SavedLease is a Lease with what else it takes to go on with it.
type SavedLease struct {
	Lease
	Ready    float64 // the earliest start
	Turn     float64 // its place in the queue
	Begun    bool    // its first span holds its nodes
	Resumes  bool    // its first span opens with Resume
	Stranded bool
}

// finite is for a time that ticks reads back.
func finite(seconds float64) float64 { return float64(ticks(seconds)) / float64(second) }

// Save returns a copy of the calendar.
func (s *Scheduler) Save() Saved {
	saved := Saved{
		Now: s.now.seconds(), Hosts: s.Hosts(), Holds: s.Holds(),
		Steps: slices.Clone(s.pending), Breaches: slices.Clone(s.breaches),
	}
	if s.quota != nil {
		saved.Quota = new(quotaOf(s.quota.Capacity))
	}
	for i, h := range saved.Holds {
		saved.Holds[i].From, saved.Holds[i].Until = finite(h.From), finite(h.Until)
	}
	for i, b := range saved.Breaches {
		saved.Breaches[i].Finish = finite(b.Finish)
	}
	for _, b := range s.inOrder() {
		l := SavedLease{b.lease(), b.ready.seconds(), finite(b.promise.seconds()), b.phase != ahead, b.resumes, slices.Contains(s.stranded, b)}
		l.Promise = finite(l.Promise)
		saved.Leases = append(saved.Leases, l)
	}
	return saved
}

// Restore returns the calendar as it was saved. The next call that tells the time places anew the
// leases whose start has been missed since.
func Restore(saved Saved, options Options) (*Scheduler, error) {
	s := New(saved.Hosts, options)
	s.now, s.pending, s.freed = ticks(saved.Now), slices.Clone(saved.Steps), true
	s.setQuota(saved.Quota)
	for _, b := range saved.Breaches {
		b.Finish = ticks(b.Finish).seconds()
		s.breaches = append(s.breaches, b)
	}
	for _, h := range saved.Holds {
		if err := h.check(); err != nil {
			return nil, fmt.Errorf("hold %q: %w", h.ID, err)
		}
		h.Until = ticks(h.Until).seconds()
		s.holds[h.ID] = h
		s.markHold(h, 1)
	}
	for _, l := range saved.Leases {
		if err := s.restore(&l); err != nil {
			return nil, fmt.Errorf("lease %q: %w", l.ID, err)
		}
	}
	return s, nil
}

func (s *Scheduler) restore(l *SavedLease) error {
	r := l.Request
	if l.Begun {
		r.Duration = max(r.Duration, 1) // it may have been cut short before it ran
	}
	switch err := r.check(); {
	case err != nil:
		return err
	case s.bookings[l.ID] != nil:
		return ErrExists
	case l.Begun && len(l.Spans) == 0:
		return invalid("it has begun, and has no span")
	}
	b := newBooking(l.Request, s.serial, s.now)
	b.terms = terms{owed: ticks(l.Duration) - ticks(l.Ran), ready: ticks(l.Ready), promise: ticks(l.Turn)}
	b.resumes = l.Resumes
	if l.State == Running && l.Begun {
		b.phase = open
	} else if l.Begun {
		b.phase = closing
	}
	for _, span := range l.Spans {
		t := stint{from: ticks(span.From), start: ticks(span.Start), end: ticks(span.End), until: ticks(span.Until)}
		for _, sh := range span.Hosts {
			t.shares = append(t.shares, share{s.host(sh.Host), sh.Nodes})
		}
		s.push(b, t)
	}
	if l.Stranded {
		s.stranded = append(s.stranded, b)
	} else if len(b.plan) == 0 {
		s.backlog = append(s.backlog, b)
	}
	s.file(b)
	s.bookings[l.ID] = b
	s.serial++
	return nil
}
