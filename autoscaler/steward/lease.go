package steward

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/spillway/spillway/autoscaler/lease"
	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/units"
)

const (
	// nearFuture is how soon a lease must start to be given room that only today's load leaves.
	nearFuture = hour
	// MaxLeases is how many may be on record, counting those that ended in the last week.
	MaxLeases = 20_000
)

// Terms are what a lease asks for.
type Terms struct {
	Name  string
	Nodes int
	Machine
	Kind     lease.Kind
	Duration float64
	// When is the deadline, or the start of an exact lease.
	When        float64
	Preemptible bool
	// Keep is how long its disks outlive it.
	Keep float64
	// With a Budget and a PublicImage it may go to a paid pool, unless that is Barred, by index.
	Budget      *float64
	PublicImage string
	Barred      []bool
}

// A Lease is a promise of nodes together, for a time.
type Lease struct {
	ID string
	Origin
	Terms
	Decision
	Created float64
	State   LeaseState
	Why     string // it failed, ended early or is at risk
	AtRisk  bool
	VMs     []Node
	// Ran are the times in which its nodes were running. The last is as planned while they are.
	Ran       []plan.Span
	KeptUntil float64
	Warned    bool
	Failures  int
	// Grants are the room that overbooking gives it beyond its hosts' own.
	Grants []lease.Host
	// Market is set if it runs in a paid pool.
	Market *Rental

	rescued float64 // the survey on which that was last tried
}

// A LeaseState is how far a lease has come.
type LeaseState string

// A lease that has Ended still has its disks, and one that is Removed has none.
const (
	Waiting   LeaseState = "waiting"
	Starting  LeaseState = "starting"
	Active    LeaseState = "running"
	Suspended LeaseState = "suspended"
	Ended     LeaseState = "ended"
	Removed   LeaseState = "gone"
	Failed    LeaseState = "failed"
)

func (l *Lease) over() bool { return l.State == Ended || l.State == Removed || l.State == Failed }

func (s *Steward) lease(id string) *Lease {
	i, found := slices.BinarySearchFunc(s.leases, id, func(l *Lease, id string) int {
		if len(l.ID) != len(id) {
			return len(l.ID) - len(id)
		}
		return slices.Compare([]byte(l.ID), []byte(id))
	})
	if !found {
		return nil
	}
	return s.leases[i]
}

func (s *Steward) withLease(id string, do func(*Lease) error) error {
	if l := s.lease(id); l != nil {
		return do(l)
	}
	return unknown("lease", id)
}

func (s *Steward) askLease(r AskLease) (id string, err error) {
	for _, l := range s.leases {
		if repeat, err := r.repeats(l.Origin); repeat {
			return l.ID, err
		}
	}
	if len(s.leases) >= MaxLeases {
		return "", conflict(fmt.Sprintf("there are %d leases, which is the most that there may be", MaxLeases))
	}
	l := &Lease{ID: strconv.Itoa(s.serial + 1), Origin: r.Origin, Terms: r.Terms, Created: s.now, State: Waiting, VMs: make([]Node, r.Nodes)}
	for i := range l.VMs {
		l.VMs[i].Name = fmt.Sprintf("lease-%s-%d", l.ID, i+1)
	}
	s.leases = append(s.leases, l)
	if err := s.admit(l); err != nil {
		s.leases = s.leases[:len(s.leases)-1]
		return "", err
	}
	s.serial++
	return l.ID, nil
}

