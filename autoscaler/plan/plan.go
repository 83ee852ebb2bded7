// Package plan holds the words that the scaling loop and its policies share.
package plan

// A JobID names a job, and a VMID a VM, within one Scaler.
type (
	JobID int32
	VMID  int32
)

// A Snapshot is all that a policy may know.
type Snapshot struct{}

// A Plan says which VMs exist when, and where and in what order tasks go.
type Plan struct{}

// A Refusal says why a job's terms cannot be met, and which terms could be.
type Refusal struct{}

func (r *Refusal) Error() string { return "refused" }
