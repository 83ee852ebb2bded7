package overbook

import "math"

// crowdMemory is the seconds over which what all VMs did together is forgotten.
const crowdMemory = 2 * week

// A Crowd is what all the VMs have shown together. Loads are shares of their cores.
type Crowd struct {
	At      float64 // the latest Review
	Seconds float64 // how long they have been watched
	Level   Average
	// High is the highest level, and Jump the largest rise that departures did not make up for.
	// Both sink back. Low is the level from which the present rise began.
	High, Low, Jump float64
	// Noise is the square of how far a VM strays from its own level.
	Noise Average
	// Turnover is the share of the VMs that leaves in a second.
	Turnover Average
	// Overload is the share of overbooked hosts' time that was overloaded.
	Overload Average
	Debt     Debt
}

// A round sums up what happened since the last Review.
type round struct {
	cores, used, squares float64 // each times the seconds that it lasted
	departures           int
}

// add takes a VM's sample, and by how much it missed the VM's level.
func (r *round) add(cores, used, miss, seconds float64) {
	r.cores += cores * seconds
	r.used += used * seconds
	r.squares += miss * miss / cores * seconds
}

// learn takes a round that lasted some seconds and ended with so many VMs.
func (c *Crowd) learn(r round, vms int, seconds float64, s Settings) {
	c.Turnover.fade(seconds, day)
	c.Turnover.add(float64(r.departures)/float64(max(vms+r.departures, 1))/seconds, seconds)
	if r.cores == 0 {
		return
	}
	c.Noise.fade(seconds, day)
	c.Noise.add(r.squares/r.cores, r.cores)
	c.Level.fade(seconds, s.levelMemory())
	c.Level.add(r.used/r.cores, seconds)

	level, sink := c.Level.Mean, crowdMemory/(crowdMemory+seconds)
	if c.Seconds += seconds; c.Seconds <= 3*s.levelMemory() {
		c.High, c.Low = level, level // the chance moves of the first few VMs are no surge
	}
	const relied = 0.7 // the share of the usual departures that is counted on
	c.High = max(level, level+(c.High-level)*sink)
	c.Low = min(level, c.Low*(1+relied*c.Turnover.Mean*seconds))
	c.Jump = max(level-c.Low, c.Jump*sink)
}

// surge is the share of their cores by which all VMs may rise at once, which no number of
// neighbours evens out. They may go back to their highest, by a jump as large as any seen, and
// some way beyond. A quiet crowd that has not been watched for long is expected to wake.
func (c *Crowd) surge() (back, beyond float64) {
	const awake = 0.1
	beyond = min(0.75*c.Jump, 1.0/16)
	back = min(c.Jump, c.High-c.Level.Mean)
	return max(back, awake*math.Exp(-c.Seconds/crowdMemory)-c.Level.Mean-beyond), beyond
}
