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
	// used is by the latest samples, and assumed for the VMs that have no fresh one or are Busy.
	used, assumed Load
	measured      [dimensions]bool
	demand
	expires float64 // when the oldest of those samples goes stale
}

// renew sums up a host's guests, but for those with these IDs.
func (g *Guard) renew(now float64, h *host, without ...string) {
	unlisted := loadOf(h.Unlisted, 0)
	h.outlook = outlook{booked: unlisted, assumed: unlisted, expires: now + g.settings.Stale}
	h.addSteady(unlisted[CPU])
	h.now[Memory] = unlisted[Memory]
	for _, v := range h.guests {
		if !slices.Contains(without, v.ID) {
			g.include(now, h, v)
		}
	}
}

func (g *Guard) include(now float64, h *host, v *guest) {
	h.booked.add(v.size(), 1)
	if g.settings.Strategy != Paper {
		g.expect(now, v, &h.demand)
	}
	for d := range dimensions {
		t := &v.tracks[d]
		if !t.fresh(now, g.settings.Stale) {
			h.assumed[d] += g.assume(now, v, d)
			continue
		}
		h.used[d], h.measured[d] = h.used[d]+t.Last, true
		if d == CPU && v.Busy {
			h.assumed[d] += v.unit(d) - t.Last
		}
		if g.settings.overbooks(d) && h.physical()[d] > 0 {
			h.expires = min(h.expires, t.At+g.settings.Stale)
		}
	}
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

// peak is the forecast for a host with a newcomer, by the strategy in force.
func (g *Guard) peak(h *host, n *newcomer) Load {
	if g.settings.Strategy != Paper {
		return g.margin.peak(&h.outlook, n)
	}
	peak := h.predictedPeak()
	peak.add(n.mean, 1)
	return peak
}

// ownPeak is the forecast for a host as it is. No VM can use more cores or memory than it has booked.
func (g *Guard) ownPeak(h *host) Load {
	peak := g.peak(h, &newcomer{})
	return Load{min(peak[CPU], h.booked[CPU]), min(peak[Memory], h.booked[Memory]), peak[IO]}
}
