// Package cloudgc decides which idle VMs may be recycled to make room, and when sleeping ones are
// due to wake. It follows Zhang, Al-Dhuraibi, Rouvoy, Paraiso and Seinturier, "CloudGC: Recycling
// Idle Virtual Machines in the Cloud" (IC2E 2017).
//
// A [Monitor] turns surveys and usage into a queue of candidates, [Choose] picks the victims from
// that queue, and a [Timer] says when a wakeup is due. None of them acts on a cloud, reads a clock
// or is safe for concurrent use. Times are Unix seconds, and spans are seconds.
package cloudgc

const (
	minute = 60
	hour   = 60 * minute
	day    = 24 * hour
)

// Settings say what counts as idle. Start from DefaultSettings.
type Settings struct {
	// A running VM is idle once every sample for IdleFor has been under IdleCPU, which is in cores
	// whatever the VM's size, and under IdleDisk and IdleNetwork, in bytes a second, where known.
	IdleFor, IdleCPU, IdleDisk, IdleNetwork float64
	// StaleAfter is the age at which a VM's newest sample no longer says anything.
	StaleAfter float64
	// Grace is how long a VM is left alone after a wake.
	Grace float64
	// Horizon keeps out of the queue an idle VM whose past says that it would sleep for less than
	// this, and puts first those likely to sleep longest. Zero gives the paper's plain rule.
	Horizon float64
}

// DefaultSettings have the paper's 7% for 10 minutes.
func DefaultSettings() Settings {
	return Settings{
		IdleFor: 10 * minute, IdleCPU: 0.07, IdleDisk: 256 << 10, IdleNetwork: 16 << 10,
		StaleAfter: 10 * minute,
		Grace:      30 * minute,
		Horizon:    hour,
	}
}
