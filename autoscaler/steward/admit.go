package steward

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spillway/spillway/autoscaler/lease"
	"github.com/spillway/spillway/autoscaler/overbook"
	"github.com/spillway/spillway/jobs"
)

// nearFuture is how soon a lease must start to be given room that only today's load leaves.
const nearFuture = hour

// timeToType is added to advice, which would otherwise be true only at the moment that it is given.
const timeToType = 2 * minute

// rounding is more than the calendar moves a time by, to make it a whole tick.
const rounding = 1e-3

func (s *Steward) requestOf(l *Lease) lease.Request {
	r := lease.Request{
		ID: l.ID, Kind: l.Kind, Nodes: l.Nodes, Size: footprint(l.Size), Duration: l.Duration, Start: s.now, Preemptible: l.Preemptible, Keep: l.Keep,
		Overheads: lease.Overheads{Boot: s.settings.Boot, Teardown: s.recycling, Suspend: s.recycling, Resume: s.settings.Boot},
		Reopens:   l.hasRun(),
	}
	switch l.Kind {
	case lease.Exact:
		r.Start = l.When
	case lease.ByDeadline:
		r.Deadline = l.When
	case lease.Now, lease.BestEffort:
	}
	return r
}

func (s *Steward) leaseNeed(l *Lease, start, length float64) *need {
	return &need{size: footprint(l.Size), nodes: l.Nodes, application: l.Image, project: s.estate.project, start: start, until: start + length, worst: idle}
}

// admit climbs the ladder for a lease that is new or reopened. If it is refused, nothing has changed.
func (s *Steward) admit(l *Lease) error {
	request := s.requestOf(l)
	var refusal *lease.Refusal
	if _, err := s.calendar.Quote(s.now, request); err != nil && !errors.As(err, &refusal) {
		return &jobs.Error{Err: err}
	}
	start := max(s.now, request.Start-s.settings.Boot)
	n := s.leaseNeed(l, start, s.settings.Boot+l.Duration+s.recycling)
	if n.patient = l.Kind != lease.Now; start > s.now {
		n.promise = sought
	}
	n.later = func(oust bool) (string, bool) { return s.laterSlot(l, request, oust) }
	if n.hasServer = l.hasRun(); !n.hasServer { // or else its disks are here
		n.burst = func() (string, bool) { return s.quoteRental(l) }
	}
	switch {
	case start > s.now+nearFuture || !s.inTime(l, s.settings.Boot):
		n.worst = nobody
	case s.hurried(l):
		n.worst, n.promise = finished, cmp.Or(n.promise, fallenDue)
	}
	r := s.climb(n)
	if r.placements != nil && !s.book(l, request, r) {
		n.worst = nobody
		r = s.climb(n)
	}
	switch l.Decision = r.Decision; r.Rung {
	case Later:
		return s.bookLater(l, request, r.ousts)
	case Burst:
		l.Market = s.cheapestRental(l)
	case Refused:
		return refuse(l, r.Reason, refusal)
	case Free, Overbooked, Recycling:
	}
	return nil
}

// inTime reports whether a lease can spare some seconds from now before it runs.
func (s *Steward) inTime(l *Lease, delay float64) bool {
	switch l.Kind {
	case lease.ByDeadline:
		return s.now+delay+l.Duration <= l.When
	case lease.Exact:
		return s.now+delay <= l.When
	default:
		return true
	}
}

// hurried reports whether a lease has no time to wait for a recycling before it boots.
func (s *Steward) hurried(l *Lease) bool { return !s.inTime(l, s.settings.Boot+s.recycling) }

func (s *Steward) laterSlot(l *Lease, request lease.Request, oust bool) (reason string, works bool) {
	if oust {
		s.unholdPatient()
		defer s.keepCalendar()
	}
	quoted, err := s.calendar.Quote(s.now, request)
	if err != nil || len(quoted.Spans) == 0 {
		return "", false
	}
	if reason = "it was given nodes from " + date(quoted.Spans[0].Start); !s.atOnce(quoted.Spans[0].From) && l.Kind == lease.ByDeadline {
		reason = "there was no room at once, but " + reason + ", in time for its deadline"
	}
	if oust {
		reason += ", once jobs with no deadline have made way"
	}
	return reason, true
}

// atOnce allows for the calendar's rounding of the present up to a whole tick.
func (s *Steward) atOnce(from float64) bool {
	return from <= s.now+rounding
}

func (s *Steward) unholdPatient() {
	for _, w := range s.workers.all() {
		if !w.Firm {
			s.unhold(holdKey{of: w.key})
			s.unhold(holdKey{of: w.key, host: lease.OnQuota})
		}
	}
}

