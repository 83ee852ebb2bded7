package overbook

import "math"

// aim is the share of the risk that the margin steers for. The rest is for surprises.
const aim = 0.7

// A margin is what a forecast adds to the expected load.
type margin struct {
	deviations float64 // standard deviations of the VMs' own noise
	surge      float64 // a share of the cores of the VMs that count at less than their size
	caution    float64 // a share of the expected load
	// idle is the share of its cores that a VM usually leaves unused.
	idle float64
}

// marginOf turns the risk into a margin, and corrects that by the overload really seen: a little
// down while there is less than the aim, and steeply up as it nears the risk.
func marginOf(c *Crowd, risk float64) margin {
	normal := deviations(risk)
	least, most := -0.25*normal, 6.0
	seen := c.Overload.leaning(aim*risk, day) / risk
	correction := max(math.Log(seen/aim), least)
	if seen > aim {
		correction = min((seen-aim)/(1-aim), most)
	}
	return margin{
		deviations: normal + correction,
		surge:      c.surge() * normal / deviations(DefaultRisk),
		caution:    0.02 * max(correction, 0),
		idle:       1 - c.Level.Mean,
	}
}

// deviations is how many standard deviations above its mean a normal load is for this share of the time.
func deviations(risk float64) float64 { return math.Sqrt2 * math.Erfinv(1-2*risk) }

// peak is the load that a host and a newcomer should together pass only within the risk.
//
// A host must have room for its strangers at their full size, and for its margin. It needs no
// room for both at once, since that takes two rare things to coincide before the next few samples.
func (m *margin) peak(host *outlook, newcomer *demand) Load {
	peak := host.now
	peak[CPU] = max(peak[CPU], host.used[CPU]+host.assumed[CPU]) // a level lags behind a sudden rise
	peak.add(newcomer.now, 1)
	for h := range host.later {
		if cores := host.later[h] + newcomer.later[h]; cores > peak[CPU] {
			peak[CPU] = cores
		}
	}
	spare := m.deviations*math.Sqrt(host.variance) + m.surge*(host.sharing+newcomer.sharing) + m.caution*peak[CPU]
	peak[CPU] += max(spare-m.idle*(host.strangers+newcomer.strangers), 0)
	return peak
}
