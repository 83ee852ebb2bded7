package steward

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/spillway/spillway/autoscaler/lease"
	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/jobs/units"
	"github.com/spillway/spillway/providers"
)

const (
	// A lease whose nodes do not all come up is tried again after a pause, so many times.
	retryAfter   = 30.0
	mostFailures = 5
	// onRecord is how long a lease is listed after its disks have gone.
	onRecord = 7 * day
)

// A Node is one of a lease's VMs.
type Node struct {
	Name string
	Host string
	// Goal is empty until the cloud has been asked for it.
	Goal    Goal
	Reached bool
	// Existed is set once its owner may have written to it.
	Existed bool
	providers.Lent
}

func (n *Node) holdsRoom() bool {
	return n.Goal == Running || n.Goal != "" && !n.Reached && n.Host != ""
}

// nodes yields those of every lease that may have some.
func (s *Steward) nodes() iter.Seq2[*Lease, *Node] {
	return func(yield func(*Lease, *Node) bool) {
		for _, l := range s.leases {
			for i := range l.VMs {
				if !yield(l, &l.VMs[i]) {
					return
				}
			}
		}
	}
}

func (l *Lease) all(is func(Node) bool) bool {
	return !slices.ContainsFunc(l.VMs, func(n Node) bool { return !is(n) })
}

func atRest(n Node) bool { return n.Goal == "" || n.Reached }

// runLeases takes each lease as far as its time has come.
func (s *Steward) runLeases() {
	steps, breaches := s.calendar.Advance(s.now)
	for _, step := range steps {
		if l := s.lease(step.ID); l != nil && !l.over() {
			s.takeStep(l, step)
		}
	}
	s.noteBreaches(breaches)
	for _, l := range s.leases {
		if l.Market != nil && !l.over() {
			s.runRental(l)
		}
		switch l.State {
		case Waiting, Suspended:
			s.rescue(l)
		case Starting:
			s.seatNodes(l)
			s.bearWith(l)
		case Active:
			s.warn(l)
		case Ended, Failed, Removed:
			s.expire(l)
		}
	}
	s.leases = slices.DeleteFunc(s.leases, func(l *Lease) bool { return l.over() && l.VMs == nil && s.due(l.KeptUntil+onRecord) })
}

func (s *Steward) takeStep(l *Lease, step lease.Step) {
	switch s.unsaved = true; step.Action {
	case lease.Start, lease.Resume:
		l.State = Starting
	case lease.Suspend:
		s.halt(l, true)
		l.State = Suspended
	case lease.End:
		s.timeUp(l)
	}
}

// bearWith moves the span of a lease whose nodes are slow to come up, before that has used it up.
func (s *Steward) bearWith(l *Lease) {
	booked, _ := s.calendar.Get(l.ID)
	if l.State != Starting || len(booked.Spans) == 0 {
		return
	}
	span := booked.Spans[0]
	if half := max(1, (span.End-span.Start)/2); s.due(span.Start + half) {
		s.startNow(l)
		s.due(s.now + half)
		s.unsaved = true
	}
}

// startNow moves a lease's span to the present. No boot is on time to the second, so a little is not worth telling.
func (s *Steward) startNow(l *Lease) {
	const noticeable = 10.0
	booked, _ := s.calendar.Get(l.ID)
	s.openRoomAfter(l)
	breaches, err := s.calendar.Started(s.now, l.ID)
	if err == nil && s.now < booked.Spans[0].Start+noticeable {
		breaches = slices.DeleteFunc(breaches, func(b lease.Breach) bool { return b.ID == l.ID })
	}
	s.noteBreaches(breaches)
}

func (s *Steward) timeUp(l *Lease) {
	if l.State == Active {
		s.finish(l, Ended, "")
	} else {
		s.finish(l, Failed, "its time ran out before its nodes were running")
	}
}

