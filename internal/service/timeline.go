package service

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/autoscaler/trace"
	"github.com/spillway/spillway/internal/controller"
	"github.com/spillway/spillway/internal/display/report/timeline"
	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/workflow"
)

// Timeline implements api.Backend. Running attempts end at the present. VMs that also served the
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
	t := trace.Trace{Cost: job.Cost, Makespan: job.Ended, Jobs: []trace.Job{job}, Runs: make([]trace.Run, 0, job.Done+view.Tasks.Running)}
	labels := map[string]string{} // by name
	err = s.state.Attempts(j.record.Run.Job, store.AttemptFilter{}, func(a *store.PastAttempt) {
		if labels[a.VM] == "" {
			labels[a.VM] = controller.VMLabel(a.VM)
		}
		t.Runs = append(t.Runs, trace.Run{
			Node: a.Node, Task: a.Task, VM: labels[a.VM], Start: since(a.Started), End: since(a.Started.Add(a.Elapsed)), Outcome: a.Outcome,
		})
	})
	rentals, failure := s.state.StartedFor(j.record.Run.Job, slices.Collect(maps.Keys(labels))...)
	present, lapse := s.state.Unreleased(s.tag)
	if err := cmp.Or(err, failure, lapse); err != nil {
		return nil, err
	}
	listed, others := byLabel(rentals), byLabel(present)
	for n, task := range s.running(j, view.Tasks.Running) {
		if listed[task.Label] == nil {
			if others[task.Label] == nil {
				continue // its VM has only just come
			}
			listed[task.Label], rentals = others[task.Label], append(rentals, *others[task.Label])
		}
		start := min(since(s.controller.Time(task.Start)), job.Ended)
		t.Runs = append(t.Runs, trace.Run{Node: n, Task: j.ID(n), VM: task.Label, Start: start, End: job.Ended, Outcome: timeline.Running})
	}
	cloud := providers.Cloud{Pools: slices.Clone(s.config.Cloud.Pools)}
	soFar := map[string]float64{} // the record has what is committed, which runs ahead of the bill
	for _, vm := range s.controller.VMs() {
		soFar[vm.Label] = vm.Cost
	}
	for _, r := range rentals {
		if cost, exists := soFar[controller.VMLabel(r.Name)]; exists {
			r.Cost = cost
		}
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

func byLabel(rentals []store.Rental) map[string]*store.Rental {
	found := make(map[string]*store.Rental, len(rentals))
	for i, r := range rentals {
		found[controller.VMLabel(r.Name)] = &rentals[i]
	}
	return found
}

// running yields a job's running tasks, and looks no further once it has found so many.
func (s *Service) running(j opened, count int) iter.Seq2[workflow.Node, controller.Task] {
	return func(yield func(workflow.Node, controller.Task) bool) {
		for from, end := workflow.Node(0), workflow.Node(j.Tasks()); j.live != nil && count > 0 && from < end; from += widestStride {
			for i, task := range s.controller.Tasks(j.live.run, from, min(from+widestStride, end)) {
				if task.State != plan.Running || task.Label == "" {
					continue
				}
				if count--; !yield(from+workflow.Node(i), task) {
					return
				}
			}
		}
	}
}
