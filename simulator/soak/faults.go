package soak

import (
	"github.com/spillway/spillway/providers/simulated"
	"github.com/spillway/spillway/simulator"
)

// faults are the rates at which things go wrong.
type faults struct {
	simulator.Faults
	mishaps simulated.Mishaps
	// These are the chances at each opportunity.
	lateReply, latePlan, duplicate, throttle, crashMidway float64
	// These are how often in an hour.
	crashes, partitions, outages, jumps, closures, meddlings, strangers float64
}

// spotMarket has no VMs, or few, now and then.
const spotMarket = `{"metadata": {"gap_seconds": 200}, "data": [4, 4, 0, 4, 4, 4, 1, 0, 0, 4]}`

// drawFaults gives most runs only a few kinds, since a world in which all fails gets nowhere deep.
func drawFaults(d dice) (f faults) {
	breadth := oneOf(d, 0, 0.1, 0.3, 0.7)
	rate := func(most float64) float64 {
		if !d.chance(breadth) {
			return 0
		}
		return d.between(0, most)
	}
	f.SlowBoot, f.FailedBoot, f.NoCapacity, f.Loss = rate(0.5), rate(0.4), rate(0.4), rate(3)
	f.TaskFailure, f.Straggler, f.Noise = rate(0.3), rate(0.3), rate(0.5)
	if d.chance(breadth) {
		f.Spot, _ = simulated.ParseSpotTrace([]byte(spotMarket)) // it is well formed
	}
	f.mishaps = simulated.Mishaps{
		FailedCall: rate(0.3), LostReply: rate(0.3), StaleSurvey: rate(0.5),
		FailedUnshelve: rate(0.5), FailedSnapshot: rate(0.5), FailedBoot: rate(0.5),
	}
	f.lateReply, f.latePlan, f.duplicate, f.throttle, f.crashMidway = rate(0.3), rate(1), rate(0.5), rate(0.4), rate(0.02)
	f.crashes, f.partitions, f.outages, f.jumps = rate(4), rate(6), rate(2), rate(1.5)
	f.closures, f.meddlings, f.strangers = rate(1), rate(20), rate(3)
	return f
}

// unleash sets off the faults that come at times of their own.
func (w *world) unleash() {
	f := w.faults
	w.setMishaps(f.mishaps)
	w.often(f.crashes, func() {
		if w.service != nil {
			panic(crash{})
		}
	})
	w.often(f.partitions, w.partition)
	w.often(f.outages, w.outage)
	w.often(f.jumps, w.jump)
	w.often(f.closures, w.closeHost)
	w.often(f.meddlings, w.meddle)
	w.often(f.strangers, w.intrude)
	if f.mishaps != (simulated.Mishaps{}) {
		w.audit.excuse(w.length)
	}
}

func (w *world) often(perHour float64, do func()) {
	if perHour == 0 {
		return
	}
	for t := w.rng.ExpFloat64() * hour / perHour; t < w.length; t += w.rng.ExpFloat64() * hour / perHour {
		w.at(dawn+t, do)
	}
}

// fault notes one that lasts some seconds, and may make a lease late.
func (w *world) fault(name string, seconds float64) {
	w.log("FAULT %s, %.1f s", name, seconds)
	w.tally[name]++
	w.audit.excuse(seconds)
}

func (w *world) setMishaps(m simulated.Mishaps) {
	w.private.SetMishaps(m)
	w.market.SetMishaps(m)
}

// latency is how long a cloud's reply takes.
func (w *world) latency() float64 {
	if !w.rng.chance(w.faults.lateReply) {
		return 0.01
	}
	seconds := w.rng.between(0, oneOf(w.rng, 5, 2*minute))
	w.fault("late reply", seconds)
	return seconds
}

func (w *world) duplicates() bool {
	if !w.rng.chance(w.faults.duplicate) {
		return false
	}
	w.tally["duplicate"]++
	return true
}

// mayCrash marks a point between two things that the service stores or does.
func (w *world) mayCrash() {
	if w.rng.chance(w.faults.crashMidway) {
		w.tally["crash midway"]++
		panic(crash{})
	}
}

func (w *world) crashed() {
	down := w.rng.between(1, oneOf(w.rng, 10, 10, 6*minute, 40*minute))
	w.fault("crash", down+patience)
	w.service = nil
	for _, m := range w.machines {
		m.disconnect()
	}
	w.after(down, w.restart)
}

func (w *world) partition() {
	seconds := w.rng.between(1, oneOf(w.rng, patience, 10*minute))
	w.tally["partition"]++
	for _, m := range w.machines {
		if w.rng.chance(0.6) {
			w.log("FAULT %s is cut off for %.1f s", m.name, seconds)
			m.cutOffUntil = max(m.cutOffUntil, w.now+seconds)
			m.disconnect()
			w.after(seconds, m.connect)
		}
	}
}

// outage has the clouds turn down every call for a while.
func (w *world) outage() {
	seconds := w.rng.between(1, 10*minute)
	w.fault("outage", seconds)
	w.setMishaps(simulated.Mishaps{FailedCall: 1})
	w.after(seconds, func() { w.setMishaps(w.faults.mishaps) })
}

func (w *world) jump() {
	by := w.rng.between(-1, 1) * oneOf(w.rng, 2, 2*minute, 30*minute)
	w.log("the clock jumps by %.1f s", by)
	w.fault("clock jump", max(by, -by))
	w.skew += by
	w.audit.jumped(by)
}

func (w *world) closeHost() {
	host, seconds := oneOf(w.rng, w.site.Hosts...).Name, w.rng.between(minute, hour)
	w.log("%s is closed", host)
	w.fault("closed host", seconds)
	w.private.SetClosed(host, true)
	w.after(seconds, func() { w.private.SetClosed(host, false) })
}
