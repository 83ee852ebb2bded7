package lease

import "slices"

// A stint is a Span in the scheduler's own terms. Its shares are never changed in place.
type stint struct {
	from, start, end, until tick
	shares                  []share
}

type share struct {
	host  *host
	nodes int
}

func (t *stint) span() Span {
	hosts := make([]Share, len(t.shares))
	for i, s := range t.shares {
		hosts[i] = Share{s.host.Name, s.nodes}
	}
	return Span{t.from.seconds(), t.start.seconds(), t.end.seconds(), t.until.seconds(), hosts}
}

// A phase says how far the first stint of a plan has come.
type phase int8

const (
	ahead   phase = iota // it has not begun
	open                 // its nodes boot, resume or run
	closing              // they are being suspended or torn down
)

// terms are what a lease is owed.
type terms struct {
	owed  tick // running time, without that of the stints that have left the plan
	ready tick // the earliest start of running
	// promise is its place in the queue, and when it is to have ended. For a best-effort lease it is
	// when it stops giving way.
	promise tick
	due     tick // the latest end that the present search may give it
}

// A booking is a lease with its place on the calendar.
type booking struct {
	terms
	plan    []stint
	phase   phase
	resumes bool // its first stint is, or was, not the lease's first
	serial  int  // in order of admission

	boot, teardown, suspend, resume tick
	keep                            tick
	waitingAt, activeAt             tick // its keys in the agendas, or forever
	request                         Request
}

func newBooking(r Request, serial int, now tick) *booking {
	o := r.Overheads
	r.Hosts = slices.Clone(r.Hosts)
	b := &booking{
		request: r, serial: serial, waitingAt: forever, activeAt: forever,
		boot: ticks(o.Boot), teardown: ticks(o.Teardown), suspend: ticks(o.Suspend), resume: ticks(o.Resume), keep: ticks(r.Keep),
		terms: terms{owed: ticks(r.Duration), ready: ticks(r.Start), promise: forever},
	}
	switch r.Kind {
	case ByDeadline:
		b.promise = ticks(r.Deadline)
	case Now:
		b.ready = now + b.boot
		fallthrough
	case Exact:
		b.promise = b.ready + b.owed
	}
	b.due = b.promise
	return b
}

// punctual reports whether the lease's time is fixed, so that it stands in no queue.
func (b *booking) punctual() bool { return b.request.Kind == Exact || b.request.Kind == Now }

func (b *booking) splits() bool { return b.request.Preemptible && !b.punctual() }

// begun returns how many stints of the plan have begun: none or one.
func (b *booking) begun() int { return min(int(b.phase), 1) }

// left returns the running time that the plan does not yet give.
func (b *booking) left() tick {
	left := b.owed
	for i := range b.plan {
		left -= b.plan[i].end - b.plan[i].start
	}
	return left
}

// lead returns how long the next stint to be planned takes to get going.
func (b *booking) lead() tick {
	if b.resumes || len(b.plan) > 0 {
		return b.resume
	}
	return b.boot
}

// shortest returns the least running time that is worth a suspension.
func (b *booking) shortest() tick { return max(b.suspend+b.resume, second) }

// finish returns when the plan gives the last of the running time, or forever.
func (b *booking) finish() tick {
	if len(b.plan) == 0 || b.left() > 0 {
		return forever
	}
	return b.plan[len(b.plan)-1].end
}

// late reports whether the plan breaks the promise.
func (b *booking) late() bool { return b.request.Kind != BestEffort && b.finish() > b.promise }

// limit returns the latest end to which a lease may be pushed back. One that is late already gets no
// later, and neither does a best-effort lease that has given way for long enough.
func (b *booking) limit(now tick) tick {
	if b.request.Kind == BestEffort && now < b.promise {
		return forever
	}
	return max(b.promise, b.finish())
}

func (b *booking) state() State {
	switch {
	case b.phase == open:
		return Running
	case b.phase == closing && b.plan[0].end-b.plan[0].start >= b.owed:
		return Ending
	case b.phase == closing || b.resumes:
		return Suspended
	}
	return Waiting
}

func (b *booking) lease() Lease {
	l := Lease{Request: b.request, State: b.state(), Ran: (ticks(b.request.Duration) - b.owed).seconds(), Promise: b.promise.seconds()}
	if b.request.Kind == BestEffort {
		l.Promise = forever.seconds()
	}
	l.Hosts = slices.Clone(l.Hosts)
	for i := range b.plan {
		l.Spans = append(l.Spans, b.plan[i].span())
	}
	return l
}

// push adds stints to a plan, and books them.
func (s *Scheduler) push(b *booking, stints ...stint) {
	for _, t := range stints {
		b.plan = append(b.plan, t)
		s.mark(b, len(b.plan)-1, 1)
	}
}

// cut takes back all but the first n stints of a plan.
func (s *Scheduler) cut(b *booking, n int) {
	for i := n; i < len(b.plan); i++ {
		s.mark(b, i, -1)
	}
	b.plan = b.plan[:n]
}

// replace makes stints, which must not share memory with it, the plan.
func (s *Scheduler) replace(b *booking, stints ...stint) {
	same := 0
	for same < min(len(stints), len(b.plan)) && stints[same].equals(&b.plan[same]) {
		same++
	}
	s.cut(b, same)
	s.push(b, stints[same:]...)
}

func (t *stint) equals(o *stint) bool {
	return t.from == o.from && t.start == o.start && t.end == o.end && t.until == o.until && slices.Equal(t.shares, o.shares)
}

func (s *Scheduler) mark(b *booking, i, sign int) {
	t := &b.plan[i]
	s.markQuota(b, i, sign)
	for _, sh := range t.shares {
		sh.host.add(s.now, t.from, t.until, times(b.request.Size, sign*sh.nodes))
	}
}