func (s *Steward) bookLater(l *Lease, request lease.Request, oust bool) error {
	if oust {
		s.unholdPatient()
	}
	booked, err := s.calendar.Admit(s.now, request)
	if err == nil && len(booked.Spans) > 0 && (l.Kind == lease.Exact || s.atOnce(booked.Spans[0].From)) {
		l.Rung = Free // it does not wait at all
	}
	return err
}

// book enters a lease that starts at once, or at its time, in room that the ladder has found. Where
// that is more than the calendar has, the victims' room is added to it, or its hosts are overbooked.
func (s *Steward) book(l *Lease, request lease.Request, r ruling) bool {
	guests := slices.DeleteFunc(victimsOf(r.placements), func(key string) bool { return s.guests.get(key) == nil })
	waits := len(guests) > 0 || r.Rung == Overbooked && slices.ContainsFunc(r.placements, s.followsSlowLeaver)
	if waits && s.hurried(l) {
		return false
	}
	soon := request
	if waits && l.Kind != lease.Exact {
		request.Overheads.Boot += s.recycling
	}
	if quoted, err := s.calendar.Quote(s.now, request); err == nil && len(quoted.Spans) > 0 && (l.Kind == lease.Exact || s.atOnce(quoted.Spans[0].From)) {
		_, err = s.calendar.Admit(s.now, request)
		return err == nil
	}
	if r.Rung == Free {
		return false // the queue's order comes first
	}
	if l.Kind != lease.Exact {
		request.Kind, request.Deadline = lease.Now, 0
		soon.Kind, soon.Deadline = lease.ByDeadline, s.now+request.Overheads.Boot+l.Duration+rounding
	}
	// The victims hold their room until they should have gone, so that no other lease is moved there.
	s.suppose(guests, checking, s.now+s.recycling)
	if admitted, _ := s.calendar.TryAdmit(s.now, soon); !admitted { // it is known to be valid
		if s.suppose(guests, checking, 0); !s.overbook(l, request, r.placements) { // which books the wait itself
			s.suppose(guests, awake, 0)
			return false
		}
	}
	s.evict(guests, "lease "+l.ID)
	return true
}

func (s *Steward) followsSlowLeaver(p placement) bool {
	return slices.ContainsFunc(p.leavers, func(key string) bool { return s.occupants[key].slow })
}

func (s *Steward) suppose(guests []string, phase Phase, goneBy float64) {
	for _, id := range guests {
		g := s.guests.get(id)
		g.Phase, g.GoneBy = phase, goneBy
	}
	s.takeStock()
}

// overbook starts a lease where the ladder has placed it, if the calendar lacks only overbooked room for that.
func (s *Steward) overbook(l *Lease, request lease.Request, placements []placement) bool {
	o := request.Overheads
	now, throughout := s.calendar.Free(s.now, s.now+1), s.calendar.Free(s.now, s.now+o.Boot+l.Duration+o.Teardown)
	var hosts, short []string
	for i, free := range throughout {
		left, overbooked := free.Capacity, false
		for _, p := range placements {
			if p.host == free.Name {
				hosts, left, overbooked = append(hosts, p.host), left.Minus(request.Size), overbooked || p.verdict.Outcome == overbook.Overbooked
			}
		}
		switch {
		case left.Covers(jobs.Resources{}):
		case !overbooked || free != now[i]: // no firm promise that starts later may come to depend on overbooking
			return false
		default:
			short = append(short, free.Name)
		}
	}
	if s.tooEarlyToOverbook(l) || !s.calendar.Overbook(s.now, request, hosts) {
		return false
	}
	l.Overbooks = short
	return true
}

// tooEarlyToOverbook reports whether a lease is yet to boot. Overbooked room is only given at once.
func (s *Steward) tooEarlyToOverbook(l *Lease) bool {
	return l.Kind == lease.Exact && l.When > s.now+s.settings.Boot
}

// vacates is when a lease's present or next span gives its room back, or +Inf.
func (s *Steward) vacates(l *Lease) float64 {
	if booked, _ := s.calendar.Get(l.ID); len(booked.Spans) > 0 {
		return booked.Spans[0].Until
	}
	return never
}

func refuse(l *Lease, reason string, advice *lease.Refusal) *Refusal {
	switch {
	case advice == nil:
	case l.Kind == lease.ByDeadline && advice.Deadline < never:
		return &Refusal{fmt.Sprintf("%s; the earliest deadline that could be met is %s", reason, date(advice.Deadline+timeToType)), advice.Deadline + timeToType}
	case advice.Start < never:
		start := advice.Start + timeToType
		return &Refusal{fmt.Sprintf("%s; it could start at %s, so the earliest deadline that could be met is %s", reason, date(start), date(start+l.Duration)), start}
	}
	return &Refusal{reason, never}
}
