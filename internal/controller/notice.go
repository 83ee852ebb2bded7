package controller

import (
	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/providers"
)

// A Notice is news for a person.
type Notice interface{ notice() }

// JobAccepted tells that a job is under way. Redone counts the earlier results that no longer stand.
type JobAccepted struct {
	Status Status
	Redone int
	Unmet  *plan.Refusal // why it would have been refused, but for BestEffort
}

// Replanned tells that a job has a new plan, and why.
type Replanned struct {
	Status Status
	Why    string
}

// VMRequested tells that a VM is being started, and why. VMs go by their ids in the trace.
type VMRequested struct {
	VM    string
	Offer *providers.Offer
	Why   string
}

// VMLost tells that a VM did not start or has gone. Its tasks will run elsewhere.
type VMLost struct {
	VM      string
	Offer   *providers.Offer
	Cause   autoscaler.Loss
	Detail  string
	Console string // the end of what it printed
}

// VMReleased tells that a VM is being stopped, why, and what it cost.
type VMReleased struct {
	VM    string
	Offer *providers.Offer
	Cost  float64
	Why   string
}

// TaskFailed tells of a failed attempt.
type TaskFailed struct {
	Task    string
	Attempt int32
	// Reason completes the sentence "The task ...".
	Reason   string
	ExitCode int
	Again    bool
	// Tail is the end of what it printed, and Log the file with all of that. Both may be empty.
	Tail, Log string
}

// A Warning tells of trouble that the controller is working round.
type Warning string

func (JobAccepted) notice() {}
func (Replanned) notice()   {}
func (VMRequested) notice() {}
func (VMLost) notice()      {}
func (VMReleased) notice()  {}
func (TaskFailed) notice()  {}
func (Warning) notice()     {}
