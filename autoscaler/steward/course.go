package steward

import (
	"errors"
	"fmt"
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
		if booked, _ := s.calendar.Get(l.ID); !l.Warned && len(booked.Spans) > 1 { // the first is being vacated
			s.tellOf(l, LeaseEnding, "is suspended to make way for another, until "+date(booked.Spans[1].Start)+"; its disks are kept, but not its memory")
		}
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
	s.unholdPatient()
	s.unholdWorkersFrom(s.vacates(l))
	breaches, err := s.calendar.Started(s.now, l.ID)
	if err == nil && s.now < booked.Spans[0].Start+noticeable {
		breaches = slices.DeleteFunc(breaches, func(b lease.Breach) bool { return b.ID == l.ID })
	}
	s.noteBreaches(breaches)
}

// unholdWorkersFrom lets a slow start delay the workers that were to follow, until stock is next taken.
func (s *Steward) unholdWorkersFrom(at float64) {
	for key, h := range s.held { // in any order, since leases move only afterwards
		if isWorker(key.of) && h.From >= at-rounding {
			s.unhold(key)
		}
	}
}

func (s *Steward) timeUp(l *Lease) {
	if l.State == Active {
		s.finish(l, Ended, "")
	} else {
		s.finish(l, Failed, "its time ran out before its nodes were running")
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

// setBack takes down the nodes that did come up, since a lease has all or none, and tries again later.
func (s *Steward) setBack(l *Lease, cause error) {
	if l.Failures++; l.Failures >= mostFailures || l.Market != nil || errors.Is(cause, providers.ErrConfig) {
		s.finish(l, Failed, "its nodes could not all be started: "+cause.Error())
		return
	}
	s.halt(l, true)
	if l.State, l.Why, s.unsaved = Waiting, "its nodes could not all be started, and will be tried again: "+cause.Error(), true; l.hasRun() {
		l.State = Suspended
	}
	breaches, _ := s.calendar.Retry(s.now, l.ID, 0, s.now+retryAfter) // a lease that is starting is open there
	s.noteBreaches(breaches)
}

func (s *Steward) finish(l *Lease, state LeaseState, why string) {
	s.halt(l, l.Keep > 0)
	_ = s.calendar.Release(s.now, l.ID) // it may be in a paid pool
	l.State, l.Why, l.AtRisk, l.KeptUntil, s.unsaved = state, why, false, s.now, true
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
		_ = s.calendar.Forget(s.now, l.ID) // its time there may have passed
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
