package sla

import "math"

// A Reading sets a job's plan beside what has happened since it was made.
type Reading struct {
	Now, Submitted, Deadline float64
	Finish                   float64 // as planned
	// Behind and Ahead are the largest gaps, each way, between an actual and a planned start or end.
	Behind, Ahead float64
	// Growth is the work that is left by today's estimates, over the same by the plan's.
	Growth float64
	// Margin is the safety margin that today's doubts call for, over the one in the plan.
	Margin float64
	// Paying is set if the rest of the plan costs money.
	Paying bool
	// Planned is when the plan was made, and Waiting how many tasks a new one would have to place.
	Planned float64
	Waiting int
}

// A Verdict says whether a plan still stands and, if not, why.
type Verdict string

// Every verdict but OnTrack calls for a new plan.
const (
	OnTrack   Verdict = ""
	AtRisk    Verdict = "the job is behind its plan"
	CouldSave Verdict = "a cheaper plan may be possible"
	Outdated  Verdict = "the estimates have changed"
)

const (
	checksInTimeLeft = 25
	shortestInterval = 0.1 // seconds

	// Shares of the time left by which a job may stray from its plan.
	tightTolerance = 0.01
	looseTolerance = 0.2

	// A margin that has shrunk to this share of the plan's is worth a new plan.
	marginToSave = 0.8
	// A job that pays nothing may use up this share of its time in hand before a new plan.
	spareToLose = 1.0 / 8
	// The time left counts as this share of the job's age at least.
	leastLeft = 1.0 / 8
	// A plan takes time to make, so it stands for this share of the time left for each waiting
	// task, and for no more than tightTolerance.
	standsPerTask = 1e-7
)

// Expected is when the job will finish if the plan is kept.
func (r Reading) Expected() float64 {
	return r.Now + max(0, r.Finish+r.Behind-r.Now)*r.Growth
}

// Check gives the monitor's verdict.
func (r Reading) Check() Verdict {
	left, slip := r.timeLeft(), r.Expected()-r.Finish
	gain := max(r.Ahead, -slip)
	inHand := spareToLose * max(0, r.Deadline-r.Finish)
	if r.Paying {
		inHand = 0
	}
	switch {
	case r.Now-r.Planned < min(standsPerTask*float64(r.Waiting), tightTolerance)*min(left, r.Expected()-r.Now):
		return OnTrack
	case max(slip, r.Behind) > max(tightTolerance*left, inHand):
		return AtRisk
	case r.Paying && (gain > tightTolerance*left || r.Margin < marginToSave && !math.IsInf(r.Deadline, 1)):
		return CouldSave
	case max(slip, gain) > looseTolerance*max(r.Finish-r.Now, r.Now-r.Submitted):
		return Outdated
	default:
		return OnTrack
	}
}

// Next is when to check again. Checks come often at first, when most is learned, and again as
// time runs out.
func (r Reading) Next() float64 {
	age := r.Now - r.Submitted
	return r.Now + max(shortestInterval, min(age/2, r.timeLeft()/checksInTimeLeft))
}

// timeLeft has a floor, so that checks do not pile up without end as the deadline nears.
func (r Reading) timeLeft() float64 {
	end := r.Deadline
	if math.IsInf(end, 1) || end < r.Now {
		end = r.Expected()
	}
	return max(end-r.Now, leastLeft*(r.Now-r.Submitted))
}
