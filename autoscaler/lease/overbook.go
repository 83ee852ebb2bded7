package lease

import (
	"slices"

	"github.com/spillway/spillway/jobs"
)

// Overbook opens a lease at once on some hosts, one for each node, whether or not they have room. It
// may be one that has been accepted and has never run. No other lease is given room on a host while
// that is overfull: those that wait make way, or else nothing changes and it reports false.
func (s *Scheduler) Overbook(now float64, r Request, hosts []string) bool {
	defer s.setAside(now, r)()
	s.catchUp(now)
	b, known := s.bookings[r.ID]
	if r.check() != nil || len(hosts) != r.Nodes || known && (b.phase != ahead || b.resumes) {
		return false
	}
	if !known {
		b = newBooking(r, s.serial, s.now)
	}
	start := s.now + ticks(r.Overheads.Boot)
	at := stint{s.now, start, start + b.owed, start + b.owed + b.teardown, s.sharesOf(hosts)}
	t, old := s.begin(), slices.Clone(b.plan)
	t.includeAll(s.neighbours(b, at.from, at.until))
	s.replace(b, at)
	if t.sort(t.inQueue); s.overQuota(b) || t.pass() >= 0 && !t.search() {
		t.undo()
		s.replace(b, old...)
		return false
	}
	t.commit()
	s.unqueue(b)
	s.backlog = slices.DeleteFunc(s.backlog, func(other *booking) bool { return other == b })
	if s.openStint(b); !known {
		s.bookings[r.ID] = b
		s.serial++
	}
	s.repair() // of those beyond the reach
	return true
}

func (s *Scheduler) sharesOf(hosts []string) (shares []share) {
	for _, name := range hosts {
		if i := slices.IndexFunc(shares, func(sh share) bool { return sh.host.Name == name }); i >= 0 {
			shares[i].nodes++
		} else {
			shares = append(shares, share{s.host(name), 1})
		}
	}
	return shares
}

// stays returns until when the nodes of a running stint can go on after it, looking no further than
// limit. On an overfull host they can, for as long as it gets no fuller and no lease is to start there.
func (s *Scheduler) stays(t *stint, size jobs.Resources, limit tick) tick {
	for _, sh := range t.shares {
		need, left := times(size, sh.nodes), sh.host.free(t.until-1, t.until)
		until := sh.host.lasts(t.until, limit, need)
		if until < limit && !left.Covers(jobs.Resources{}) && !sh.host.gone {
			need.CPUs, need.Memory = need.CPUs+min(left.CPUs, 0), need.Memory+min(left.Memory, 0)
			until = max(until, min(sh.host.lasts(t.until, limit, need), s.nextStart(sh.host, t.until)))
		}
		limit = until
	}
	return limit
}

// nextStart returns the first time, from one on, at which a host has a stint that has yet to begin.
func (s *Scheduler) nextStart(h *host, from tick) tick {
	first := forever
	for c := (cursor{}); s.waiting.has(c); c = s.waiting.next(c) {
		b := s.waiting.get(c).value
		for _, t := range b.plan[b.begun():] {
			if t.until > from && slices.ContainsFunc(t.shares, func(sh share) bool { return sh.host == h }) {
				first = min(first, max(from, t.from))
			}
		}
	}
	return first
}
