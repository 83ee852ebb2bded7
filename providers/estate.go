package providers

import (
	"context"

	"github.com/spillway/spillway/jobs"
)

// An Estate is a private cloud as its operator sees it: the hosts, and everybody's VMs on them.
// Its times are Unix seconds.
type Estate interface {
	// Survey looks at the whole cloud. One that may be incomplete is an error.
	Survey(ctx context.Context) (*Survey, error)
}

// A Survey is what an Estate held at about one time.
type Survey struct {
	// At is when the look began: it shows every change that was complete by then.
	At float64
	// Hosts are in order of name. Where they cannot be seen there is one, with no name, of the
	// size of the project's quota.
	Hosts  []Host
	Guests []Guest
	// Quotas are of the projects that have guests in scope, and of Project, which is Spillway's own.
	Quotas  []Quota
	Project string
}

// A Host is one hypervisor.
type Host struct {
	Name string
	// Physical is what the machine has for VMs, and Ceiling what the cloud's ratios let it book.
	Physical, Ceiling jobs.Resources
	// Booked is by all VMs, including any that the survey does not list.
	Booked jobs.Resources
	// Closed is set if the host is down or disabled.
	Closed bool
}

// A Quota is what a project may still take. What has no limit is math.MaxInt32 or MaxInt64.
type Quota struct {
	Project string
	Left    jobs.Resources
	Servers int32
}

// A Guest is anybody's VM.
type Guest struct {
	ID, Name string
	// Project is an id, like the projects of a Survey. User is whoever made the VM.
	Project, User string
	Flavor        string
	Size          jobs.Resources
	// Application groups the VMs that are likely to behave alike, such as those of one image.
	Application string
	Tags        []string
	Addresses   []string
	Host        string // empty if it holds no host's capacity, or the hosts cannot be seen
	State       GuestState
	Since       float64 // when it was last seen to change its state
	Locked      bool
	// InScope is set if the operator has handed the VM to CloudGC, by its project or a tag.
	InScope bool
	// Ours is the name under which this installation started it, as a worker or as a Loan.
	Ours string
	// Unfit says why it must not be recycled, such as a disk that would be lost.
	Unfit string
}

// A GuestState is what a VM is doing, as far as the cloud knows.
type GuestState string

// A Changing guest is being built, moved, resized or the like. Only a Shelved one holds no capacity.
const (
	Active    GuestState = "active"
	Paused    GuestState = "paused"
	Suspended GuestState = "suspended"
	Stopped   GuestState = "stopped"
	Shelved   GuestState = "shelved"
	Changing  GuestState = "changing"
	Broken    GuestState = "broken"
)

// A Meter is a source of usage.
type Meter interface {
	// Measure returns what is new about these guests since it was last asked. One of which nothing
	// is known is left out.
	Measure(ctx context.Context, guests []Guest) ([]Usage, error)
}

// Usage is a VM's mean load over a stretch of time. A figure that is not known is Unknown.
type Usage struct {
	VM            string // a Guest's ID
	From, To      float64
	CPU           float64 // cores
	Memory        float64 // bytes
	Disk, Network float64 // bytes a second, both ways together
}

// Unknown is below every real figure of Usage.
const Unknown = -1
