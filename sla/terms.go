// Package sla holds what a job is promised and how that promise is watched: its terms, the
// estimates of its runtimes, and the monitor that asks for a new plan when reality departs
// from the old one.
//
// Like the rest of the core it has no clock. Times are seconds on the caller's clock.
package sla

import (
	"fmt"
	"math"
	"strings"
	"time"
)

// A Policy names the rule by which a job is planned.
type Policy string

// The policies. The zero Policy means Cost.
const (
	Cost        Policy = "cost"
	Performance Policy = "performance"
	Workflow    Policy = "workflow"
)

// ParsePolicy reads a policy's name in any letter case.
func ParsePolicy(name string) (Policy, error) {
	switch p := Policy(strings.ToLower(strings.TrimSpace(name))); p {
	case Cost, Performance, Workflow:
		return p, nil
	default:
		return "", fmt.Errorf("unknown policy %q: use cost, performance or workflow", name)
	}
}

// A Deadline is a span after submission or a moment. The zero Deadline is none.
type Deadline struct {
	After time.Duration
	At    time.Time
}

// Terms are what a job asks for, as its owner wrote them.
type Terms struct {
	Policy   Policy
	Deadline Deadline
	Budget   *float64 // nil is no cap; zero forbids spending
	MinMIPS  float64
}

// Hurried reports whether the terms give a reason to rent.
func (t Terms) Hurried() bool { return t.Deadline != Deadline{} || t.Policy == Performance }

// A Goal is a job's terms on the core's clock.
type Goal struct {
	Policy   Policy
	Deadline float64 // +Inf if there is none
	Budget   float64 // +Inf if there is none
	MinMIPS  float64
}

// Goal fixes the terms of a job submitted at a moment that the core's clock calls now.
func (t Terms) Goal(submitted time.Time, now float64) Goal {
	g := Goal{Policy: t.Policy, Deadline: math.Inf(1), Budget: math.Inf(1), MinMIPS: t.MinMIPS}
	if g.Policy == "" {
		g.Policy = Cost
	}
	if t.Budget != nil {
		g.Budget = *t.Budget
	}
	switch {
	case !t.Deadline.At.IsZero():
		g.Deadline = now + t.Deadline.At.Sub(submitted).Seconds()
	case t.Deadline.After > 0:
		g.Deadline = now + t.Deadline.After.Seconds()
	}
	return g
}

// HasDeadline reports whether the job must end by some time.
func (g Goal) HasDeadline() bool { return !math.IsInf(g.Deadline, 1) }

// HasBudget reports whether the job's spending is capped.
func (g Goal) HasBudget() bool { return !math.IsInf(g.Budget, 1) }
