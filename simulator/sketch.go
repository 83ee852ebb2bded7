package simulator

import (
	"context"
	"slices"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
)

// sketch is Run for a comparison, which needs only a job's finish and cost. Where a large job's run
// would follow a first plan that meets its terms, it takes them from that plan.
func sketch(ctx context.Context, cloud *providers.Cloud, job Job, options Options) (*Result, error) {
	if job.Graph.Tasks() <= watchedQuote || !goesAsPlanned(job, options) {
		return Run(ctx, cloud, []Job{job}, options)
	}
	result, err := runUntil(ctx, cloud, []Job{job}, options, func(w *world) bool {
		return w.over() || w.planned() && w.outcomes[0].Unmet == nil
	})
	if err != nil {
		return nil, err
	}
	if o := &result.Jobs[0]; o.State == autoscaler.JobRunning {
		o.State, o.Spent = autoscaler.JobDone, o.Expected
	}
	return result, nil
}

// goesAsPlanned reports whether the world holds nothing that a plan does not know of.
func goesAsPlanned(job Job, options Options) bool {
	limited := slices.ContainsFunc(job.Graph.Job().Tasks, func(t jobs.Task) bool { return t.Timeout > 0 })
	return options.NoMonitor && options.Private == nil && job.Actual == nil && options.Faults == Faults{} && !limited
}

// planned reports whether a lone job has its first plan, or has ended without one.
func (w *world) planned() bool { return len(w.accepted) > 0 || w.over() }
