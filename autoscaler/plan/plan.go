// Package plan holds the words that the scaling loop and its policies share: the snapshot that a
// policy is given, the plan that it returns, the calendar of a VM's capacity, and the rules by
// which files move. Times are seconds on the loop's clock.
package plan

import "github.com/spillway/spillway/workflow"

// A JobID names a job within one Scaler.
type JobID int32

// A VMID names a VM within one Scaler.
type VMID int32

// NoVM stands where there is no VM, or none yet.
const NoVM VMID = -1

// A Plan says which VMs exist when, and where and in what order tasks go.
type Plan struct {
	VMs  []Lease
	Jobs []Schedule // in the order in which they were given capacity
}

// A Lease is a VM that a plan counts on, from its request to its release.
type Lease struct {
	VM         VMID // NoVM for one that the snapshot did not have
	Offer      int
	Owner      string
	Start, End float64
	Tasks      int // that the plan puts there
	// Yields is set if another VM is waiting for its place in the pool's limits.
	Yields bool
	// Berth is nil outside the Floor's pool, and for a VM that waits for room to turn up there.
	Berth *Berth
}

// A Schedule is one job's part of a plan.
type Schedule struct {
	Job JobID
	// Order lists the tasks that have a place, by start. Slots is indexed by node.
	Order    []workflow.Node
	Slots    []Slot
	Unplaced int
	// Pinned forbids running a task anywhere but in its slot.
	Pinned bool
	Finish float64
	// Alone is how long the private pool would take over the work if it were kept full.
	Alone float64
	// Cost is what is still to be paid. Commitment adds what the budget must also cover.
	Cost, Commitment float64
	// AtRisk is set if the safety margin does not fit before the deadline.
	AtRisk bool
	// Broke is set if tasks have been left without a place because the budget cannot pay for one.
	Broke bool
	// Refusal is set if the job's terms cannot be met. The schedule is then the best effort.
	Refusal *Refusal
	Hints   Hints
}

// A Slot is where and when a task is meant to run.
type Slot struct {
	Start, End float64
	Lease      int32 // index in Plan.VMs
	Pool       int32
}

// Hints let the next search start where this one stopped.
type Hints struct {
	// Lean is how many seconds later a task may end on a private VM and still be put there,
	// and Bias adds to that task by task.
	Lean float64
	Bias []float32
	// Thrift is the delay, in seconds, that is worth one unit of money in egress. Foresight is
	// the share of a task's outputs that is assumed to leave a paid pool.
	Thrift, Foresight float64
	// Caution is how many times over a task is assumed to overrun, which favours fast VMs.
	Caution float64
}
