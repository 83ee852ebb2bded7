package lease

import "slices"

// pullForward gives time that has come free to the leases at the head of the calendar.
func (s *Scheduler) pullForward() {
	s.freed = false
	s.rescue()
	t := s.begin()
	t.includeWaiting(s.now, s.now)
	if t.sort(t.inQueue); t.pass() >= 0 {
		t.undo()
		t.tighten()
	}
	moved := slices.ContainsFunc(t.moves, func(m move) bool { return m.finish() < m.old[len(m.old)-1].end })
	s.outOfReach = len(t.moves) >= s.options.Reach && (moved || s.outOfReach)
	t.commit()
	s.changed = true
}

// tighten moves each lease of a complete arrangement forward if it can, delaying no other.
func (t *trial) tighten() {
	t.sort(func(m *move) tick {
		if len(m.plan) == 0 {
			return forever
		}
		return m.plan[0].from
	})
	var was []stint
	barrier := t.now
	for i := range t.moves {
		m := &t.moves[i]
		finish := m.finish()
		was = append(was[:0], m.plan...)
		if t.lift(t.moves[i : i+1]); !t.put(i, barrier) || m.finish() > finish {
			t.replace(m.booking, was...)
		}
		if t.options.Backfill == NoBackfill {
			barrier = max(barrier, m.queuedUntil())
		}
	}
}

// backfill starts whatever can start now without delaying the head of the queue. Others may have to
// wait longer, but none past its promise.
func (s *Scheduler) backfill() {
	s.changed = false
	if s.options.Backfill != Aggressive || !s.mightBackfill() {
		return
	}
	t := s.begin()
	t.includeWaiting(s.now, s.now)
	t.sort(t.inQueue)
	placed, blocked := 0, false
	for i := range t.moves {
		m := &t.moves[i]
		protected := !blocked || m.punctual() || m.phase != ahead
		if !protected && !s.fitsNow(m.booking, m.lead()+m.left()+m.teardown) {
			continue
		}
		if !t.put(i, s.now) {
			t.undo()
			return
		}
		blocked = blocked || !m.punctual() && m.queuedUntil() > s.now
		t.promote(i, placed)
		placed++
	}
	for i := placed; i < len(t.moves); i++ {
		if !t.put(i, s.now) {
			t.undo()
			return
		}
	}
	t.commit()
}

// mightBackfill reports whether some lease that is planned for later has room at this moment.
func (s *Scheduler) mightBackfill() bool {
	w := &s.waiting
	for c, n := (cursor{}), 0; w.has(c) && n < s.options.Reach; c, n = w.next(c), n+1 {
		if b := w.get(c).value; b.phase == ahead && b.waitingAt > s.now && s.fitsNow(b, 1) {
			return true
		}
	}
	return false
}

func (s *Scheduler) fitsNow(b *booking, length tick) bool {
	if b.ready > s.now+b.boot || !b.hasNodes() && s.quotaLasts(s.now, s.now+length, b.request.quota()) < s.now+length {
		return false
	}
	g := s.gang(&b.request)
	return s.pick(&g, s.now, s.now+length) != nil
}

// callUp gives places to best-effort leases from the backlog, while few enough have one.
func (s *Scheduler) callUp() {
	for len(s.backlog) > 0 && s.standingBy <= s.options.Reach {
		b := s.backlog[0]
		s.backlog = s.backlog[1:]
		if s.bookings[b.request.ID] == b && !s.placeLast(b) {
			s.strand(b)
		}
	}
}

// placeLast gives a lease the first place that moves no other, however late that is.
func (s *Scheduler) placeLast(b *booking) bool {
	b.due = forever
	if !s.place(b, s.barrier(b)) {
		return false
	}
	if b.promise == forever {
		b.promise = b.finish() + ticks(s.options.Patience)
	}
	s.file(b)
	s.changed = true
	return true
}

func (s *Scheduler) strand(b *booking) {
	s.stranded = append(s.stranded, b)
	s.breach(b, Stranded)
}

// rescue places the stranded leases for which there is room again.
func (s *Scheduler) rescue() {
	s.stranded = slices.DeleteFunc(s.stranded, func(b *booking) bool { return s.settleOnTime(b) || s.settleLate(b) })
}

func (s *Scheduler) settleOnTime(b *booking) bool {
	b.due = b.promise
	return b.request.Kind != BestEffort && s.settle(b)
}

func (s *Scheduler) settleLate(b *booking) bool {
	placed := s.placeLast(b)
	if placed && b.late() {
		s.breach(b, Late)
	}
	return placed
}
