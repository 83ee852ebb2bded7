package lease

import (
	"slices"
	"sort"
)

// Admit accepts a request and returns the lease. Otherwise it changes nothing, and the error is a
// *Refusal, ErrInvalid or ErrExists.
func (s *Scheduler) Admit(now float64, r Request) (Lease, error) {
	defer s.setAside(now, r)()
	ok, err := s.TryAdmit(now, r)
	if err != nil {
		return Lease{}, err
	}
	if !ok {
		return Lease{}, s.advise(r)
	}
	return s.bookings[r.ID].lease(), nil
}

// TryAdmit is Admit without the advice of a refusal, which costs far more than the refusal.
func (s *Scheduler) TryAdmit(now float64, r Request) (bool, error) {
	defer s.setAside(now, r)()
	b, err := s.newcomer(now, r)
	if err != nil || r.Kind == BestEffort && s.tooLarge(&r) {
		return false, err
	}
	switch {
	case r.Kind != BestEffort:
		if !s.settle(b) {
			return false, nil
		}
	case len(s.backlog) > 0 || s.standingBy > s.options.Reach:
		s.backlog = append(s.backlog, b)
	case !s.placeLast(b):
		return false, nil
	}
	s.bookings[r.ID] = b
	s.serial++
	return true, nil
}

// Quote returns what Admit would, and books nothing. For a best-effort lease that would join the
// backlog, it gives the first place that is free.
func (s *Scheduler) Quote(now float64, r Request) (Lease, error) {
	defer s.setAside(now, r)()
	b, err := s.newcomer(now, r)
	if err != nil {
		return Lease{}, err
	}
	if r.Kind == BestEffort {
		if s.place(b, s.barrier(b)) {
			defer s.cut(b, 0)
			return b.lease(), nil
		}
	} else if t := s.arrange(b); t != nil {
		defer t.undo()
		return b.lease(), nil
	}
	return Lease{}, s.advise(r)
}

// setAside lifts the lease that a request reopens while that is tried, so that no other gets its quota.
func (s *Scheduler) setAside(now float64, r Request) (putBack func()) {
	if !r.Reopens {
		return func() {}
	}
	b, err := s.lookUp(now, r.ID)
	if err != nil || b.state() != Ending {
		return func() {}
	}
	last := b.plan[0]
	s.drop(b)
	return func() {
		if s.bookings[r.ID] == nil {
			s.bookings[r.ID], b.phase = b, closing
			s.push(b, last)
			s.file(b)
		}
	}
}

func (s *Scheduler) newcomer(now float64, r Request) (*booking, error) {
	if err := r.check(); err != nil {
		return nil, err
	}
	if s.catchUp(now); s.bookings[r.ID] != nil {
		return nil, ErrExists
	}
	return newBooking(r, s.serial, s.now), nil
}

func (s *Scheduler) tooLarge(r *Request) bool {
	g := s.gang(r)
	return g.spare() < 0 || s.quota != nil && !s.quota.Capacity.Covers(r.quota())
}

// advise finds terms on which a refused request is accepted. It names only what it has tried.
func (s *Scheduler) advise(r Request) *Refusal {
	refusal := refuse()
	if refusal.TooLarge = s.tooLarge(&r); refusal.TooLarge {
		return refusal
	}
	asked := newBooking(r, s.serial, s.now)
	byDeadline := r
	byDeadline.Kind = ByDeadline
	b := newBooking(byDeadline, s.serial, s.now)
	deadline := s.earliestDeadline(b)
	if refusal.Deadline = deadline.seconds(); asked.punctual() {
		refusal.Start = s.earliestStart(asked, deadline).seconds()
	}
	return refusal
}

// earliestDeadline bisects to the second. A trial may end sooner than it had to, which shortens
// the search, but that time too is tried before it is believed.
func (s *Scheduler) earliestDeadline(b *booking) tick {
	defer func(was terms) { b.terms = was }(b.terms)
	try := func(deadline tick) (tick, bool) {
		b.promise, b.due = deadline, deadline
		return s.could(b)
	}
	low := max(s.now, b.ready) + b.left() - 1
	finish, ok := try(forever - 1)
	if !ok {
		return forever
	}
	best := forever
	for slack := tick(0); best == forever && slack < forever/4; slack = 2*slack + second {
		if _, ok := try(finish + slack); ok {
			best = finish + slack
		}
	}
	for best < forever && best-low > second {
		middle := low + (best-low)/2
		finish, ok := try(middle)
		if !ok {
			low = middle
			continue
		}
		if _, ok := try(finish); ok {
			middle = finish
		}
		best = middle
	}
	return best
}

