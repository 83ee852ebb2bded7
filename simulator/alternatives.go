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
}

// The alternatives of a larger job are its first plans, without the monitor's later savings.
const watchedAlternatives = 2000

// Alternatives prices deadlines from the earliest that can be met to none at all.
// expected is the job's own run, from its Quote.
func Alternatives(ctx context.Context, cloud *providers.Cloud, job Job, expected Outcome, options Options) ([]Alternative, error) {
	options = options.aside(job)
	options.NoMonitor = options.NoMonitor || job.Graph.Tasks() > watchedAlternatives
	const impossible, none = 1e-9, 0
	price := func(deadlines ...float64) ([]*Result, error) {
		var runs []func() (*Result, error)
		for _, deadline := range deadlines {
			other, terms := job, job.terms()
			terms.Deadline, terms.Budget = sla.Deadline{After: units.Seconds(deadline)}, nil
			if other.Terms = &terms; deadline == none {
				terms.Policy = sla.Cost
			}
			runs = append(runs, func() (*Result, error) {
				if deadline == impossible { // only its refusal is wanted
					return runUntil(ctx, cloud, []Job{other}, options, (*world).planned)
				}
				return sketch(ctx, cloud, other, options)
			})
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
	for i, r := range results {
		if o := r.Jobs[0]; o.OnTime() {
			list = append(list, Alternative{Deadline: deadlines[i], Finish: o.Finish, Cost: o.Spent})
		}
	}
	if expected.Goal.HasDeadline() && expected.OnTime() {
		list = append(list, Alternative{expected.Goal.Deadline, expected.Finish, expected.Spent, true})
	}
	if cheapest.OnTime() {
		list = append(list, Alternative{Deadline: math.Inf(1), Finish: cheapest.Finish, Cost: cheapest.Spent})
	}
	slices.SortFunc(list, func(a, b Alternative) int { return cmp.Compare(a.Deadline, b.Deadline) })
	return list, nil
}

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
