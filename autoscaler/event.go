package autoscaler

import (
	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/autoscaler/steward"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/sla"
	"github.com/spillway/spillway/workflow"
)

// An Event is something that a shell tells the Scaler. One about a job, VM or attempt that has
// already ended is ignored, so late and repeated messages are harmless.
type Event interface{ event() }

// An Attempt is one try at a task. Numbers count from 1.
type Attempt struct {
	Job    plan.JobID
	Task   workflow.Node
	Number int32
}

// Submit brings a job. It is answered, once it has been planned, by Accepted or Refused.
type Submit struct {
	Job   plan.JobID // chosen by the shell, and never used twice
	Graph *workflow.Graph
	Goal  sla.Goal
	// Owner keeps users apart: a VM never serves two, and work with no deadline shares the private
	// pool fairly among them.
	Owner string
	// Purse, unless it is empty, makes Goal.Budget a cap on all the jobs that name it, ended ones included.
	Purse string
	// Barred marks, by index, the pools that the job may not use.
	Barred []bool
	// BestEffort accepts the job even if its deadline or budget cannot be met.
	BestEffort bool
	// TrustEstimates drops the safety margin, until an estimate proves wrong.
	TrustEstimates bool
	// NoMonitor keeps every task where the first plan put it, unless a VM is lost. It is there to
	// show what the monitor is worth.
	NoMonitor bool
	// Lessons come from earlier runs of the same job.
	Lessons []sla.Lesson
	// Done and Spent carry over from the run that this one resumes.
	Done  []workflow.Node
	Spent float64
	// Egress is the part of Spent that the job's Status is to show as egress.
	Egress float64
	// Age, Failed, Tries and AbortedBy carry over a restart. Age is the seconds since it was submitted.
	// If the clock has been set back so far that it is negative, it counts as zero.
	Age       float64
	Failed    []workflow.Node
	Tries     map[workflow.Node]Tries
	AbortedBy *workflow.Node
}

// Tries counts the ended attempts of a task that has had to go back in the queue.
type Tries struct {
	All, Failed int32
	vanished    int32
}

// Restore is the first event after a restart. Its jobs are accepted whatever their terms.
type Restore struct {
	Jobs []Submit
	VMs  []Survivor
}

// A Survivor is a VM that outlived the last controller, and has reported to this one.
type Survivor struct {
	VM        plan.VMID
	Offer     int
	Owner     string
	Requested float64
	// Charged is what the jobs' Spent already includes for it, and Payer the job that paid last.
	Payer   plan.JobID
	Charged float64
	// Running includes the attempts whose results it still holds.
	Running []Resumed
}

// A Resumed attempt was started by the last controller.
type Resumed struct {
	Attempt
	Start float64
}

// Amend gives a live job new terms. A budget below what is spent stops all further spending.
type Amend struct {
	Job  plan.JobID
	Goal sla.Goal
}

// Recalibrate gives the same pools and types, with corrected speeds, boot times and bandwidths.
// The old Cloud must stay as it is, since a search may be reading it.
type Recalibrate struct{ Cloud *providers.Cloud }

// Forget drops an ended job from memory, once no VM is left that it pays for.
type Forget struct{ Job plan.JobID }

// Planned answers MakePlan.
type Planned struct{ Plan *plan.Plan }

// VMJoined says that a VM has booted and takes tasks.
type VMJoined struct{ VM plan.VMID }

// VMLost says that a VM could not be started, or is gone without having been asked to stop.
// The Scaler answers with StopVM, so that what is left of it is cleared away.
type VMLost struct {
	VM    plan.VMID
	Cause Loss
}

// A Loss is why a VM is gone.
type Loss string

// A VM that met NoCapacity or OverQuota never existed, and is not billed. The one closes its offer
// for a while, and the other its whole pool.
const (
	NoCapacity Loss = "no capacity"
	OverQuota  Loss = "over quota"
	BootFailed Loss = "boot failed"
	Reclaimed  Loss = "reclaimed"
	Vanished   Loss = "vanished"
)

// VMStopped confirms StopVM. Until then the VM counts against its pool's limits.
type VMStopped struct{ VM plan.VMID }

// TaskEnded reports the result of RunTask.
type TaskEnded struct {
	Attempt
	// Failed is set for a non-zero exit, a timeout or a missing output.
	Failed   bool
	ExitCode int // -1 if the command did not exit by itself
	// Lost is set if the attempt was ended from outside, although its VM lives. It uses up no retry.
	Lost bool
	// Took is the command's own running time, if that is known to differ from the attempt's.
	Took  float64
	Usage sla.Usage
}

// Egress asks a Staged Scaler to pay for real bytes, before they leave a paid pool. The answer is
// EgressDecided, unless the job or the attempt has ended.
type Egress struct {
	Attempt // only its Job, for what is Fetched
	Cargo   Cargo
	Cost    float64
}

// A Cargo is what Egress is for.
type Cargo string

// A job that cannot pay for Inputs, Outputs or Results starts nothing more, and ends over budget.
// It goes on without the others.
const (
	Inputs  Cargo = "its inputs"
	Outputs Cargo = "its outputs" // which have nowhere to stay in the pool
	Results Cargo = "its results" // which are in the pool's store, and will be fetched
	Log     Cargo = "this log"
	Fetched Cargo = "this file"
)

// Withdraw says that some tasks need no VM after all. Those that have started go on.
type Withdraw struct {
	Job   plan.JobID
	Tasks []workflow.Node
}

// Cancel stops a job and its running tasks.
type Cancel struct{ Job plan.JobID }

// ToSteward is for the steward of a Scaler that has one.
type ToSteward struct{ Event steward.Event }

// Tick tells the Scaler that the time given by NextWake has come.
type Tick struct{}

// Shutdown cancels every job and releases every VM, even those with paid time left.
type Shutdown struct{}

func (Submit) event()      {}
func (Restore) event()     {}
func (Amend) event()       {}
func (Recalibrate) event() {}
func (Forget) event()      {}
func (Planned) event()     {}
func (VMJoined) event()    {}
func (VMLost) event()      {}
func (VMStopped) event()   {}
func (TaskEnded) event()   {}
func (Egress) event()      {}
func (Withdraw) event()    {}
func (Cancel) event()      {}
func (ToSteward) event()   {}
func (Tick) event()        {}
func (Shutdown) event()    {}
