package autoscaler

import (
	"fmt"
	"slices"

	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/autoscaler/trace"
)

// A Recorder turns a Scaler's actions into a trace.
type Recorder struct {
	scaler *Scaler
	epoch  float64
	trace  trace.Trace
	vms    map[plan.VMID]int
	jobs   map[plan.JobID]int
	ids    []plan.JobID
}

// NewRecorder records s, with times counted from epoch on its clock.
func NewRecorder(s *Scaler, epoch float64) *Recorder {
	return &Recorder{scaler: s, epoch: epoch, vms: map[plan.VMID]int{}, jobs: map[plan.JobID]int{}}
}

// Record takes one action of the step that has just been made.
func (r *Recorder) Record(a Action) {
	now := r.scaler.now - r.epoch
	switch a := a.(type) {
	case Accepted:
		r.jobs[a.Job], r.ids = len(r.ids), append(r.ids, a.Job)
	case StartVM:
		r.vms[a.VM] = len(r.trace.VMs)
		r.trace.VMs = append(r.trace.VMs, trace.VM{
			ID: fmt.Sprintf("vm-%d", len(r.trace.VMs)+1), Pool: a.Offer.Pool.Name, Type: a.Offer.Type.Name,
			Spot: a.Offer.Spot, Requested: now, Ready: now, Released: now,
		})
	case StopVM:
		vm := &r.trace.VMs[r.vms[a.VM]]
		vm.Released, vm.Cost = now, a.Cost
		vm.Ready = min(now, r.scaler.vms[a.VM].ready-r.epoch)
	case AttemptEnded:
		if runs := r.trace.Runs; len(runs) == cap(runs) { // append would copy a long list many times more
			r.trace.Runs = slices.Grow(runs, len(runs))
		}
		r.trace.Runs = append(r.trace.Runs, trace.Run{
			Job: r.jobs[a.Job], Node: a.Task, VM: r.trace.VMs[r.vms[a.VM]].ID,
			Start: a.Start - r.epoch, End: a.End - r.epoch, Outcome: a.Outcome, Egress: a.Egress,
		})
	default:
	}
}

// Trace returns what has been recorded. Jobs are listed in the order of their acceptance.
func (r *Recorder) Trace() *trace.Trace {
	t := r.trace
	for _, id := range r.ids {
		j, status := r.scaler.jobs[id], r.scaler.Job(id)
		job := trace.Job{
			Name: j.graph.Job().Name, Submitted: j.submitted - r.epoch, Ended: min(status.Finish, r.scaler.now) - r.epoch,
			Cost: status.Spent - j.carried, Egress: status.Egress, Carried: j.carried, Done: status.Done,
		}
		if j.goal.HasDeadline() {
			job.Deadline = new(j.goal.Deadline - r.epoch)
		}
		if j.goal.HasBudget() {
			job.Budget = new(j.goal.Budget)
		}
		t.Jobs, t.Cost, t.Makespan = append(t.Jobs, job), t.Cost+job.Cost, max(t.Makespan, job.Ended)
	}
	for i := range t.Runs {
		run := &t.Runs[i]
		run.Task = r.scaler.jobs[r.ids[run.Job]].graph.ID(run.Node)
	}
	return &t
}
