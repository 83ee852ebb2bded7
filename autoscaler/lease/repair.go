package lease

import (
	"cmp"
	"slices"

	"github.com/spillway/spillway/jobs"
)

// SetHosts changes the hosts, rearranges what has not begun, and returns the promises that it can no
// longer keep. Nodes that are up on a host that has shrunk stay there, and so do holds.
func (s *Scheduler) SetHosts(now float64, hosts []Host) []Breach {
	if s.catchUp(now); slices.Equal(hosts, s.Hosts()) {
		return s.takeBreaches()
	}
	before := s.hosts
	s.setHosts(hosts)
	lost := func(sh share) bool { return sh.host.gone && slices.Contains(before, sh.host) }
	for c := (cursor{}); s.active.has(c); c = s.active.next(c) {
		if b := s.active.get(c).value; b.phase == open && slices.ContainsFunc(b.plan[0].shares, lost) {
			s.breach(b, HostLost)
		}
	}
	s.repair()
	s.pullForward()
	return s.takeBreaches()
}

func (s *Scheduler) setHosts(hosts []Host) {
	for _, h := range s.hosts {
		h.gone, h.Capacity = true, jobs.Resources{}
	}
	s.hosts = nil
	for _, given := range hosts {
		h := s.host(given.Name)
		if h.gone {
			s.hosts = append(s.hosts, h)
		}
		h.Host, h.gone = given, false
	}
}

// host returns the host of a name. One that is not listed has no capacity.
func (s *Scheduler) host(name string) *host {
	if s.byName[name] == nil {
		s.byName[name] = newHost(name, &s.work)
	}
	return s.byName[name]
}

// byClaim puts first the leases with the best claim: those with terms, and of those the oldest.
func byClaim(a, b *booking) int {
	rank := func(b *booking) int {
		if b.request.Kind == BestEffort {
			return 1
		}
		return 0
	}
	return cmp.Or(rank(a)-rank(b), a.serial-b.serial)
}

// repair moves waiting leases away from where a host or the quota is overdrawn.
func (s *Scheduler) repair() {
	var crowded, evicted []*booking
	for c := (cursor{}); s.waiting.has(c); c = s.waiting.next(c) {
		if b := s.waiting.get(c).value; s.crowded(b) {
			crowded = append(crowded, b)
		}
	}
	slices.SortFunc(crowded, byClaim)
	for _, b := range slices.Backward(crowded) {
		if s.crowded(b) {
			s.cut(b, b.begun())
			s.file(b)
			evicted = append(evicted, b)
		}
	}
	s.rebook(evicted)
}

func (s *Scheduler) crowded(b *booking) bool {
	return s.overQuota(b) || slices.ContainsFunc(b.plan[b.begun():], func(t stint) bool {
		return lasts(t.shares, jobs.Resources{}, max(t.from, s.now), t.until) < t.until
	})
}

// rebook places leases that have lost their place: first all that can be on time, then the rest.
func (s *Scheduler) rebook(leases []*booking) {
	slices.SortFunc(leases, byClaim)
	for _, b := range slices.DeleteFunc(leases, s.settleOnTime) {
		if !s.settleLate(b) {
			s.strand(b)
		}
	}
}

// Started tells that a lease's nodes are up, after a Start or Resume step. If that is later than
// planned its end moves, where this makes no other lease late. The error is ErrUnknown or ErrState.
func (s *Scheduler) Started(now float64, id string) ([]Breach, error) {
	b, err := s.running(now, id)
	if err != nil {
		return nil, err
	}
	t := &b.plan[0]
	delay := s.now - t.start
	if delay <= 0 {
		return s.takeBreaches(), nil
	}
	if b.request.Preemptible && len(b.plan) == 1 && delay < second { // that is not worth suspending it to make up
		b.request.Preemptible = false
		defer func() { b.request.Preemptible = true }()
	}
	if b.due = b.limit(s.now); b.request.Kind == BestEffort {
		b.due = forever
	}
	t.start = s.now
	if slices.Contains(s.stranded, b) || s.settle(b) {
		return s.takeBreaches(), nil
	}
	promise, owed := b.promise, b.owed
	cause, due := Late, s.earliestDeadline(b)
	if b.promise, b.due = due, due; due == forever || !s.settle(b) {
		cause, b.promise, b.due = Short, forever-1, forever-1
		madeUp := s.most(b, delay, func(by tick) { b.owed = owed - delay + by })
		if b.owed = owed - delay + madeUp; madeUp == 0 || !s.settle(b) {
			b.owed = owed - delay
		}
		b.request.Duration = (ticks(b.request.Duration) - owed + b.owed).seconds()
	}
	b.promise = promise
	s.breach(b, cause)
	return s.takeBreaches(), nil
}

// Retry tells that a running lease's nodes are gone, or never came up, and places it anew from a
// time on. It keeps the seconds that it ran of this span. The step that opened the span will come
// again. The error is ErrUnknown or ErrState.
func (s *Scheduler) Retry(now float64, id string, ran, notBefore float64) ([]Breach, error) {
	b, err := s.running(now, id)
	if err != nil {
		return nil, err
	}
	s.cut(b, 0)
	s.unqueue(b)
	b.phase = ahead
	b.owed -= min(max(ticks(ran), 0), b.owed-1)
	b.ready = max(b.ready, ticks(notBefore)+b.lead())
	s.file(b)
	s.rebook([]*booking{b})
	s.freed = true
	return s.takeBreaches(), nil
}

func (s *Scheduler) running(now float64, id string) (*booking, error) {
	b, err := s.lookUp(now, id)
	if err == nil && b.phase != open {
		return nil, ErrState
	}
	return b, err
}