// earliestStart returns when a punctual lease could start: just in time for a deadline that could be
// met, or else when it fits with nothing moved.
func (s *Scheduler) earliestStart(b *booking, deadline tick) tick {
	start := forever
	if b.due = forever; s.place(b, s.now) {
		start = b.plan[0].start
		s.cut(b, 0)
	}
	if deadline < forever && deadline-b.owed < start {
		b.terms = terms{b.owed, deadline - b.owed, deadline, deadline}
		if _, ok := s.could(b); ok {
			return b.ready
		}
	}
	return start
}

// most returns the most whole seconds, up to a limit, with which a lease could be placed once change
// has put them in its terms. It leaves the terms changed.
func (s *Scheduler) most(b *booking, limit tick, change func(tick)) tick {
	return second * tick(sort.Search(int(limit/second), func(seconds int) bool {
		change(tick(seconds+1) * second)
		_, ok := s.could(b)
		return !ok
	}))
}

// Extend adds running time to a lease, as a transaction. A ByDeadline lease takes the new deadline
// unless that is zero; otherwise the promise moves by the time added. The error is a *Refusal,
// ErrInvalid, ErrUnknown or, for a lease that is ending or stranded, ErrState.
func (s *Scheduler) Extend(now float64, id string, more, deadline float64) (Lease, error) {
	b, err := s.lookUp(now, id)
	switch {
	case err != nil:
		return Lease{}, err
	case !inRange(0, more, b.request.Duration+more) || !inRange(-MaxSeconds, deadline):
		return Lease{}, invalid("a time is out of range")
	case b.state() == Ending || slices.Contains(s.stranded, b):
		return Lease{}, ErrState
	}
	b.due = b.limit(s.now)
	was := b.terms
	extend := func(by tick) {
		b.terms = terms{was.owed + by, was.ready, min(was.promise+by, forever), min(was.due+by, forever)}
		if deadline != 0 && b.request.Kind == ByDeadline {
			b.promise, b.due = ticks(deadline), ticks(deadline)
		}
	}
	if extend(ticks(more)); len(b.plan) == 0 || s.settle(b) {
		b.request.Duration = (ticks(b.request.Duration) + ticks(more)).seconds()
		if b.request.Kind == ByDeadline {
			b.request.Deadline = b.promise.seconds()
		}
		return b.lease(), nil
	}
	refusal := refuse()
	if b.request.Kind == ByDeadline {
		refusal.Deadline = s.earliestDeadline(b).seconds()
	}
	refusal.Longest = s.most(b, ticks(more), extend).seconds()
	b.terms = was
	return Lease{}, refusal
}

func (s *Scheduler) lookUp(now float64, id string) (*booking, error) {
	s.catchUp(now)
	if b := s.bookings[id]; b != nil {
		return b, nil
	}
	return nil, ErrUnknown
}

// Release ends a lease, and gives its time to others. Nodes that are up keep their room while they
// are torn down. No step follows: the caller stops them. The error is ErrUnknown.
func (s *Scheduler) Release(now float64, id string) error {
	b, err := s.lookUp(now, id)
	if err != nil {
		return err
	}
	if b.phase == ahead && (!b.hasNodes() || b.keep == 0) {
		s.drop(b)
	} else {
		t := stint{from: s.now, start: s.now, end: s.now, until: s.now} // a suspended lease has only its quota
		if b.phase != ahead {
			t = b.plan[0]
		}
		if b.phase == open {
			t.start, t.end, t.until = min(t.start, s.now), s.now, min(t.until, s.now+b.teardown)
		}
		s.replace(b, t)
		b.request.Duration = (ticks(b.request.Duration) - b.owed + t.end - t.start).seconds()
		b.owed, b.phase = t.end-t.start, closing
		s.file(b)
		s.unqueue(b)
	}
	s.pullForward()
	return nil
}

// Forget removes a lease at once, for when its nodes are known to be gone. The error is ErrUnknown.
func (s *Scheduler) Forget(now float64, id string) error {
	b, err := s.lookUp(now, id)
	if err == nil {
		s.drop(b)
		s.pullForward()
	}
	return err
}

func (s *Scheduler) drop(b *booking) {
	s.cut(b, 0)
	b.phase = ahead
	s.file(b)
	s.unqueue(b)
	delete(s.bookings, b.request.ID)
}

// unqueue cancels whatever a lease still waits for.
func (s *Scheduler) unqueue(b *booking) {
	s.stranded = slices.DeleteFunc(s.stranded, func(other *booking) bool { return other == b })
	s.pending = slices.DeleteFunc(s.pending, func(step Step) bool { return step.ID == b.request.ID })
}
