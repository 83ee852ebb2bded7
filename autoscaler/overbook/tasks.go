package overbook

import (
	"cmp"
	"math"

	"github.com/spillway/spillway/sla"
)

const (
	// maxSharing is the most tasks to a core, however idle: the ratio that Nova has by default.
	maxSharing = 4
	// firstSpread is how tasks are taken to differ. It counts for as much as one of them.
	firstSpread = 0.1
	// fill is how much of the cores shared tasks may be expected to use. Tasks that use them all
	// have then always used more than was booked for them, so their share rises until they stop.
	fill = 0.9
	// busyIO is the bytes a second at which a task counts as busy: more such would only queue for the disk.
	busyIO = 50e6
)

// Share tells what part of the cores that it asks for must be kept for a task with a profile, so
// that they fall short only within the risk. It is 1 until two tasks have been seen.
//
// Unlike VMs, each task has a margin of its own, since siblings tend to be busy together.
func Share(p sla.Profile, risk float64) float64 {
	if !p.Known() {
		return 1
	}
	spread := math.Sqrt(p.Variance + firstSpread*firstSpread/p.Tasks)
	peak := max(p.Busy, p.IO/busyIO) + deviations(cmp.Or(risk, DefaultRisk))*spread
	return min(max(peak/fill, 1.0/maxSharing), 1)
}
