package overbook

import "math"

// aim is the share of the risk that the margin steers for. The rest is for surprises.
const aim = 0.8

// A margin is what a forecast adds to the expected load.
type margin struct {
	deviations float64 // standard deviations of the VMs' own noise
	// back and beyond are a surge, as shares of the cores of the VMs that count at less than their size.
	back, beyond float64
	caution      float64 // a share of the expected load
	// idle is the share of its cores that a VM usually leaves unused.
	idle float64
	debt Debt
}

// marginOf turns the risk into a margin, and corrects that by the overload really seen: a little
// down while there is less than the aim, and up beyond it.
func marginOf(c *Crowd, risk float64) margin {
	normal := deviations(risk)
	seen := c.Overload.leaning(aim*risk, day) / risk
	correction := max(math.Log(seen/aim), -0.25*normal)
	if seen > aim {
		// The longer the record, the more slowly it mends, and the less an excess is chance.
		firmness := 2 + 8*min(c.Seconds/crowdMemory, 1)
		correction = min(firmness*(seen-aim), 6)
	}
	back, beyond := c.surge()
	scale := normal / deviations(DefaultRisk)
	return margin{
		deviations: normal + correction,
		back:       scale * back,
		beyond:     scale * beyond,
		caution:    0.02 * max(correction, 0),
		idle:       (1 - c.Level.Mean) / max(scale, 1), // a small risk leaves less to chance
		debt:       c.Debt,
	}
}

// deviations is how many standard deviations above its mean a load is for this share of the time.
// Real loads have longer tails than a normal one, so beyond 1% the tail is exponential.
func deviations(risk float64) float64 {
	if risk < DefaultRisk {
		return deviations(DefaultRisk) * math.Log(2*risk) / math.Log(2*DefaultRisk)
	}
	return math.Sqrt2 * math.Erfinv(1-2*risk)
}

// peak is the load that a host and a newcomer should together pass only within the risk.
//
// A host must have room for its strangers at their full size, and for its margin. It needs no
// room for both at once, since that takes two rare things to coincide before the next few samples.
func (m *margin) peak(host *outlook, newcomer *newcomer) Load {
	peak, noise := host.now, math.Sqrt(host.variance)
	peak[CPU] = max(peak[CPU], host.used[CPU]+host.assumed[CPU]-noise) // a level lags behind a sudden rise
	peak.add(newcomer.now, 1)
	daily := peak[CPU]
	for h := range host.later {
		if cores := host.later[h] + newcomer.later[h]; cores > daily {
			daily = cores
		}
	}
	// The way back up may be the daily round itself, which is not to count twice.
	sharing := host.sharing + newcomer.sharing
	spare := max(peak[CPU]+m.back*sharing-daily, 0) + m.beyond*sharing + m.deviations*noise + m.caution*daily
	forecast := daily + max(spare-m.idle*(host.strangers+newcomer.strangers), 0)
	peak[CPU] = m.debt.raise(forecast, host.booked[CPU]+newcomer.size[CPU])
	return peak
}
