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

// MaxLeases is how many may be on record, counting those that ended in the last week.
const MaxLeases = 20_000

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
	// Quotes are by pool too. One that names a Type is the only one on offer there.
	Quotes []Quote
}

// A Quote is a paid type that boots a lease's image, and what that image's disks cost an hour.
type Quote struct {
	Type      string
	DiskPrice float64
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
	// Overbooks are the hosts that had room for it only by overbooking.
	Overbooks []string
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

func (l *Lease) hasRun() bool { return len(l.Ran) > 0 }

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

func (s *Steward) extend(l *Lease, r ExtendLease) error {
	switch {
	case l.over():
		return s.reopen(l, r)
	case r.Deadline != 0 && l.Kind != lease.ByDeadline:
		return &jobs.Error{Err: fmt.Errorf("lease %s has no deadline to move", l.ID)}
	case l.Market != nil:
		return s.extendRental(l, r)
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
