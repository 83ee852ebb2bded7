package overbook

import (
	"math"
	"slices"
)

// historyPoints is a day at the usual step.
const historyPoints = 288

type host struct {
	Host
	guests []*guest
	outlook
	history []Point
}

// An outlook sums up a host's guests. Those with no fresh sample count at their full size.
type outlook struct {
	booked, used, mean, variance Load
	expires                      float64 // when the oldest sample in it goes stale
}

// A Margin is the state of the correction by the overload really seen.
type Margin struct{ Correction float64 }

// A Point is a host's load at one time.
type Point struct {
	At                     float64
	Booked, Used, Forecast Load
}

func (g *Guard) renew(now float64, h *host) { h.outlook = g.survey(now, h, nil) }

func (g *Guard) survey(now float64, h *host, without []string) outlook {
	unlisted := loadOf(h.Unlisted, 0)
	o := outlook{booked: unlisted, mean: unlisted, expires: math.Inf(1)}
	for _, v := range h.guests {
		if slices.Contains(without, v.ID) {
			continue
		}
		size := v.size()
		o.booked.add(size, 1)
		for d, t := range v.tracks {
			if t.Seconds == 0 || now > t.At+g.settings.Stale {
				o.mean[d] += size[d]
				continue
			}
			o.used[d] += t.Last
			o.mean[d] += max(t.Mean, t.Last)
			o.variance[d] += t.Variance
			o.expires = min(o.expires, t.At+g.settings.Stale)
		}
	}
	return o
}

func (g *Guard) deviations() float64 {
	return math.Sqrt2*math.Erfinv(1-2*g.settings.Risk) + g.margin.Correction
}

func (g *Guard) peak(h *host) (peak Load) {
	for d := range peak {
		peak[d] = min(h.mean[d]+g.deviations()*math.Sqrt(h.variance[d]), h.booked[d])
	}
	return peak
}

func (h *host) note(now, step float64, peak Load) {
	if n := len(h.history); n == 0 || now >= h.history[n-1].At+step {
		h.history = append(h.history[max(n+1-historyPoints, 0):], Point{now, h.booked, h.used, peak})
	}
}

// A Status is a host as the dashboard shows it. Used leaves out the VMs with no fresh sample,
// which Forecast, the expected peak, counts at their full size.
type Status struct {
	Host
	Point
	VMs int
}

// Hosts describes every host, in order of name.
func (g *Guard) Hosts(now float64) []Status {
	all := make([]Status, len(g.hosts))
	for i, h := range g.hosts {
		all[i] = Status{h.Host, Point{now, h.booked, h.used, g.peak(h)}, len(h.guests)}
	}
	return all
}

// History returns a host's recent points, a step apart and oldest first.
func (g *Guard) History(hostName string) []Point {
	if h := g.host(hostName); h != nil {
		return slices.Clone(h.history)
	}
	return nil
}

// Overloaded tells whether a host's VMs want more than it has, and if so how many times longer
// their work takes. Otherwise the slowdown is 1.
func (g *Guard) Overloaded(now float64, hostName string) (slowdown float64, overloaded bool) {
	h := g.host(hostName)
	if h == nil || now > h.expires || h.used[CPU] <= float64(h.Physical.CPUs) {
		return 1, false
	}
	return h.used[CPU] / float64(max(h.Physical.CPUs, 1)), true
}
