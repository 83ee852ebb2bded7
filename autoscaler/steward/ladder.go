package steward

import (
	"slices"

	"github.com/spillway/spillway/autoscaler/lease"
	"github.com/spillway/spillway/autoscaler/overbook"
	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/jobs"
)

// A Rung is a way to meet a need for private capacity.
type Rung string

// The rungs, from the bottom.
const (
	Free       Rung = "free"
	Overbooked Rung = "overbook"
	Recycling  Rung = "recycle"
	Later      Rung = "wait"
	Burst      Rung = "burst"
	Refused    Rung = "refuse"
)

// A need is for some VMs of one size, together.
type need struct {
	key         string // its own bookings are no obstacle
	size        jobs.Resources
	nodes       int
	application string
	project     string
	hasServer   bool // it takes no more quota than it has

	start, until float64
	standing     bool     // it may stay after until, where no lease is promised the room
	booked       bool     // the calendar already holds its room
	hosts        []string // one for each VM, if they are fixed
	prefers      string
	worker       bool
	promise      promise

	worst class // that may be made to go for it
	// Work that is patient waits rather than shut down an idle VM.
	patient bool
	// later and burst are nil where those rungs are closed to the need. Each says whether it works,
	// and changes nothing. With oust, later disregards the workers whose jobs have no deadline.
	later func(oust bool) (reason string, works bool)
	burst func() (reason string, works bool)
}

// A promise says how a need stands to a time that it must keep.
type promise int

const (
	unpromised promise = iota
	sought             // it is to be promised a later start, by which overbooked room may have gone
	nearing            // it has been, and that is minutes away
	fallenDue          // that time has come
)

func (n *need) mayOust(k class) bool { return k <= n.worst }

// spares reports whether occupants of a class are sure to go for those that the need leaves short.
func (n *need) spares(k class) bool { return k <= unused || k >= patient && n.mayOust(k) }

func (n *need) quota() plan.Allowance {
	if n.hasServer {
		return plan.Allowance{}
	}
	return plan.ForOne(n.size)
}

func (n *need) within(quota plan.Allowance) bool {
	return n.hasServer || lease.Fits(quota.Resources, n.size) >= n.nodes && int(quota.Servers) >= n.nodes
}

// A placement is a host for one VM, and who must go first.
type placement struct {
	host    string
	verdict overbook.Verdict
	victims []string
	awaits  []string // those whose quota it needs
	leavers []string // all whose room it was judged to have, with the victims
	worst   class
}

// A ruling is a Decision with what it takes to carry it out.
type ruling struct {
	Decision
	placements []placement // on the first three rungs
	ousts      bool        // on the fourth
}

// A step is one way to seat a VM on the first three rungs, at some cost to others.
type step struct {
	worst     class // that may be made to go
	overbooks bool
	quick     bool // it counts on no recycling, not even one under way, since that takes minutes
}

// steps lists those that are open to the need, in the order in which it takes them.
func (n *need) steps() []step {
	steps := []step{{worst: finished}, {worst: finished, overbooks: true}}
	switch n.promise {
	case nearing:
		steps = slices.Insert(steps, 1, step{worst: unused}) // overbooked room may be gone in a few minutes
	case fallenDue:
		steps = slices.Insert(steps, 0, step{finished, false, true}, step{finished, true, true}, step{pressed, true, true})
	case unpromised, sought:
	}
	for worst := unused; worst <= pressed; worst++ {
		steps = append(steps, step{worst: worst, overbooks: true})
	}
	for i := range steps {
		steps[i].overbooks = steps[i].overbooks && n.promise != sought
	}
	return slices.DeleteFunc(slices.Compact(steps), func(s step) bool { return s.worst > n.worst })
}

// climb is the admission ladder. It takes the first rung that works, and changes nothing.
func (s *Steward) climb(n *need) ruling { return s.climbIn(nil, n) }

// climbIn starts with a hall for the need, unless that is nil.
func (s *Steward) climbIn(h *hall, n *need) ruling {
	steps, lowest := n.steps(), 0
	for i, step := range steps {
		if step.worst == idle && n.patient {
			if reason, works := n.later(false); works {
				return ruling{Decision: Decision{Later, reason}}
			}
		}
		if h == nil {
			h = s.hallFor(n)
		}
		switch placements := h.seatAll(n, steps[lowest:i+1]); {
		case len(placements) == n.nodes:
			return ruling{Decision: s.explain(placements), placements: placements}
		case len(placements) > 0:
			h = nil // they are all seated anew
		case n.hosts == nil:
			lowest = i + 1 // these steps have no room even for one
		}
	}
	for _, oust := range []bool{false, true} {
		if n.later == nil {
			break
		}
		if reason, works := n.later(oust); works {
			return ruling{Decision: Decision{Later, reason}, ousts: oust}
		}
	}
	shortage := s.shortage(n)
	if n.burst != nil {
		reason, works := n.burst()
		if shortage += "; " + reason; works {
			return ruling{Decision: Decision{Burst, shortage}}
		}
	}
	return ruling{Decision: Decision{Refused, shortage}}
}

// seatAll gives each VM the lowest of some steps that works, and stops at the first that has none.
func (h *hall) seatAll(n *need, steps []step) (placements []placement) {
	for lowest := 0; lowest < len(steps) && len(placements) < n.nodes; {
		p, found := h.seat(n, len(placements), steps[lowest])
		if !found {
			lowest++
			continue
		}
		if placements = append(placements, p); n.hosts != nil {
			lowest = 0 // the next VM may have another host
		}
	}
	return placements
}

func victimsOf(placements []placement) (victims []string) {
	for _, p := range placements {
		victims = slices.Concat(victims, p.victims)
	}
	return victims
}
