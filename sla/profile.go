package sla

const (
	// profileMemory is about how many of the latest tasks a profile describes.
	profileMemory = 32
	// peakMemory is how many tasks it takes for a peak to sink most of the way back.
	peakMemory = 1000
	// launch is the seconds of CPU that starting a task counts for. A very short one thus never looks idle.
	launch = 0.05
)

// Usage is what one attempt's processes used. It is zero if nothing was measured.
type Usage struct {
	Elapsed float64 // the command's seconds
	// CPU is in core seconds, as is Queued: about how long it was ready to run and had no core.
	CPU, Queued float64
	Memory      int64 // the peak of its largest process
	IO          int64 // bytes to and from disks
	// Partial is set if some of its processes are not counted. It is then taken to have been busy.
	Partial bool
}

// A Profile is what the latest tasks of a class have used, each weighed by how long it ran.
type Profile struct {
	Tasks, Seconds float64 // that it rests on
	// Busy is the mean share of its cores that a task wanted, and Variance how tasks differ in that.
	Busy, Variance float64
	Memory         float64 // the peak, in bytes
	IO             float64 // bytes a second for each core
}

// Known reports whether it rests on more than one task.
func (p *Profile) Known() bool { return p.Tasks > 1 }

// Add learns from an attempt that asked for some cores. crowding is the most cores that tasks asked
// of its VM meanwhile, over those that it has. If that is above 1, the attempt may have wanted so
// many times what it got, and only what it shows in spite of that doubt changes the profile.
func (p *Profile) Add(u Usage, cores, crowding float64) {
	if !(u.Elapsed > 0 && u.CPU >= 0 && u.Queued >= 0) {
		return
	}
	believed, had := 1.0, u.Elapsed*cores
	if p.Tasks > 0 {
		believed = p.Busy
	}
	least, most := (u.CPU+u.Queued+launch)/had, (u.CPU*crowding+launch)/had
	busy := min(max(least, min(believed, most)), 1)
	if u.Partial {
		busy = 1
	}

	const kept = 1 - 1.0/profileMemory
	p.Tasks, p.Seconds = kept*p.Tasks+1, kept*p.Seconds+u.Elapsed
	weight, miss := u.Elapsed/p.Seconds, busy-p.Busy
	p.Busy, p.Variance = p.Busy+weight*miss, (1-weight)*(p.Variance+weight*miss*miss)
	p.IO += weight * (float64(u.IO)/had - p.IO)
	p.Memory = max(float64(u.Memory), p.Memory-(p.Memory-float64(u.Memory))/peakMemory)
}