func (s *Steward) requestOf(l *Lease) lease.Request {
	r := lease.Request{
		ID: l.ID, Kind: l.Kind, Nodes: l.Nodes, Size: footprint(l.Size), Duration: l.Duration, Start: s.now, Preemptible: l.Preemptible,
		Overheads: lease.Overheads{Boot: s.settings.Boot, Teardown: s.recycling, Suspend: s.recycling, Resume: s.settings.Boot},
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

// admit climbs the ladder for a new lease. If it is refused, nothing has changed.
func (s *Steward) admit(l *Lease) error {
	request := s.requestOf(l)
	var refusal *lease.Refusal
	if _, err := s.calendar.Quote(s.now, request); err != nil && !errors.As(err, &refusal) {
		return &jobs.Error{Err: err}
	}
	start := max(s.now, request.Start-s.settings.Boot)
	n := s.leaseNeed(l, start, s.settings.Boot+l.Duration+s.recycling)
	n.patient = l.Kind != lease.Now
	n.later = func(oust bool) (string, bool) { return s.laterSlot(l, n, request, oust) }
	n.burst = func() (string, bool) { return s.quoteRental(l) }
	switch {
	case start > s.now+nearFuture || !s.inTime(l, s.settings.Boot):
		n.worst = -1
	case !s.inTime(l, s.settings.Boot+s.recycling):
		n.worst = finished
	}
	r := s.climb(n)
	if r.placements != nil && !s.book(l, request, r) {
		n.worst = -1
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

func (s *Steward) laterSlot(l *Lease, n *need, request lease.Request, oust bool) (reason string, works bool) {
	if oust {
		s.unholdPatient()
		defer s.keepCalendar()
	}
	quoted, err := s.calendar.Quote(s.now, request)
	if err != nil || len(quoted.Spans) == 0 || !s.quotaAllows(l) {
		return "", false
	}
	if reason = "its nodes are free from " + date(quoted.Spans[0].Start); quoted.Spans[0].From > n.start && l.Kind == lease.ByDeadline {
		reason = "there is no room now, but " + reason + ", in time for its deadline"
	}
	if oust {
		reason += ", once jobs with no deadline have made way"
	}
	return reason, true
}

// quotaAllows supposes that the workers will have gone by the time that a lease starts.
func (s *Steward) quotaAllows(l *Lease) bool {
	left := s.quotaLeft(s.estate.project)
	for _, w := range s.workers.all() {
		if w.placed && !w.leaving() {
			left = left.Plus(plan.ForOne(w.Size))
		}
	}
	for other, n := range s.nodes() {
		if other.Market == nil && n.Goal == Running && other.Keep == 0 {
			left = left.Plus(plan.ForOne(other.Size))
		}
	}
	return lease.Fits(left.Resources, footprint(l.Size)) >= l.Nodes && int(left.Servers) >= l.Nodes
}

func (s *Steward) unholdPatient() {
	for _, w := range s.workers.all() {
		if !w.Firm {
			s.unhold(w.key + "/0")
		}
	}
}

func (s *Steward) bookLater(l *Lease, request lease.Request, oust bool) error {
	if oust {
		s.unholdPatient()
	}
	booked, err := s.calendar.Admit(s.now, request)
	if err == nil && len(booked.Spans) > 0 && (l.Kind == lease.Exact || booked.Spans[0].From <= s.now) {
		l.Rung = Free // it does not wait at all
	}
	return err
}

// book enters a lease that starts at once, or at its time, in room that the ladder has found. Where
// that is more than the calendar has, the victims' room and the overbooked cores are added to it.
func (s *Steward) book(l *Lease, request lease.Request, r ruling) bool {
	victims := victimsOf(r.placements)
	if slices.ContainsFunc(victims, func(key string) bool { return s.guests.get(key) != nil }) && l.Kind != lease.Exact {
		request.Overheads.Boot += s.recycling
	}
	if quoted, err := s.calendar.Quote(s.now, request); err == nil && len(quoted.Spans) > 0 && (l.Kind == lease.Exact || quoted.Spans[0].From <= s.now) {
		_, err = s.calendar.Admit(s.now, request)
		return err == nil
	}
	if r.Rung == Free {
		return false // the queue's order comes first
	}
	if l.Kind != lease.Exact {
		request.Kind, request.Deadline = lease.Now, 0
	}
	guests := slices.DeleteFunc(victims, func(key string) bool { return s.guests.get(key) == nil })
	s.suppose(guests, checking)
	l.Grants = s.grants(l, request, r.placements)
	s.takeStock()
	_, err := s.calendar.Admit(s.now, request)
	if err != nil {
		l.Grants = nil
		s.suppose(guests, awake)
		return false
	}
	s.evict(guests, "lease "+l.ID)
	return true
}

func (s *Steward) suppose(guests []string, phase Phase) {
	for _, id := range guests {
		s.guests.get(id).Phase = phase
	}
	s.takeStock()
}

func (s *Steward) grants(l *Lease, request lease.Request, placements []placement) (grants []lease.Host) {
	from := max(s.now, request.Start-request.Overheads.Boot)
	for _, free := range s.calendar.Free(from, from+request.Overheads.Boot+l.Duration+request.Overheads.Teardown) {
		short := negative(free.Capacity)
		for _, p := range placements {
			if p.host == free.Name {
				short = short.Plus(request.Size)
			}
		}
		if short = most(short, jobs.Resources{}); short != (jobs.Resources{}) {
			grants = append(grants, lease.Host{Name: free.Name, Capacity: short})
		}
	}
	return grants
}

// grantHolds keep granted room from being promised to anybody after the lease that it was granted to.
func (s *Steward) grantHolds() (holds []hold) {
	for _, l := range s.leases {
		for _, grant := range l.Grants {
			if until := s.vacates(l); until < never {
				size := most(grant.Capacity, jobs.Resources{CPUs: 1})
				holds = append(holds, hold{Hold: lease.Hold{ID: grantID(l, grant), Host: grant.Name, Size: size, From: until, Until: never}})
			}
		}
	}
	return holds
}

func grantID(l *Lease, grant lease.Host) string { return "grant/" + l.ID + "/" + grant.Name }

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
		return &Refusal{fmt.Sprintf("%s; the earliest deadline that could be met is %s", reason, date(advice.Deadline)), advice.Deadline}
	case advice.Start < never:
		return &Refusal{fmt.Sprintf("%s; it could start at %s, so the earliest deadline that could be met is %s", reason, date(advice.Start), date(min(advice.Deadline, advice.Start+l.Duration))), advice.Start}
	}
	return &Refusal{reason, never}
}

func (s *Steward) extend(l *Lease, r ExtendLease) error {
	switch {
	case l.over():
		return conflict(fmt.Sprintf("lease %s is over", l.ID))
	case r.Deadline != 0 && l.Kind != lease.ByDeadline:
		return &jobs.Error{Err: fmt.Errorf("lease %s has no deadline to move", l.ID)}
	case l.Market != nil:
		return s.extendRental(l, r)
	}
	for _, grant := range l.Grants {
		s.unhold(grantID(l, grant))
	}
	s.unholdPatient()
	booked, _ := s.calendar.Get(l.ID)
	if booked.Kind != lease.ByDeadline {
		r.Deadline = 0
	}
	booked, err := s.calendar.Extend(s.now, l.ID, r.By, r.Deadline)
	if refusal, refused := errors.AsType[*lease.Refusal](err); refused {
		reason := "the room after its end is promised to others"
		if refusal.Longest >= 1 {
			reason += "; it could be extended by " + units.FormatDuration(float64(int64(refusal.Longest)))
		}
		return &Refusal{reason, refusal.Deadline}
	} else if err != nil {
		return conflict(err.Error())
	}
	if l.Duration, l.Warned = l.Duration+r.By, false; l.Kind == lease.ByDeadline {
		l.When = max(booked.Promise, r.Deadline)
	}
	return nil
}
