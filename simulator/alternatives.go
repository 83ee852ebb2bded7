package simulator

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/spillway/spillway/jobs/units"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/sla"
)

// An Alternative is what a job would cost with another deadline, whatever its budget.
// Times are seconds from submission.
type Alternative struct {
	Deadline     float64 // +Inf for none
	Finish, Cost float64
	Asked        bool // it is the job's own deadline
	// Rough is set if a shorter search priced it, so that a quote for this deadline may differ.
	Rough bool
	// OverBudget is set if the job's budget would not do for it.
	OverBudget bool
}

const (
	// The alternatives of a job up to this size are priced as its quote is, which doubles the time of both.
	quotedAlternatives = 50
	// The alternatives of a larger job are its first plans, without the monitor's later savings.
	watchedAlternatives = 2000
)

// The deadlines at the two ends of the alternatives.
const impossible, none = 1e-9, 0

// Alternatives prices deadlines from the earliest that can be met to none at all.
// expected is the job's own run, from its Quote.
func Alternatives(ctx context.Context, cloud *providers.Cloud, job Job, expected Outcome, options Options) ([]Alternative, error) {
	rough, budget := job.Graph.Tasks() > quotedAlternatives, job.terms().Budget
	if options.NoTrace, options.Observe = true, nil; rough {
		options = options.aside(job)
	}
	options.NoMonitor = options.NoMonitor || job.Graph.Tasks() > watchedAlternatives
	run := func(deadline float64) (*Result, error) {
		if deadline == impossible { // only its refusal is wanted
			return runUntil(ctx, cloud, []Job{job.under(deadline, nil)}, options, (*world).planned)
		}
		if budget != nil && !rough { // a budget steers a run even where it is enough
			within, err := Run(ctx, cloud, []Job{job.under(deadline, budget)}, options)
			if err != nil || within.Jobs[0].OnTime() && !within.Jobs[0].refusedForMoney() {
				return within, err
			}
		}
		return sketch(ctx, cloud, job.under(deadline, nil), options)
	}
	price := func(deadlines ...float64) ([]*Result, error) {
		var runs []func() (*Result, error)
		for _, deadline := range deadlines {
			runs = append(runs, func() (*Result, error) { return run(deadline) })
		}
		return together(job, runs)
	}
	ends, err := price(impossible, none)
	if err != nil {
		return nil, err
	}
	quickest, cheapest := ends[0].Jobs[0], ends[1].Jobs[0]
	if quickest.Unmet == nil || math.IsInf(quickest.Unmet.Finish, 1) {
		return nil, nil
	}
	deadlines := between(quickest.Unmet.Finish, cheapest.Finish, expected.Goal.Deadline)
	results, err := price(deadlines...)
	if err != nil {
		return nil, err
	}
	var list []Alternative
	for _, r := range append(results, ends[1]) {
		if o := r.Jobs[0]; o.OnTime() {
			over := budget != nil && !o.Goal.HasBudget() && (!rough || o.Spent > *budget)
			list = append(list, Alternative{Deadline: o.Goal.Deadline - job.Arrival, Finish: o.Finish, Cost: o.Spent, Rough: rough, OverBudget: over})
		}
	}
	if expected.Goal.HasDeadline() && expected.OnTime() {
		list = append(list, Alternative{Deadline: expected.Goal.Deadline, Finish: expected.Finish, Cost: expected.Spent, Asked: true})
	}
	slices.SortFunc(list, func(a, b Alternative) int { return cmp.Compare(a.Deadline, b.Deadline) })
	return list, nil
}

// under returns the job with other terms. With no deadline it spends as little as it can.
func (j Job) under(deadline float64, budget *float64) Job {
	terms := j.terms()
	terms.Deadline, terms.Budget = sla.Deadline{After: units.Seconds(deadline)}, budget
	if j.Terms = &terms; deadline == none {
		terms.Policy = sla.Cost
	}
	return j
}

func (o Outcome) refusedForMoney() bool { return o.Unmet != nil && o.Unmet.Cost > o.Unmet.Budget }

// between picks round deadlines from the earliest finish up to the cheapest, about the job's own.
func between(earliest, cheapest, own float64) []float64 {
	var picks []float64
	if own > earliest && own < cheapest {
		picks = []float64{earliest, own / 2, own * 3 / 4, own * 3 / 2, own * 2}
	} else {
		for step := range 4 {
			picks = append(picks, earliest*math.Pow(cheapest/earliest, float64(step)/4))
		}
	}
	var deadlines []float64
	for _, d := range picks {
		if round := roundUp(d); d >= earliest && round < cheapest && round != own {
			deadlines = append(deadlines, round)
		}
	}
	slices.Sort(deadlines)
	return slices.Compact(deadlines)
}

// roundUp gives a time that a person might type, at most a twentieth later.
func roundUp(seconds float64) float64 {
	unit := 1.0
	for _, u := range []float64{5, 10, 30, 60, 300, 600, 1800, 3600} {
		if u <= seconds/20 {
			unit = u
		}
	}
	return math.Ceil(seconds/unit) * unit
}
