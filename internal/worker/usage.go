package worker

import (
	"syscall"
	"time"

	"github.com/spillway/spillway/sla"
)

const (
	// turnLost is how long a process is taken to wait each time that its core is taken from it.
	// A busy task on a crowded machine gets little CPU time, and would otherwise look idle.
	turnLost  = 20 * time.Millisecond
	blockSize = 512
)

// usageOf reads what the kernel tells of a command, and of the children that it waited for.
func usageOf(r *syscall.Rusage, elapsed time.Duration) sla.Usage {
	return sla.Usage{
		Elapsed: elapsed.Seconds(), CPU: time.Duration(r.Utime.Nano() + r.Stime.Nano()).Seconds(),
		Queued: float64(r.Nivcsw) * turnLost.Seconds(), Memory: r.Maxrss * maxrssUnit, IO: (r.Inblock + r.Oublock) * blockSize,
	}
}