// seatNodes boots all of a lease's nodes, on the hosts that the calendar has for them, or none.
func (s *Steward) seatNodes(l *Lease) {
	var unseated []*Node
	var keys, hosts []string
	booked, _ := s.calendar.Get(l.ID)
	if l.Market != nil || len(booked.Spans) == 0 {
		return
	}
	for i, host := range hostsOf(booked.Spans[0]) {
		switch n := &l.VMs[i]; {
		case n.Goal == Running || s.seats[n.Name] != nil:
		case !atRest(*n):
			return
		default:
			unseated, keys, hosts = append(unseated, n), append(keys, n.Name), append(hosts, host)
		}
	}
	if len(unseated) == 0 || s.awaitsClearing(hosts) && !s.due(booked.Spans[0].Start-s.settings.Boot) {
		return
	}
	s.countOccupants()
	n := s.leaseNeed(l, s.now, 0)
	n.nodes, n.hosts, n.booked, n.worst, n.hasServer = len(keys), hosts, true, pressed, unseated[0].Existed
	n.firm = l.Kind == lease.Exact
	r := s.climb(n)
	if r.Rung == Refused {
		if l.Kind == lease.BestEffort || l.Kind == lease.ByDeadline && s.inTime(l, retryAfter+s.settings.Boot) {
			l.Failures = 0 // it can still wait for room
		}
		s.setBack(l, errors.New(r.Reason))
		return
	}
	s.seat(n, r, "lease "+l.ID, keys, func(i int, host string) {
		unseated[i].Host = host
		s.tend(l, unseated[i], Running)
	})
}

// awaitsClearing reports whether a VM is being recycled on one of some hosts. A lease that has booked the
// wait for that must not take other room there meanwhile, which may be promised to another.
func (s *Steward) awaitsClearing(hosts []string) bool {
	return slices.ContainsFunc(s.guests.all(), func(g *guest) bool { return g.leaving() && slices.Contains(hosts, g.Host) })
}

func (s *Steward) tend(l *Lease, n *Node, goal Goal) {
	if n.Reached && n.Goal != Running && goal != Running {
		n.Host = "" // it has no room to give back
	}
	n.Goal, n.Reached, s.unsaved = goal, false, true
	s.emit(s.tendNode(l, n))
}

func (s *Steward) tendNode(l *Lease, n *Node) Tend {
	loan := providers.Loan{Name: n.Name, Title: n.Name, Flavor: l.Flavor, Image: l.Image, Key: l.Machine.Key, Host: hostToAsk(n.Host, l.Size), Resumes: n.Existed}
	if l.Name != "" {
		loan.Title = l.Name + n.Name[len("lease-"+l.ID):]
	}
	if m := l.Market; m != nil {
		loan.Flavor, loan.Image, loan.Until = m.Type, l.PublicImage, m.End
		return Tend{m.Pool, loan, n.Goal}
	}
	return Tend{s.settings.Pool, loan, n.Goal}
}

func (s *Steward) tended(e Tended) {
	if g := s.guests.get(e.Name); g != nil && g.Order != nil {
		s.guestTended(g, e)
		return
	}
	for l, n := range s.nodes() {
		if n.Name == e.Name && n.Goal == e.Goal && !n.Reached {
			s.nodeTended(l, n, e)
			return
		}
	}
}

func (s *Steward) nodeTended(l *Lease, n *Node, e Tended) {
	n.Reached, s.unsaved = true, true
	switch {
	case e.Err != nil && e.Goal == Running && l.State == Starting:
		if errors.Is(e.Err, providers.ErrNoCapacity) {
			s.shun(n.Host, l.Size)
		}
		s.setBack(l, e.Err)
	case e.Err != nil:
		s.tellOf(l, Warning, fmt.Sprintf("could not have %s %s: %v", n.Name, e.Goal, e.Err))
	case e.Goal == Gone:
		n.Lent, n.Existed = providers.Lent{}, false
	case e.Goal == Running:
		if n.Lent = e.Lent; l.State == Starting && l.all(func(n Node) bool { return n.Goal == Running && n.Reached }) {
			s.begin(l)
		}
	}
}

func (s *Steward) begin(l *Lease) {
	for i := range l.VMs {
		l.VMs[i].Existed = true
	}
	if l.State, l.Failures = Active, 0; !l.AtRisk {
		l.Why = ""
	}
	if l.Market == nil {
		s.startNow(l)
	}
	l.Ran = append(l.Ran, plan.Span{From: s.now, To: s.spanEnd(l)})
	s.tellOf(l, LeaseStarted, "is running, until "+date(s.spanEnd(l)))
}

