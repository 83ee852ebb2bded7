package lease

import "slices"

// missedAfter is how overdue a start may be and still go ahead as planned. After a longer silence,
// such as a restart, the lease is placed anew so that it loses no time.
const missedAfter = 60 * second

// Advance returns the steps that have come due, in the order in which to take them, and any
// breaches that no other call has returned. Call it at NextWake, which any change may move.
func (s *Scheduler) Advance(now float64) ([]Step, []Breach) {
	s.catchUp(now)
	s.runUntil(s.now, s.now-1)
	for again := true; again; again = s.changed || s.freed {
		if s.freed {
			s.pullForward()
		}
		if s.callUp(); s.changed {
			s.backfill()
		}
		s.runUntil(s.now, s.now)
		s.callUp()
	}
	steps := s.pending
	s.pending = nil
	return steps, s.takeBreaches()
}

// NextWake returns when Advance next has something to do, which may be at once, or +Inf.
func (s *Scheduler) NextWake() float64 {
	if s.freed || s.changed || len(s.pending) > 0 || len(s.breaches) > 0 {
		return s.now.seconds()
	}
	return min(s.waiting.first(), s.active.first()).seconds()
}

// catchUp moves the clock, which never goes back. What is due at this very moment can still change.
func (s *Scheduler) catchUp(seconds float64) {
	now := ticks(seconds)
	if now <= s.now {
		return
	}
	s.now = now
	var missed []*booking
	for s.waiting.first() < now-missedAfter {
		b := s.waiting.get(cursor{}).value
		s.cut(b, b.begun())
		s.file(b)
		missed = append(missed, b)
	}
	s.runUntil(now-1, now-1)
	s.rebook(missed)
}

// runUntil closes stints up to one time and opens them up to another. Closing goes first.
func (s *Scheduler) runUntil(closeBy, openBy tick) {
	for {
		switch closes, opens := s.active.first(), s.waiting.first(); {
		case closes <= closeBy && closes <= opens:
			s.closeStint(s.active.get(cursor{}).value)
		case opens <= openBy:
			s.openStint(s.waiting.get(cursor{}).value)
		default:
			return
		}
	}
}

func (s *Scheduler) openStint(b *booking) {
	action := Start
	if b.resumes {
		action = Resume
	}
	b.phase = open
	s.pending = append(s.pending, Step{b.request.ID, action, b.plan[0].span()})
	s.file(b)
	// The leases beyond the reach of earlier changes may have been left behind a gap.
	s.freed = s.freed || s.outOfReach
}

func (s *Scheduler) closeStint(b *booking) {
	t := &b.plan[0]
	if b.phase == open {
		b.phase = closing
		action := Suspend
		if b.state() == Ending {
			action = End
		}
		s.pending = append(s.pending, Step{b.request.ID, action, t.span()})
		s.file(b)
		return
	}
	b.owed -= t.end - t.start
	rest := slices.Clone(b.plan[1:])
	s.cut(b, 0)
	b.phase, b.resumes = ahead, true
	s.push(b, rest...) // which now has the quota from the start
	if s.file(b); b.owed <= 0 {
		delete(s.bookings, b.request.ID)
	}
	s.changed = true
}

func (s *Scheduler) breach(b *booking, cause Cause) {
	s.breaches = append(s.breaches, Breach{b.request.ID, cause, b.finish().seconds()})
}

func (s *Scheduler) takeBreaches() []Breach {
	breaches := s.breaches
	s.breaches = nil
	return breaches
}
