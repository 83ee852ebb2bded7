package autoscaler

import (
	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/sla"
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
	JobOverBudget JobState = "over budget" // the rest needs paid VMs, and the money is spent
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
	ID      plan.VMID
	Offer   *providers.Offer
	Booting bool
	Running int // tasks
}
