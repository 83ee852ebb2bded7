package autoscaler

import (
	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/sla"
	"github.com/spillway/spillway/workflow"
)

// A JobState is how far a job has come.
type JobState string

// A job that is neither JobPlanning nor JobRunning has ended.
const (
	JobPlanning   JobState = "planning"
	JobRunning    JobState = "running"
	JobDone       JobState = "done"
	JobFailed     JobState = "failed"
	JobCanceled   JobState = "canceled"
	JobRefused    JobState = "refused"
	JobOverBudget JobState = "over budget" // the rest needs paid VMs or egress, and the money is spent
)

// A JobStatus is a job's progress.
type JobStatus struct {
	State JobState
	Why   string // for a job that ended early, the reason
	Goal  sla.Goal
	// Tasks are counted by state. Skipped ones descend from a failed task.
	Tasks, Running, Done, Failed, Skipped int
	Submitted                             float64
	// Finish is when the job ended, or is expected to. AtRisk is set if that may be too late.
	Finish float64
	AtRisk bool
	// Spent is the bill so far, of which Egress is for files. Expected is the bill at the end.
	Spent, Egress, Expected float64
}

// A VMStatus describes a VM that has been requested and not yet released.
type VMStatus struct {
	ID        plan.VMID
	Offer     *providers.Offer
	Booting   bool
	Running   int // tasks
	Owner     string
	Requested float64
	Cost      float64 // so far
	Why       string  // it was started
}

// A TaskStatus is where a task ran, runs, or is planned to run.
type TaskStatus struct {
	State plan.State
	VM    plan.VMID
	// Start and End are as planned while it waits. End is as expected while it runs.
	Start, End float64
	Attempts   int // so far; known only while the job is live
}

// Task returns the state of one task of a job that was submitted.
func (s *Scaler) Task(id plan.JobID, n workflow.Node) TaskStatus {
	j := s.jobs[id]
	if j == nil {
		return TaskStatus{VM: plan.NoVM}
	}
	s.relabel()
	t := j.tasks[n]
	status := TaskStatus{t.State, t.VM, t.Start, t.End, int(j.tries[n].All)}
	if t.State != plan.Waiting && t.State != plan.Skipped {
		status.Attempts++
	}
	return status
}

// Job returns the progress of a job that was submitted.
func (s *Scaler) Job(id plan.JobID) JobStatus {
	j := s.jobs[id]
	if j == nil {
		return JobStatus{}
	}
	status := JobStatus{
		State: j.state, Why: j.why, Goal: j.goal, Submitted: j.submitted, Finish: j.ended,
		Tasks: j.graph.Tasks(), Running: j.count[plan.Running], Done: j.count[plan.Done],
		Failed: j.count[plan.Failed], Skipped: j.count[plan.Skipped],
		Spent: s.spent(j), Egress: j.egress,
	}
	status.Expected = status.Spent
	switch j.state {
	case JobPlanning:
		status.Finish = never
	case JobRunning:
		status.Finish, status.Expected = s.reading(j).Expected(), max(status.Spent, j.cost)
		status.AtRisk = j.atRisk || status.Finish > j.goal.Deadline+slack
	default:
	}
	return status
}

// Unmet returns why a job's last plan does not meet its terms, or nil if it does.
func (s *Scaler) Unmet(id plan.JobID) *plan.Refusal {
	if j := s.jobs[id]; j != nil {
		return j.unmet
	}
	return nil
}

// VMs lists the VMs that exist, oldest first.
func (s *Scaler) VMs() []VMStatus {
	var list []VMStatus
	for _, v := range s.fleet {
		if v.exists() {
			list = append(list, VMStatus{v.id, v.offer, v.state == booting, len(v.running), v.owner, v.requested, v.costAt(s.now), v.why})
		}
	}
	return list
}

// Lessons returns what a job has shown about its runtimes, for its next run.
func (s *Scaler) Lessons(id plan.JobID) []sla.Lesson {
	if j := s.jobs[id]; j != nil {
		return j.estimator.Lessons()
	}
	return nil
}
