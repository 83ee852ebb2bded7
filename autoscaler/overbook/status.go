package overbook

import (
	"math"
	"slices"
)

// historyPoints is a day at the usual step.
const historyPoints = 288

// A Point is a host's load at one time. Used leaves out the VMs with no fresh sample, which
// Forecast, the expected peak, allows for.
type Point struct {
	At                     float64
	Booked, Used, Forecast Load
}

// note adds a point to a host's history, if a step has begun since the last.
func (g *Guard) note(now float64, h *host) {
	step := g.settings.Step
	if n := len(h.history); n > 0 && math.Floor(now/step) <= math.Floor(h.history[n-1].At/step) {
		return
	}
	if g.settings.Strategy == Paper {
		h.smooth(now, step)
	}
	h.history = append(slices.Delete(h.history, 0, max(len(h.history)+1-historyPoints, 0)), g.point(now, h))
}

func (g *Guard) point(now float64, h *host) Point {
	if now > h.expires {
		return Point{At: now, Booked: h.booked, Forecast: h.booked}
	}
	return Point{now, h.booked, h.used, g.ownPeak(h)}
}

// A Status is a host as the dashboard shows it.
type Status struct {
	Host
	Point
	VMs int
}

// Hosts describes every host, in order of name.
func (g *Guard) Hosts(now float64) []Status {
	all := make([]Status, len(g.hosts))
	for i, h := range g.hosts {
		all[i] = Status{h.Host, g.point(now, h), len(h.guests)}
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

// Overloaded tells whether a host's VMs want more than it has, and how many times longer their
// work takes for lack of cores, which is 1 otherwise.
func (g *Guard) Overloaded(now float64, hostName string) (slowdown float64, overloaded bool) {
	h := g.host(hostName)
	if h == nil || now > h.expires || !h.overloaded() {
		return 1, false
	}
	if !h.short(CPU) {
		return 1, true
	}
	// Cores are shared fairly, so the VM that got most shows what any that wants more will get.
	cores := float64(max(h.Physical.CPUs, 1))
	most := cores / h.booked[CPU]
	for _, v := range h.guests {
		if t := &v.tracks[CPU]; t.fresh(now, g.settings.Stale) {
			most = max(most, t.Last/v.unit(CPU))
		}
	}
	return max(h.used[CPU]/cores, 1/most, 1), true
}
