package providers

import "context"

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
	// Keep shuts the VM down cleanly and frees its capacity, but keeps its disks.
	Keep(ctx context.Context, name string) (kept bool, err error)
	// Destroy removes the VM with its disks.
	Destroy(ctx context.Context, name string) (gone bool, err error)
	// Loans names the VMs that exist, running or kept.
	Loans(ctx context.Context) ([]string, error)
}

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
