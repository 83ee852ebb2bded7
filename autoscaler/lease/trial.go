package lease

import (
	"cmp"
	"slices"
)

// A trial is a rearrangement that can still be taken back.
type trial struct {
	*Scheduler
	moves    []move
	saved    []stint // holds the moves' old plans
	hopeless bool    // no order of the moves can work
}

// A move is a lease that a trial may place anew.
type move struct {
	*booking
	old  []stint
	base stint // if it has begun: as much of its present stint as it keeps in any case
	// loose says that it runs, and that the end of its present stint is open.
	loose bool
	// last says that it is to end just when it is due, which leaves earlier room to others.
	last bool
	rank tick // in the order being tried
}

// begin starts a trial. There is one at a time, so that its memory serves again.
func (s *Scheduler) begin() *trial {
	s.trial = trial{Scheduler: s, moves: s.trial.moves[:0], saved: s.trial.saved[:0]}
	return &s.trial
}

// include adds a lease, and takes what has not begun of it off the calendar.
func (t *trial) include(b *booking) *move {
	n := len(t.saved)
	t.saved = append(t.saved, b.plan...)
	m := move{booking: b, old: t.saved[n:]}
	if b.phase != ahead {
		m.base, m.loose = b.plan[0], b.phase == open
	}
	t.moves = append(t.moves, m)
	t.cut(b, b.begun())
	return &t.moves[len(t.moves)-1]
}

// lift takes back whatever was placed of some moves.
func (t *trial) lift(moves []move) {
	for i := range moves {
		if m := &moves[i]; m.phase == ahead {
			t.cut(m.booking, 0)
		} else {
			t.replace(m.booking, m.base)
		}
	}
}

func (t *trial) undo() {
	for i := range t.moves {
		t.replace(t.moves[i].booking, t.moves[i].old...)
	}
}

func (t *trial) commit() {
	for i := range t.moves {
		t.file(t.moves[i].booking)
	}
}

// put places one move, and leaves it lifted if it would be late.
func (t *trial) put(i int, from tick) bool {
	m := &t.moves[i]
	if m.last && (!m.loose || t.mayPreempt(m.booking) && m.endsSoundly()) {
		lead := m.lead()
		if t.place(m.booking, max(from, m.due-m.left()-lead)) {
			return true
		}
	}
	if (!m.loose || t.prolong(m.booking)) && t.place(m.booking, from) {
		return true
	}
	t.lift(t.moves[i : i+1])
	return false
}

// pass places the moves in their order, each as early as those before it allow. It returns the
// first that would be late, with all lifted again, or -1.
func (t *trial) pass() int {
	barrier := t.now
	for i := range t.moves {
		b := t.moves[i].booking
		from := barrier
		if b.punctual() {
			from = t.now
		}
		if !t.put(i, from) {
			t.lift(t.moves[:i])
			return i
		}
		if t.options.Backfill == NoBackfill {
			barrier = max(barrier, b.queuedUntil())
		}
	}
	return -1
}

// queuedUntil returns the planned start of a lease that waits for room rather than for its time.
func (b *booking) queuedUntil() tick {
	if b.state() != Waiting || len(b.plan) == 0 || b.plan[0].start <= b.ready {
		return -forever
	}
	return b.plan[0].from
}

// sort orders the moves by a rank, then by fewest nodes, then by admission. Leases that have no
// choice of time go first.
func (t *trial) sort(rank func(*move) tick) {
	t.work += 2 * seekWork * len(t.moves)
	for i := range t.moves {
		m := &t.moves[i]
		m.rank, m.last = rank(m), false
		if m.loose && !t.mayPreempt(m.booking) {
			m.rank = -2 * forever
		} else if m.punctual() {
			m.rank = m.ready - forever
		}
	}
	slices.SortFunc(t.moves, func(a, b move) int {
		if a.rank != b.rank {
			return cmp.Compare(a.rank, b.rank)
		}
		return cmp.Or(a.request.Nodes-b.request.Nodes, a.serial-b.serial)
	})
}

// inQueue is the rank of the queue itself.
func (t *trial) inQueue(m *move) tick {
	if t.options.Policy == FirstCome {
		return tick(m.serial)
	}
	return m.promise
}

// byLaxity ranks by the latest time at which a lease could start.
func byLaxity(m *move) tick { return m.due - m.left() }

// promote moves one up to a place in the order.
func (t *trial) promote(i, to int) {
	m := t.moves[i]
	copy(t.moves[to+1:i+1], t.moves[to:i])
	t.moves[to] = m
}
