package api

import (
	"context"
	"time"

	"github.com/spillway/spillway/client"
)

const noCloud = "this service looks after no private cloud: its configuration needs a `private_cloud` section that names an openstack pool"

// A PrivateCloud is the part of the service that looks after people's VMs, wakeups and leases.
// Its errors are treated as a Backend's are, so a refusal is a *plan.Refusal or client.CannotMeet,
// and says what would make the request possible. Nothing returns before what it did is durable.
//
// The API decides who may do what, finds VMs by name, and filters and pages the lists that are given
// whole. It passes on only ids that it has just seen, and may change the slices that it is given,
// but nothing that their items point to. It hides a Reason's details from users, but other text that
// an owner reads, such as a Why or an event's, must name nobody else's VM. Wakeups are numbered in the order of their making.
type PrivateCloud interface {
	Guests
	Wakeups
	Leases
	// Hosts lists all hosts, without their History.
	Hosts(ctx context.Context) ([]client.Host, error)
	// HostHistory returns what is kept of a host's load, oldest first.
	HostHistory(ctx context.Context, host string) ([]client.HostSample, error)
	// Calendar holds everyone's bookings that overlap a span, in any order, and may have one for each
	// node of a lease. One with no end lasts to the span's.
	Calendar(ctx context.Context, s client.Span) (client.Calendar, error)
}

// Guests is people's VMs. What changes one returns once that has begun, and the VM's State is not
// Settled from then until it has succeeded, or has failed and left a Trouble.
type Guests interface {
	// Guests lists all that are in scope, in any order. It is asked at each request, and so must be quick.
	Guests(ctx context.Context) ([]client.Guest, error)
	// CreateGuest returns once the VM has room, under an id that Guests lists and that stays valid.
	CreateGuest(ctx context.Context, o Origin, g client.GuestRequest) (client.Admission, error)
	// DeleteGuest gives client.Conflict for a VM that Spillway has neither created nor put to sleep. Once it
	// has succeeded, Guests no longer lists the VM.
	DeleteGuest(ctx context.Context, id string) error
	Pin(ctx context.Context, id string, pinned bool) (client.Guest, error)
	// Recycle takes a VM whether it is idle or not, and leaves one that is asleep or on its way as it
	// is. It gives client.Conflict, with the reason, for one that must not be recycled.
	Recycle(ctx context.Context, id string) (client.Guest, error)
	// Wake leaves a VM that is awake or on its way as it is.
	Wake(ctx context.Context, id string) (client.Guest, error)
	DryRun(ctx context.Context, flavor string) (client.DryRun, error)
}

// Wakeups is the timers that wake people's VMs.
type Wakeups interface {
	// Wakeups lists everyone's, in any order.
	Wakeups(ctx context.Context) ([]client.Wakeup, error)
	// AddWakeup checks the expression and the zone. Whenever the wakeup fires, it may wake only
	// the VMs whose owner o.User May act for: the API cannot see to that for a tag.
	AddWakeup(ctx context.Context, o Origin, w WakeupTerms) (client.Wakeup, error)
	RemoveWakeup(ctx context.Context, id string) error
}

// Leases is the life of a lease.
type Leases interface {
	// CreateLease holds a budget to the user's spending limit, as Submit does.
	CreateLease(ctx context.Context, o Origin, l LeaseTerms) (client.Lease, error)
	// Lease returns client.NotFound for an id that is unknown or malformed.
	Lease(ctx context.Context, id string) (client.Lease, error)
	// Leases lists everyone's that are on record, in any order.
	Leases(ctx context.Context) ([]client.Lease, error)
	// ExtendLease gives client.Conflict for a lease that is Over, unless it has kept disks to run again on.
	ExtendLease(ctx context.Context, id string, e Extension) (client.Lease, error)
	// ReleaseLease leaves a lease that is Over as it is, but for deleting its disks if asked to.
	ReleaseLease(ctx context.Context, id string, deleteDisks bool) (client.Lease, error)
}

// An Origin is who asks for something new. If they have already made one with the same Key, unless
// that is "", the answer is that one if the Digest is the same too, and client.Conflict if not.
type Origin struct {
	User        client.User
	Key, Digest string
}

// WakeupTerms are a client.WakeupRequest as read. They have VMs, which are distinct ids, or a Tag.
type WakeupTerms struct {
	Cron, Zone, Tag string
	VMs             []string
	Ahead           time.Duration
	Stay            *time.Duration // nil leaves it to the service
}

// LeaseTerms are a client.LeaseRequest as read.
type LeaseTerms struct {
	Name  string
	Nodes int
	client.Machine
	Duration time.Duration
	Kind     client.LeaseKind
	// When is the deadline of a client.LeaseByDeadline, and the start of a client.LeaseAt.
	When        time.Time
	Preemptible bool
	Budget      *float64
	PublicImage string
	Keep        *time.Duration // nil leaves it to the service
}

// An Extension is a client.Extension as read. A zero Deadline and a nil Budget change nothing.
type Extension struct {
	By       time.Duration
	Deadline time.Time
	Budget   *float64
	ByAdmin  bool
}
