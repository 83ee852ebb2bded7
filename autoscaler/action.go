package autoscaler

import (
	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/autoscaler/steward"
	"github.com/spillway/spillway/autoscaler/trace"
	"github.com/spillway/spillway/providers"
)

// An Action is something that the Scaler wants done or recorded. A shell takes them in order.
type Action interface{ action() }

// MakePlan asks for policy.Plan(Snapshot), to be returned as Planned. The search may run on
// another goroutine. Only one is asked for at a time.
type MakePlan struct{ Snapshot *plan.Snapshot }

// StartVM asks for a VM. The answer is VMJoined or VMLost.
type StartVM struct {
	VM    plan.VMID
	Offer *providers.Offer
	Job   plan.JobID // whose plan wants it
	Owner string
	Why   string
	Host  string // that the steward has chosen, if any
}

// StopVM releases a VM and settles its bill. The answer is VMStopped.
type StopVM struct {
	VM   plan.VMID
	Cost float64
	Why  string
}

// RunTask starts an attempt. The answer is TaskEnded, unless the VM is lost first.
type RunTask struct {
	Attempt
	VM plan.VMID
	// Failures counts this task's earlier failed attempts, and FailedTasks the job's tasks that
	// have failed for good. Aborted tells a final task that the job was aborted.
	Failures, FailedTasks int
	Aborted               bool
}

// KillTask stops an attempt. It needs no answer: its cores count as free at once.
type KillTask struct {
	Attempt
	VM plan.VMID
}

// AttemptEnded is the one result that counts for an attempt.
type AttemptEnded struct {
	Attempt
	VM         plan.VMID
	Start, End float64
	Outcome    trace.Outcome
	Again      bool    // the task goes back in the queue
	Egress     float64 // what its files cost to move
}

// Charged gives a job's new total of money spent or committed, earlier runs included. It comes
// before the action that commits the money, and falls when a VM is released early.
type Charged struct {
	Job   plan.JobID
	Total float64
	// OfVM is all that has been committed for the VM that the change is about, unless that is NoVM.
	VM   plan.VMID
	OfVM float64
}

// EgressDecided answers Egress. Unless it is refused, the job has been Charged.
type EgressDecided struct{ Refused *Shortfall }

// Accepted says that a job has a plan and is under way.
type Accepted struct {
	Job plan.JobID
	// Unmet is what a best-effort job would have been refused for, if anything.
	Unmet *plan.Refusal
}

// Refused says that a job's terms cannot be met. Nothing was started for it.
type Refused struct {
	Job     plan.JobID
	Refusal *plan.Refusal
}

// Replanned tells that a running job has a new plan, and why one was needed.
type Replanned struct {
	Job plan.JobID
	Why string
}

// JobEnded says that a job will run nothing more. Its Status tells how it ended.
type JobEnded struct{ Job plan.JobID }

// FromSteward is what the steward wants done.
type FromSteward struct{ Action steward.Action }

func (FromSteward) action()   {}
func (MakePlan) action()      {}
func (StartVM) action()       {}
func (StopVM) action()        {}
func (RunTask) action()       {}
func (KillTask) action()      {}
func (AttemptEnded) action()  {}
func (Charged) action()       {}
func (EgressDecided) action() {}
func (Accepted) action()      {}
func (Refused) action()       {}
func (Replanned) action()     {}
func (JobEnded) action()      {}
