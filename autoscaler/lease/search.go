package lease

import (
	"math"
	"math/rand/v2"
	"slices"
)

// arrange finds a place for the rest of a lease, moving others if need be but making none late.
// The caller commits or undoes the trial. If there is no place it returns nil, with nothing changed.
func (s *Scheduler) arrange(b *booking) *trial {
	t := s.begin()
	t.include(b)
	from := s.opening(b)
	soonest := max(from+b.lead(), b.ready) + b.left()
	fits := t.put(0, s.barrier(b))
	movesNone := s.options.Policy == FirstCome || s.options.Reach == 0
	if fits && (b.finish() <= soonest || movesNone) {
		return t
	}
	if movesNone {
		t.undo()
		return nil
	}
	near := s.neighbours(b, from, b.due)
	if fits && !slices.ContainsFunc(near, func(other *booking) bool { return other.promise >= b.promise }) {
		return t
	}
	asItIs := slices.Clone(b.plan)
	t.lift(t.moves)
	t.includeAll(near)
	possible := fits || t.fitsAlone(b)
	if t.sort(t.inQueue); possible && t.pass() < 0 {
		return t
	}
	if fits {
		t.undo()
		s.replace(b, asItIs...)
		return t
	}
	if s.options.Policy == Thorough {
		if possible && t.search() || t.includeRunning(from) && t.fitsAlone(b) && t.searchSuspending() {
			t.tighten()
			return t
		}
	}
	t.undo()
	return nil
}

// barrier returns the time before which a newcomer would pass someone, where that is forbidden.
func (s *Scheduler) barrier(b *booking) tick {
	barrier := s.now
	if s.options.Backfill == NoBackfill && !b.punctual() {
		w := &s.waiting
		for c := w.back(w.floor(forever, 0), s.steps()); w.has(c); c = w.next(c) {
			if other := w.get(c).value; other != b {
				barrier = max(barrier, other.queuedUntil())
			}
		}
	}
	return barrier
}

// includeWaiting adds the leases that neighbours returns.
func (t *trial) includeWaiting(from, until tick) { t.includeAll(t.neighbours(nil, from, until)) }

func (t *trial) includeAll(leases []*booking) {
	for _, b := range leases {
		b.due = b.limit(t.now)
		t.include(b)
	}
}

// neighbours returns the waiting leases but one. Of a long queue it takes only those planned
// around the two ends of a stretch.
func (s *Scheduler) neighbours(except *booking, from, until tick) []*booking {
	w, room := &s.waiting, s.options.Reach
	s.near = s.near[:0]
	take := func(c cursor, n int) cursor {
		for ; w.has(c) && n > 0; c, n, room = w.next(c), n-1, room-1 {
			if b := w.get(c).value; b != except {
				s.near = append(s.near, b)
			}
		}
		return c
	}
	end := w.floor(forever, 0)
	lastFew := w.back(end, room-1)
	c := take(earlier(lastFew, w.back(w.floor(from, math.MinInt), room/4)), room/2)
	near := earlier(w.back(end, room-1), w.back(w.floor(until, math.MinInt), room*3/4))
	if earlier(c, near) == c {
		c = near
	}
	take(c, room)
	return s.near
}

func earlier(a, b cursor) cursor {
	if a.page < b.page || a.page == b.page && a.index < b.index {
		return a
	}
	return b
}

// includeRunning lets the running leases that can spare the time be suspended, those that end last
// first. It reports whether there are any.
func (t *trial) includeRunning(from tick) bool {
	a, found := &t.active, 0
	c := a.floor(forever, 0)
	for seen := 0; a.has(c) && seen < t.steps() && found < t.options.Reach; c, seen = a.previous(c), seen+1 {
		b := a.get(c).value
		if b.phase != open || !b.splits() || b.plan[0].until <= from {
			continue
		}
		i := t.index(b)
		if i < 0 {
			b.due = b.limit(t.now)
		}
		stop, frees := t.soonestStop(b)
		if !frees || b.plan[0].start+b.owed+b.suspend+b.resume > b.due {
			continue
		}
		if i < 0 {
			i = len(t.moves)
			t.include(b)
		}
		t.moves[i].base = stop
		t.lift(t.moves[i : i+1])
		t.hopeless = false
		found++
	}
	return found > 0
}

func (t *trial) index(b *booking) int {
	return slices.IndexFunc(t.moves, func(m move) bool { return m.booking == b })
}

// fitsAlone reports whether a lease would be on time if it went before all the others.
func (t *trial) fitsAlone(b *booking) bool {
	i := t.index(b)
	t.moves[i].last = false
	defer t.lift(t.moves[i : i+1])
	return t.put(i, t.now)
}

// search tries least laxity first, and then other orders.
func (t *trial) search() bool {
	if t.sort(byLaxity); t.mend(false) {
		return true
	}
	if t.sort(t.inQueue); t.mend(true) {
		return true
	}
	return t.shuffle()
}

// searchSuspending starts with the order that suspends least.
func (t *trial) searchSuspending() bool {
	t.sort(func(m *move) tick {
		if m.loose {
			return m.promise - forever/2
		}
		return m.promise
	})
	return t.mend(false) || t.search()
}

// shuffle tries orders at random, the more the fewer the moves, since only among a few is it likely
// to hit on one.
func (t *trial) shuffle() bool {
	random := rand.NewPCG(1, 1)
	for range t.options.Reach / (1 + len(t.moves)*len(t.moves)/8) {
		if t.hopeless {
			break
		}
		t.sort(func(*move) tick { return tick(random.Uint64() >> 32) })
		for i := range t.moves {
			t.moves[i].last = random.Uint64()%4 == 0
		}
		if t.mend(true) {
			return true
		}
	}
	return false
}

// mend tries an order several times, each time putting first the lease that was late. With last,
// that lease takes the time in which it would have no laxity left, and others run around it.
func (t *trial) mend(last bool) bool {
	for round := 0; round < t.rounds() && !t.hopeless; round++ {
		late := t.pass()
		if late < 0 {
			return true
		}
		if t.hopeless = t.overdrawn(t.moves[late].due); late == 0 {
			break
		}
		t.moves[late].last = last && !t.moves[late].last
		t.promote(late, 0)
	}
	return false
}

// overdrawn reports whether the moves, all lifted, need more CPU time before some moment than is
// free. No order can mend that.
func (t *trial) overdrawn(by tick) bool {
	var balance float64
	for i := range t.moves {
		m := &t.moves[i]
		if need := m.left() - max(m.due-by, 0); need > 0 {
			balance -= float64(need) * float64(m.request.Nodes) * float64(m.request.Size.CPUs)
		}
		if m.loose {
			// If it goes on running, it does so in the room kept for stopping it.
			balance += float64(m.base.until-m.base.end) * float64(m.request.Nodes) * float64(m.request.Size.CPUs)
		}
	}
	for i := 0; i < len(t.hosts) && balance < 0; i++ {
		balance += t.hosts[i].idle(t.now, by)
	}
	return balance < -1
}
