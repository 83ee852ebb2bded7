package steward

import (
	"github.com/spillway/spillway/autoscaler/lease"
)

// noteBreaches tells owners of promises that the cloud has made impossible to keep, as when a
// host fails or somebody boots a VM past Spillway.
func (s *Steward) noteBreaches(breaches []lease.Breach) {
	for _, b := range breaches {
		l := s.lease(b.ID)
		if l == nil || l.over() {
			continue
		}
		switch b.Cause {
		case lease.Late:
			l.Why = "it cannot end before " + date(b.Finish)
		case lease.Stranded:
			l.Why = "the room that it was promised has been taken, and it waits for more"
		case lease.Short:
			l.Why = "its nodes were slow to start, and there is no room to make that up"
		case lease.HostLost:
			l.Why = "a host of its nodes has gone"
		}
		if s.unsaved = true; !l.AtRisk {
			l.AtRisk = true
			s.tellOf(l, LeaseAtRisk, "is at risk: "+l.Why)
		}
	}
}

// rescue climbs the ladder again for a lease that has lost its place, at the last moment that could keep its promise.
func (s *Steward) rescue(l *Lease) {
	booked, known := s.calendar.Get(l.ID)
	if !known || !l.AtRisk {
		return
	}
	if last := len(booked.Spans) - 1; last >= 0 && booked.Spans[last].End <= booked.Promise {
		l.AtRisk, l.Why, s.unsaved = false, "", true
		return
	}
	if len(booked.Spans) == 0 && l.Kind != lease.BestEffort && s.due(booked.Promise) {
		s.finish(l, Failed, "the room that it was promised was taken, and no other could be found in time")
		return
	}
	// A node that is still being removed would be left behind if its name went to a paid pool.
	if l.State != Waiting || !l.all(atRest) || l.rescued == s.estate.at || !s.due(booked.Promise-l.Duration-s.settings.Boot-s.lead()) {
		return
	}
	l.rescued = s.estate.at
	n := s.leaseNeed(l, s.now, s.settings.Boot+l.Duration+s.recycling)
	if s.tooEarlyToOverbook(l) {
		n.promise = sought // or it would recycle nothing
	}
	n.burst = func() (string, bool) { return s.quoteRental(l) }
	r := s.climb(n)
	if r.Rung == Burst {
		_ = s.calendar.Forget(s.now, l.ID) // it is known
		l.Market, l.Decision, l.AtRisk, l.Why, s.unsaved = s.cheapestRental(l), r.Decision, false, "", true
		return
	}
	if r.Rung == Overbooked && s.overbook(l, s.requestOf(l), r.placements) {
		return
	}
	// The room that this frees goes to the lease, as the calendar makes up for its breach.
	victims := victimsOf(r.placements)
	s.evict(victims, "lease "+l.ID)
}
