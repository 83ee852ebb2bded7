package overbook

import "math"

// The paper looks an hour ahead (figure 4). It names its thresholds but gives no values.
const (
	lookAhead      = 12 // points in that hour
	obfThreshold   = 0.01
	areaThreshold  = 0.01 // of a host's capacity for the hour
	slopeThreshold = 0.05 // in an hour
	// usable is the share of the cluster that algorithm 2 fills. The paper reports "a margin of
	// approximately 10%", which nothing in its listing would keep.
	usable = 0.9
)

// Trends are the paper's predictions for a host: of its real use, and of its overbooking factor.
type Trends struct {
	Use [dimensions]Smoother
	OBF Smoother
	// Ahead is by how much the use in the coming hour is predicted to differ from the latest point.
	Ahead [lookAhead]Load
	// Slope is the steepest at which the factor is predicted to move. It is the paper's maxSlope,
	// and no less than its finalSlope.
	Slope float64
}

// real is the paper's RealUsage. It takes in the VMs that are too new to have been measured, or
// any number of them could be admitted between two samples.
func (o *outlook) real() Load {
	use := o.used
	use.add(o.assumed, 1)
	return use
}

func (h *host) smooth(now, step float64) {
	use, obf := h.real(), h.obf(h.physical())
	if h.trends == nil {
		h.trends = &Trends{OBF: newSmoother(now, obf)}
		for d := range use {
			h.trends.Use[d] = newSmoother(now, use[d])
		}
	}
	t := h.trends
	t.OBF.add(now, step, obf)
	for d := range use {
		t.Use[d].add(now, step, use[d])
	}
	t.Slope = 0
	for i := range t.Ahead {
		ahead := float64(i+1) * hour / lookAhead
		for d := range use {
			t.Ahead[i][d] = t.Use[d].predict(ahead) - use[d]
		}
		t.Slope = max(t.Slope, math.Abs(t.OBF.predict(ahead)-t.OBF.predict(0))/ahead*hour)
	}
}

// predicted is Prediction(RCused) at a point of the coming hour.
func (h *host) predicted(i int) Load {
	use := h.real()
	if h.trends != nil {
		use.add(h.trends.Ahead[i], 1)
	}
	return use
}

func (h *host) predictedPeak() (peak Load) {
	for i := range lookAhead {
		for d, use := range h.predicted(i) {
			peak[d] = max(peak[d], use)
		}
	}
	return peak
}

// obf is equations 1 and 2. A dimension with no data, or in which nothing is booked, is left out of
// the product. Each factor is held to the range that the paper states for it, from 0 to 1.
func (o *outlook) obf(capacity Load) float64 {
	product := 1.0
	for d, use := range o.real() {
		if basis := min(o.booked[d], capacity[d]); o.measured[d] && basis > 0 {
			product *= min(max((o.booked[d]-use)/basis, 0), 1)
		}
	}
	return product
}

// accepts is algorithm 2, which judges the open hosts as one.
func (g *Guard) accepts(now float64, n *newcomer) bool {
	var all outlook
	var capacity Load
	var predicted [lookAhead]Load
	for _, h := range g.hosts {
		if h.Closed || now > h.expires {
			continue
		}
		capacity.add(h.physical(), 1)
		all.booked.add(h.booked, 1)
		all.used.add(h.real(), 1)
		for d, measured := range h.measured {
			all.measured[d] = all.measured[d] || measured
		}
		for i := range predicted {
			if h.trends != nil {
				predicted[i].add(h.trends.Ahead[i], 1)
			}
		}
	}
	for _, change := range predicted {
		for d, use := range all.used {
			if g.settings.overbooks(Dimension(d)) && capacity[d] > 0 && use+change[d]+n.mean[d] > usable*capacity[d] {
				return false
			}
		}
	}
	return all.obf(capacity) > obfThreshold
}

// suits is lines 4 to 8 of algorithm 3: the tests of area, factor and slope.
func (h *host) suits(n *newcomer) bool {
	capacity := h.physical()
	if h.obf(capacity) <= obfThreshold || h.trends != nil && h.trends.Slope >= slopeThreshold {
		return false
	}
	var area Load
	for i := range lookAhead {
		for d, use := range h.predicted(i) {
			if over := use + n.mean[d] - capacity[d]; over > 0 && capacity[d] > 0 {
				area[d] += over / capacity[d] / lookAhead
			}
		}
	}
	return max(area[CPU], area[Memory], area[IO]) < areaThreshold
}

// worstFit is algorithm 3, stopping at the first fit, where the listing would go on to allocate
// the VM again on every later one. The first in order of factor is found without sorting, and among
// equals it is the least used. If no host suits, it is the first of all.
func worstFit(candidates []*host, n *newcomer) *host {
	type rank struct {
		host     *host
		obf, use float64
	}
	before := func(a, b rank) bool { return b.host == nil || a.obf > b.obf || a.obf == b.obf && a.use < b.use }
	var first, firstFit rank
	for _, h := range candidates {
		r := rank{h, h.obf(h.physical()), h.real()[CPU] / float64(h.Physical.CPUs)}
		if before(r, first) {
			first = r
		}
		if before(r, firstFit) && h.suits(n) {
			firstFit = r
		}
	}
	if firstFit.host != nil {
		return firstFit.host
	}
	return first.host
}

// admitByPaper lets in what algorithm 2 accepts. Whatever that says, a VM may have cores that
// nobody has booked: one busy dimension would otherwise close a cluster that is half empty.
func (g *Guard) admitByPaper(now float64, n *newcomer) Verdict {
	accepted, best := g.accepts(now, n), Verdict{}
	var candidates []*host
	for _, h := range g.hosts {
		v := g.bounds(now, h, n)
		if v.Outcome == Overbooked && !accepted {
			v.Outcome, v.cause = Refused, clusterFull
		}
		if v.Outcome != Refused {
			candidates = append(candidates, h)
		} else if v.beats(&best) {
			best = v
		}
	}
	if h := worstFit(candidates, n); h != nil {
		return g.weigh(g.bounds(now, h, n), h, n)
	}
	return best
}
