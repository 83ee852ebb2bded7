// Package engines is the contract between the controller and whatever runs tasks on VMs.
// Package hub is the built-in engine, and package slurm the other. Package enginetest checks both.
package engines

import (
	"time"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/internal/fingerprint"
	"github.com/spillway/spillway/internal/staging/wire"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/sla"
)

// An Engine runs tasks on VMs, which it knows by name. It decides nothing: it neither retries a
// task nor gives up on a VM. Its methods may be called from any goroutine, and never wait.
type Engine interface {
	// Admit expects a VM that is about to be started, and returns what that VM needs in order
	// to join. All news of the VM goes to l.
	Admit(vm string, l Listener) providers.Join
	// Adopt expects a VM that joined an earlier controller, which was given this badge for it.
	// The attempts that it is found to hold carry on, and each waits to be given to Run or Drop.
	Adopt(vm string, badge []byte, l Listener)
	// Dismiss forgets a VM and its attempts, and refuses it from now on.
	Dismiss(vm string)
	// Run starts an attempt, once, even if the VM is out of reach for a while. One that was
	// found on the VM is not started again, but its result is delivered.
	Run(vm string, t *Task)
	// Drop kills an attempt if it is running, and discards its result. Until then a result
	// is kept, so the controller drops an attempt only when its result is stored or unwanted.
	Drop(vm string, a autoscaler.Attempt)
	// Rate has a VM run the benchmark on this many cores, beside its tasks. No answer may come.
	Rate(vm string, cores int)
}

// A Listener hears about one VM. Only Enroll may wait.
type Listener interface {
	// Enroll keeps the badge by which a joining VM is known again. It is no secret. The VM is
	// turned away for now if that fails.
	Enroll(badge []byte) error
	// Booting tells that a VM which has yet to join is at work on that.
	Booting()
	// Failed passes on the VM's own word that it will do no work, with the end of its log.
	Failed(cause error, log string)
	// Found lists what an adopted VM holds. It comes once, before all other news.
	Found([]Held)
	// Reachable tells that the VM has joined or is back, or that contact with it is lost.
	Reachable(bool)
	// Ended delivers an attempt's result, once.
	Ended(*Result)
	// Rated answers Engine.Rate with the speed of one core.
	Rated(mips float64)
}

// Held is an attempt that a VM is making, or whose result it keeps.
type Held struct {
	Attempt autoscaler.Attempt
	Age     time.Duration // since it began
}

// A Task is all that is needed to make one attempt.
type Task struct {
	Attempt autoscaler.Attempt
	Command string // for /bin/sh
	Strict  bool   `cbor:",omitempty"` // as in jobs.Job
	Env     []jobs.Var
	Files   fingerprint.Files // Files.Dir is also the working directory
	GPUs    int32
	Timeout time.Duration // zero is none
	Log     string        // the file for what it prints, made only if it prints something
	Image   string        `cbor:",omitempty"` // of the container to run in
	// Stage, if set, has the task run in a fresh directory and send its log: Files.Dir and Log are empty.
	Stage *wire.Stage `cbor:",omitempty"`
	Claim Claim       `cbor:"-"`
}

// A Claim is what an engine that shares its machines with others must ask for on a task's behalf.
type Claim struct {
	Owner string // "" under `spillway run`
	jobs.Resources
	VM jobs.Resources // all that the task's VM has
	// Hurried is set if the job would rather go elsewhere than wait long.
	Hurried bool
	// External is jobs.Task.External. Command is then an id, and not to be run.
	External bool
}

// A Result is how an attempt ended.
type Result struct {
	Attempt autoscaler.Attempt
	// Failure is empty on success, and otherwise completes the sentence "The task ...".
	Failure string
	// ExitCode is 128 plus the signal's number for a command that a signal ended, as in the
	// shell, and -1 for one that timed out or never started.
	ExitCode int
	Elapsed  time.Duration
	Usage    sla.Usage `cbor:",omitzero"`
	// Files sums up the inputs as the task found them and the outputs as it left them.
	Files fingerprint.Sum
	// Marks are those of the other files that its command named.
	Marks fingerprint.Marks `cbor:",omitempty"`
	// HandedIn tells that a staged attempt has stored some files.
	HandedIn bool `cbor:",omitempty"`
	// Moved is what staging has shown of the bandwidths.
	Moved wire.Traffic `cbor:",omitzero"`
	// Tail is the end of what a failed attempt printed.
	Tail string
	// Lost tells that the attempt was ended from outside, as Failure says, and is not to blame.
	Lost bool `cbor:"-"`
}
