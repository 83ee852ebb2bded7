package overbook

import "slices"

type host struct {
	Host
	guests []*guest
	outlook
	history []Point
	trends  *Trends // only for the strategy Paper
}

// An outlook sums up a host's guests, so that a decision need not look at them.
type outlook struct {
	booked Load
	// used is by the latest samples, and assumed for the VMs that have no fresh one.
	used, assumed Load
	measured      [dimensions]bool
	demand
	expires float64 // when the oldest of those samples goes stale
}

func (g *Guard) renew(now float64, h *host) { h.outlook = g.survey(now, h, nil) }

func (g *Guard) survey(now float64, h *host, without []string) outlook {
	unlisted := loadOf(h.Unlisted, 0)
	o := outlook{booked: unlisted, assumed: unlisted, expires: now + g.settings.Stale}
	o.addSteady(unlisted[CPU])
	o.now[Memory] = unlisted[Memory]
	for _, v := range h.guests {
		if slices.Contains(without, v.ID) {
			continue
		}
		o.booked.add(v.size(), 1)
		g.expect(now, v, &o.demand)
		for d := range dimensions {
			t := &v.tracks[d]
			if t.Seconds == 0 || now > t.At+g.settings.Stale {
				o.assumed[d] += g.assume(now, v, d)
				continue
			}
			o.used[d], o.measured[d] = o.used[d]+t.Last, true
			if g.settings.overbooks(d) && h.physical()[d] > 0 {
				o.expires = min(o.expires, t.At+g.settings.Stale)
			}
		}
	}
	// A level lags behind a sudden rise.
	o.now[CPU] = max(o.now[CPU], o.used[CPU]+o.assumed[CPU])
	return o
}

// assume is the mean use of a VM that has no fresh sample.
func (g *Guard) assume(now float64, v *guest, d Dimension) float64 {
	if t, unit := g.basis(now, v, d); t != nil {
		return unit * t.Usual.Mean
	}
	return v.size()[d]
}

func (h *host) physical() Load { return loadOf(h.Physical, h.IO) }

// saturation is the share of a host that, once used, shows it to be overloaded. A hypervisor
// reports what its VMs got, which is never more than it has, however much they wanted.
const saturation = 0.99

func (h *host) short(d Dimension) bool {
	has := h.physical()[d]
	return h.booked[d] > has && h.used[d] >= saturation*has
}

func (h *host) overloaded() bool { return h.short(CPU) || h.short(Memory) }

// peak is the forecast for a host with a newcomer, by the strategy in force. No VM can use more
// cores or memory than it has booked.
func (g *Guard) peak(h *host, n *newcomer) (peak Load) {
	if g.settings.Strategy == Paper {
		peak = h.predictedPeak()
		peak.add(n.mean, 1)
	} else {
		peak = g.margin.peak(&h.demand, &n.demand)
	}
	for d := range IO {
		peak[d] = min(peak[d], h.booked[d]+n.size[d])
	}
	return peak
}
