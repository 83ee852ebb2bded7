package plan

import (
	"fmt"
	"math"

	"github.com/spillway/spillway/jobs/units"
)

// A Refusal says why a job's terms cannot be met, and which terms could be. Times are seconds
// from submission. Deadline and Budget are +Inf if the job has none.
type Refusal struct {
	Deadline, Budget float64
	// Finish and Cost belong to the nearest plan that money can buy: one that meets the
	// deadline or, if none does, the quickest. Cost is the budget that it needs.
	Finish, Cost float64
	// Affordable is the earliest finish within the budget, or +Inf if that buys no finish at all.
	Affordable float64
	// Outsized names a private type that would suit the job, but is larger than every host.
	Outsized string
}

// Since counts the times from so many seconds after submission instead.
func (r *Refusal) Since(age float64) *Refusal {
	later := *r
	later.Deadline, later.Finish, later.Affordable = r.Deadline-age, r.Finish-age, r.Affordable-age
	return &later
}

func (r *Refusal) Error() string {
	deadline, cost := units.FormatDuration(r.Deadline), units.FormatMoney(roundUp(r.Cost))
	var text string
	switch {
	case math.IsInf(r.Finish, 1) && r.Outsized != "":
		return fmt.Sprintf("no host of the private cloud is large enough for %s: give its pool a smaller type that suits the tasks", r.Outsized)
	case math.IsInf(r.Finish, 1):
		return "no VM that can run this job is to be had"
	case r.Finish > r.Deadline:
		text = fmt.Sprintf("the deadline of %s cannot be met", deadline)
		if r.Deadline < 0 {
			text = fmt.Sprintf("the deadline passed %s ago", units.FormatDuration(-r.Deadline))
		}
		text += ": leaving a margin, the earliest finish is in " + whole(r.Finish)
		if r.Cost > 0 {
			text += ", with a budget of " + cost
		}
	case math.IsInf(r.Deadline, 1):
		text = "the job needs paid VMs and a budget of " + cost
	default:
		text = fmt.Sprintf("the deadline of %s needs a budget of %s", deadline, cost)
	}
	switch budget := units.FormatMoney(r.Budget); {
	case r.Cost <= r.Budget:
		return text
	case math.IsInf(r.Affordable, 1):
		return fmt.Sprintf("%s; the budget of %s cannot finish it", text, budget)
	default:
		return fmt.Sprintf("%s; the budget of %s allows a finish in %s", text, budget, whole(r.Affordable))
	}
}

// Advice is rounded up to the last figure that is printed, so that taking it as it stands works.
func roundUp(amount float64) float64 {
	unit := 0.01
	if amount < 0.1 {
		unit = 0.0001
	}
	return math.Ceil(amount/unit-1e-7) * unit
}

func whole(seconds float64) string {
	unit := 1.0
	switch {
	case seconds >= 24*3600:
		unit = 3600
	case seconds >= 3600:
		unit = 60
	}
	return units.FormatDuration(math.Ceil(seconds/unit) * unit)
}
