package service

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/spillway/spillway/autoscaler/trace"
	"github.com/spillway/spillway/internal/controller"
	"github.com/spillway/spillway/internal/report/timeline"
	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/workflow"
)

// Timeline implements api.Backend. It shows the attempts that have ended. VMs that also served the
// owner's other jobs are cut to this one's span.
func (s *Service) Timeline(_ context.Context, id string) (*timeline.Timeline, error) {
	j, err := s.open(id)
	if err != nil {
		return nil, err
	}
	view, end := s.view(j.record, j.live), time.Now()
	if view.State.Ended() {
		end = view.Finish
	}
	since := func(t time.Time) float64 { return max(0, t.Sub(view.Submitted).Seconds()) }
	job := trace.Job{Name: view.Name, Ended: since(end), Budget: view.Budget, Cost: view.Spent, Egress: view.Egress, Done: view.Tasks.Done}
	if !view.Deadline.IsZero() {
		job.Deadline = new(since(view.Deadline))
	}
	t := trace.Trace{Cost: job.Cost, Makespan: job.Ended, Jobs: []trace.Job{job}}
	err = s.state.Attempts(j.record.Run.Job, store.AttemptFilter{}, func(a *store.PastAttempt) {
		t.Runs = append(t.Runs, trace.Run{
			Node: a.Node, Task: a.Task, VM: controller.VMLabel(a.VM), Start: since(a.Started), End: since(a.Started.Add(a.Elapsed)), Outcome: a.Outcome,
		})
	})
	rentals, failure := s.state.RentalsOf(j.record.Run.Job) // after the attempts, so that each has its VM
	if err := cmp.Or(err, failure); err != nil {
		return nil, err
	}
	cloud := providers.Cloud{Pools: slices.Clone(s.config.Cloud.Pools)}
	for _, r := range rentals {
		if !slices.ContainsFunc(cloud.Pools, func(p providers.Pool) bool { return p.Name == r.Pool }) {
			cloud.Pools = append(cloud.Pools, providers.Pool{Name: r.Pool, Paid: r.Cost > 0}) // it has left the configuration
		}
		released := min(since(cmp.Or(r.Released, end)), job.Ended)
		t.VMs = append(t.VMs, trace.VM{
			ID: controller.VMLabel(r.Name), Pool: r.Pool, Type: r.Type, Spot: r.Spot, Cost: r.Cost,
			Requested: min(since(r.Requested), released), Ready: min(since(cmp.Or(r.Joined, end)), released), Released: released,
		})
	}
	return timeline.Of(&t, []*workflow.Graph{j.Graph}, &cloud)
}
