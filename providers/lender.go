package providers

import (
	"context"
	"errors"
)

// A Lender boots VMs for people, from their own image and with their own key. No worker runs on
// them, and a Provider of the same installation does not list them.
//
// Each method that changes a VM makes at most one step toward that end, and reports whether it has
// been reached, so the caller repeats it. A repeat is harmless, after a crash too. An error that
// wraps ErrNoCapacity, ErrQuota or ErrConfig is final, and any other is worth another try.
type Lender interface {
	// Offer checks a loan's image, flavor and key, starts nothing, and returns the flavor.
	Offer(ctx context.Context, l Loan) (Type, error)
	// Run has the VM running: it boots one that does not exist, and resumes one that is kept.
	Run(ctx context.Context, l Loan) (vm Lent, running bool, err error)
	// Keep shuts the VM down cleanly and frees its capacity, but keeps its disks. One that does not
	// exist counts as kept.
	Keep(ctx context.Context, name string) (kept bool, err error)
	// Destroy removes the VM with its disks.
	Destroy(ctx context.Context, name string) (gone bool, err error)
	// Loans names, in order, the VMs that exist, running or kept. It leaves out standing ones.
	Loans(ctx context.Context) ([]string, error)
}

// A PaidLender charges for a VM's disks, whether the VM runs or is kept.
type PaidLender interface {
	Lender
	// DiskPrice returns what the loan's disks cost an hour. It is positive, or there is an error.
	DiskPrice(ctx context.Context, l Loan) (float64, error)
}

// These count as ErrConfig, since no later try will do better.
var (
	// ErrGone means that a VM that was to be resumed no longer exists.
	ErrGone error = final("the VM no longer exists")
	// ErrBroken means that the cloud has given the VM up. Its disks may be worth rescuing.
	ErrBroken error = final("the VM has failed")
)

type final string

func (f final) Error() string        { return string(f) }
func (f final) Is(target error) bool { return errors.Is(ErrConfig, target) }

// A Loan describes a person's VM.
type Loan struct {
	Name   string // chosen and stored by the caller before the first call
	Title  string // what its owner sees in the cloud's own lists
	Flavor string
	Image  string
	Key    string // an SSH public key, or the name of a key pair that the cloud knows
	Host   string // empty leaves the choice to the cloud
	// Until is when, in Unix seconds, a paid VM powers itself off if nobody has stopped it.
	Until float64
	// Standing hands the VM over for good: it is in CloudGC's scope, and never counts as a leak.
	Standing bool
	// Resumes is set if the VM has existed. If it is gone, that is an error, and none is booted.
	Resumes bool
}

// Lent is a loan that exists.
type Lent struct {
	ID        string
	Addresses []string
}
