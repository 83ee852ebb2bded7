package lease

// maxStints limits how often one plan suspends a lease.
const maxStints = 8

// place completes a plan as early as it can from a time on. It plans a suspension only if the lease
// would otherwise be late. If it is late even so, it adds nothing and reports false.
func (s *Scheduler) place(b *booking, from tick) bool {
	switch from = max(from, s.opening(b)); {
	case b.left() <= 0:
		return b.finish() <= b.due
	case s.quota != nil:
		return s.placeInQuota(b, from)
	}
	return s.placeOnHosts(b, from)
}

func (s *Scheduler) placeOnHosts(b *booking, from tick) bool {
	g, lead, left, kept := s.gang(&b.request), b.lead(), b.left(), len(b.plan)
	at, shares := s.find(&g, window{from, b.due - left - lead, lead + left + b.teardown})
	if shares != nil {
		s.push(b, stint{at, at + lead, at + lead + left, at + lead + left + b.teardown, shares})
		return true
	}
	if s.mayPreempt(b) && s.placePieces(b, &g, from) {
		return true
	}
	s.cut(b, kept)
	return false
}

func (s *Scheduler) mayPreempt(b *booking) bool { return b.splits() && s.options.Policy == Thorough }

// opening returns the earliest time at which a further stint could begin.
func (s *Scheduler) opening(b *booking) tick {
	if n := len(b.plan); n > 0 {
		return max(s.now, b.plan[n-1].until)
	}
	return max(s.now, b.ready-b.lead())
}

// placePieces uses each gap that is worth a suspension. It leaves them booked even if it fails.
func (s *Scheduler) placePieces(b *booking, g *gang, from tick) bool {
	for len(b.plan) < maxStints {
		left, lead := b.left(), b.lead()
		whole := lead + left + b.teardown
		length := min(whole, lead+max(b.shortest(), left/tick(4*maxStints))+b.suspend)
		if len(b.plan) == maxStints-1 {
			length = whole
		}
		at, shares := s.find(g, window{from, b.due - left - lead, length})
		if shares == nil {
			return false
		}
		shares, until := s.longest(g, shares, at, at+whole)
		t := stint{from: at, start: at + lead, shares: shares}
		b.endBy(&t, left, until)
		if t.end <= t.start {
			return false
		}
		if s.push(b, t); t.end-t.start == left {
			return true
		}
		from = t.until
	}
	return false
}

// endBy gives a stint as much of left as lets its nodes be gone by a time.
func (b *booking) endBy(t *stint, left, until tick) {
	if t.start+left+b.teardown <= until {
		t.end, t.until = t.start+left, t.start+left+b.teardown
		return
	}
	t.end = min(until-b.suspend, t.start+left-b.shortest())
	t.until = t.end + b.suspend
}

// soonestStop returns a running lease's stint as it would be if it were suspended at once, and
// whether that frees anything.
func (s *Scheduler) soonestStop(b *booking) (stint, bool) {
	t := b.plan[0]
	if t.end = s.now; t.end <= t.start {
		t.end = t.start + b.shortest()
	}
	t.until = t.end + b.suspend
	return t, t.end < b.plan[0].end && t.until < b.plan[0].until
}

// prolong lets a running lease, whose plan is its present stint alone, go on for as long as it is
// owed and its hosts have room. It reports false if it would need a suspension that it cannot have.
func (s *Scheduler) prolong(b *booking) bool {
	t := b.plan[0]
	whole := t.start + b.owed + b.teardown
	until := s.stays(&t, b.request.Size, whole)
	if until = s.quotaLasts(t.until+b.keep, until+b.keep, b.request.quota()) - b.keep; until < whole && !s.mayPreempt(b) {
		return false
	}
	sound := b.endsSoundly()
	if b.endBy(&t, b.owed, until); t.end > b.plan[0].end || !sound && t.end >= s.now && t.end > t.start {
		s.replace(b, t)
		return true
	}
	return sound
}

// endsSoundly is false for a running lease that has been extended, and has kept room for being torn
// down where it would now be suspended.
func (b *booking) endsSoundly() bool {
	return b.left() == 0 || b.plan[0].until-b.plan[0].end == b.suspend
}
