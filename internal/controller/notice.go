package controller

import (
	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/providers"
)

// A Notice is news for a person.
type Notice interface{ notice() }

// About names the job that a notice concerns. Job is zero if there is none.
type About struct {
	Job   store.JobID
	Owner string
}

func (j *Job) about() About { return About{j.run.Job, j.entry.Owner} }

// JobEnded tells that a lasting controller's job has ended or was refused. All that it did has been
// queued for the store.
type JobEnded struct{ Status Status }

// RiskChanged tells that a lasting controller's job has come at risk, or is safe again.
type RiskChanged struct{ Status Status }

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
	About
	VM    string
	Offer *providers.Offer
	Why   string
}

// VMLost tells that a VM did not start or has gone. Its tasks will run elsewhere.
type VMLost struct {
	About
	VM      string
	Offer   *providers.Offer
	Cause   autoscaler.Loss
	Detail  string
	Console string // the end of what it printed
	Log     string // the file that keeps that, or ""
}

// VMReleased tells that a VM is being stopped, why, and what it cost.
type VMReleased struct {
	About
	VM    string
	Offer *providers.Offer
	Cost  float64
	Why   string
}

// TaskFailed tells of a failed attempt.
type TaskFailed struct {
	About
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
func (JobEnded) notice()    {}
func (RiskChanged) notice() {}
func (Replanned) notice()   {}
func (VMRequested) notice() {}
func (VMLost) notice()      {}
func (VMReleased) notice()  {}
func (TaskFailed) notice()  {}
func (Warning) notice()     {}
