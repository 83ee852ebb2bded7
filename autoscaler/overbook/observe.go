package overbook

import (
	"math"

	"github.com/spillway/spillway/providers"
)

// Observe takes a sample, which counts from the next Review. One of a VM that is on no host, or
// no newer than the last, is ignored.
func (g *Guard) Observe(u providers.Usage) {
	v := g.guests[u.VM]
	if v == nil || !isFigure(u.To) {
		return
	}
	seconds := min(1, g.settings.Step)
	if u.To > u.From {
		seconds = min(u.To-u.From, g.settings.Stale)
	}
	io := max(u.Disk, u.Network)
	if isFigure(u.Disk) && isFigure(u.Network) {
		io = u.Disk + u.Network
	}
	for d, used := range (Load{CPU: u.CPU, Memory: u.Memory, IO: io}) {
		if t := &v.tracks[d]; isFigure(used) && v.unit(Dimension(d)) > 0 && (t.Seconds == 0 || u.To > t.At) {
			g.record(v, Dimension(d), u.To, seconds, used)
		}
	}
}

func isFigure(x float64) bool { return x >= 0 && x < math.Inf(1) }

func (g *Guard) record(v *guest, d Dimension, at, seconds, used float64) {
	t, unit := &v.tracks[d], v.unit(d)
	if d != IO {
		used = min(used, unit)
	}
	if t.Seconds > 0 {
		miss := used - t.Level.Mean
		t.missedBy(at, seconds, miss)
		if d == CPU && !v.Busy {
			g.round.add(unit, used, miss, seconds)
		}
	}
	t.add(at, seconds, used, g.settings.levelMemory())
	g.profiles.learn(v.Application, d, at, seconds, used/unit)
}

// Review ends a round of samples: it notes each host's load, corrects the margin by the overload
// seen, and renews the forecasts.
func (g *Guard) Review(now float64) {
	for _, h := range g.hosts {
		g.renew(now, h)
	}
	if seconds := min(now-g.crowd.At, g.settings.Stale); seconds > 0 {
		g.crowd.learn(g.round, len(g.guests), seconds, g.settings)
		g.countOverload(seconds)
		g.round, g.margin = round{}, marginOf(&g.crowd, g.settings.Risk)
	}
	g.crowd.At = now
	for _, h := range g.hosts {
		g.note(now, h)
	}
}

// countOverload leaves out the hosts that cannot be overloaded or are not being measured, which
// would earn the others a thinner margin for nothing.
func (g *Guard) countOverload(seconds float64) {
	var seen Average
	for _, h := range g.hosts {
		switch {
		case h.overloaded():
			seen.add(1, seconds)
		case h.booked[CPU] > float64(h.Physical.CPUs) && h.sharing > 0:
			seen.add(0, seconds)
		}
	}
	if g.crowd.Overload.fade(seconds, 2*crowdMemory); seen.Seconds > 0 {
		g.crowd.Overload.add(seen.Mean, seen.Seconds)
	}
	g.crowd.Debt = g.crowd.Debt.after(seconds, seen.Mean/g.settings.Risk)
}
