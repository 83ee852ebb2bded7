package steward

import (
	"github.com/spillway/spillway/autoscaler/cloudgc"
	"github.com/spillway/spillway/autoscaler/lease"
	"github.com/spillway/spillway/autoscaler/overbook"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
)

// Settings are the operator's choices. Start from DefaultSettings. Spans are seconds.
type Settings struct {
	// Pool is the private cloud's index among the pools.
	Pool     int
	Overbook overbook.Settings
	Idle     cloudgc.Settings
	Calendar lease.Options

	// Snapshots says that recycling deletes a server, which frees its quota too. Otherwise it shelves.
	Snapshots bool
	// Boot is how long a person's VM takes to start. Recycling is a first guess, which real ones correct.
	Boot, Recycling float64
	// SampleLag is how far behind the source of usage runs, even when it has just been asked.
	SampleLag float64
	// Headroom is kept free on some host, by recycling, so that a request of that size need not wait.
	Headroom jobs.Resources
	// Reactive recycles only once a request is waiting, as the paper does, or a lease has been promised the room.
	Reactive bool

	// Warning is how long before a lease's end its owner is told.
	Warning float64
	// Markets are where a lease with a budget may go instead.
	Markets []Market
	// Owners gives, by project, the user who may act on its VMs.
	Owners map[string]string
}

// A Market is a paid pool that lends VMs.
type Market struct {
	Index int // among the pools
	Pool  *providers.Pool
	// DiskPrice is what one VM's disks cost an hour, whether it runs or is kept.
	DiskPrice float64
}

// DefaultSettings have the paper's time for recycling a running VM.
func DefaultSettings() Settings {
	return Settings{Idle: cloudgc.DefaultSettings(), Boot: minute, Recycling: 220, Warning: 15 * minute}
}