// spanEnd is when a lease that is running next stops.
func (s *Steward) spanEnd(l *Lease) float64 {
	if l.Market != nil {
		return l.Market.End
	}
	if booked, _ := s.calendar.Get(l.ID); len(booked.Spans) > 0 {
		return booked.Spans[0].End
	}
	return s.now
}

func (s *Steward) warn(l *Lease) {
	last := &l.Ran[len(l.Ran)-1]
	if last.To = s.spanEnd(l); l.Warned || !s.due(last.To-min(s.settings.Warning, (last.To-last.From)/2)) {
		return
	}
	l.Warned, s.unsaved = true, true
	left := units.FormatDuration(last.To - s.now)
	switch booked, _ := s.calendar.Get(l.ID); {
	case len(booked.Spans) > 1:
		s.tellOf(l, LeaseEnding, fmt.Sprintf("will be suspended in %s, and resumed at %s; its disks are kept, but not its memory", left, date(booked.Spans[1].Start)))
	case l.Keep > 0:
		s.tellOf(l, LeaseEnding, fmt.Sprintf("ends in %s; its disks are then kept for %s", left, units.FormatDuration(l.Keep)))
	default:
		s.tellOf(l, LeaseEnding, fmt.Sprintf("ends in %s, and its disks are then deleted", left))
	}
}

// halt frees a lease's room. A node that its owner has never had is not worth keeping.
func (s *Steward) halt(l *Lease, keep bool) {
	if l.Warned = false; l.State == Active {
		l.Ran[len(l.Ran)-1].To = s.now
	}
	for i := range l.VMs {
		n, goal := &l.VMs[i], Gone
		if delete(s.seats, n.Name); keep && n.Existed {
			goal = Kept
		}
		if n.Goal != "" && n.Goal != goal && n.Goal != Gone {
			s.tend(l, n, goal)
		}
	}
}

// setBack takes down the nodes that did come up, since a lease has all or none, and tries again later.
func (s *Steward) setBack(l *Lease, cause error) {
	if l.Failures++; l.Failures >= mostFailures || l.Market != nil || errors.Is(cause, providers.ErrConfig) {
		s.finish(l, Failed, "its nodes could not all be started: "+cause.Error())
		return
	}
	s.halt(l, true)
	if l.State, l.Why, s.unsaved = Waiting, "its nodes could not all be started, and will be tried again: "+cause.Error(), true; len(l.Ran) > 0 {
		l.State = Suspended
	}
	breaches, _ := s.calendar.Retry(s.now, l.ID, 0, s.now+retryAfter) // a lease that is starting is open there
	s.noteBreaches(breaches)
}

func (s *Steward) finish(l *Lease, state LeaseState, why string) {
	s.halt(l, l.Keep > 0)
	_ = s.calendar.Release(s.now, l.ID) // it may be in a paid pool
	l.State, l.Why, l.AtRisk, l.Grants, l.KeptUntil, s.unsaved = state, why, false, nil, s.now, true
	if m := l.Market; m != nil {
		// Its nodes stopped themselves on time, and the budget covers their disks from then.
		m.End, l.KeptUntil = min(m.End, max(m.From, s.now)), min(m.End, s.now)
	}
	text := "has ended"
	if state == Failed {
		text = "has failed: " + why
	}
	if slices.ContainsFunc(l.VMs, func(n Node) bool { return n.Goal == Kept }) {
		l.KeptUntil += l.Keep
		text += "; its disks are kept until " + date(l.KeptUntil)
	}
	s.tellOf(l, LeaseOver, text)
}

func (s *Steward) expire(l *Lease) {
	if l.VMs == nil || !s.due(l.KeptUntil) {
		return
	}
	if s.halt(l, false); l.all(atRest) {
		if l.VMs, s.unsaved = nil, true; l.State == Ended {
			l.State = Removed
		}
	}
}

func (s *Steward) release(l *Lease, deleteDisks bool) error {
	if deleteDisks {
		l.Keep, l.KeptUntil = 0, min(l.KeptUntil, s.now)
	}
	if !l.over() {
		s.finish(l, Ended, "it was released")
	}
	return nil
}

func (s *Steward) tellOf(l *Lease, kind NoticeKind, text string) {
	s.emit(Notice{Kind: kind, Owner: l.Owner, Lease: l.ID, Text: "lease " + l.ID + " " + text})
}
