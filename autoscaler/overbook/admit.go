package overbook

import (
	"math"

	"github.com/spillway/spillway/jobs"
)

// A newcomer is a VM that asks for a place, and what is expected of it.
type newcomer struct {
	size, mean Load
	demand
}

func (g *Guard) newcomer(now float64, vm VM) *newcomer {
	v, n := &guest{VM: vm, since: now}, &newcomer{size: vm.size()}
	g.expect(now, v, &n.demand)
	n.toPeak(n.size[CPU])
	for d := range dimensions {
		n.mean[d] = g.assume(now, v, d)
	}
	return n
}

// Admit decides on a newcomer, whose ID does not matter. If it then boots, call Arrive.
func (g *Guard) Admit(now float64, vm VM) Verdict {
	v := g.choose(now, g.newcomer(now, vm))
	return g.keepBookings(now, vm, v)
}

func (g *Guard) choose(now float64, n *newcomer) (best Verdict) {
	if g.settings.Strategy == Paper {
		return g.admitByPaper(now, n)
	}
	for _, h := range g.hosts {
		if v := g.judge(now, h, n); v.beats(&best) {
			best = v
		}
	}
	return best
}

// AdmitOn is Admit for one host, supposing that the VMs with these IDs had left it.
func (g *Guard) AdmitOn(now float64, vm VM, hostName string, without ...string) Verdict {
	h := g.suppose(now, hostName, without)
	if h == nil {
		return Verdict{}
	}
	return g.judge(now, h, g.newcomer(now, vm))
}

func (g *Guard) suppose(now float64, hostName string, without []string) *host {
	h := g.host(hostName)
	if h == nil || len(without) == 0 {
		return h
	}
	supposed := *h
	g.renew(now, &supposed, without...)
	return &supposed
}

// judge decides on one host by itself.
func (g *Guard) judge(now float64, h *host, n *newcomer) Verdict {
	v := g.bounds(now, h, n)
	if v.Outcome == Refused {
		return v
	}
	v = g.weigh(v, h, n)
	switch {
	case v.Outcome == Free:
	case v.need >= saturation*v.limit:
		v.Outcome, v.Host, v.cause = Refused, "", tooBusy
	case g.settings.Strategy == Paper && !h.suits(n):
		v.Outcome, v.Host, v.cause = Refused, "", unsuited
	}
	return v
}

// bounds applies the rules that hold under every strategy, whatever the forecast.
func (g *Guard) bounds(now float64, h *host, n *newcomer) Verdict {
	refuse := func(c cause, d Dimension, need, limit float64) Verdict {
		return Verdict{cause: c, nearest: h.Name, dimension: d, need: need, limit: limit}
	}
	if h.Closed {
		return refuse(closed, CPU, 0, 0)
	}
	physical, ceiling := h.physical(), loadOf(h.Ceiling, 0)
	outcome, measured := Free, now <= h.expires
	for d := range IO {
		switch booked := h.booked[d] + n.size[d]; {
		case n.size[d] > physical[d]:
			return refuse(tooLarge, d, n.size[d], physical[d])
		case booked > ceiling[d]:
			return refuse(atCeiling, d, booked, ceiling[d])
		case booked > physical[d] && !g.settings.overbooks(d):
			return refuse(allBooked, d, booked, physical[d])
		case booked > physical[d]:
			outcome, measured = Overbooked, measured && h.measured[d]
		}
	}
	switch {
	case outcome == Overbooked && !measured:
		return refuse(unmeasured, CPU, 0, 0)
	case outcome == Overbooked && h.overloaded():
		return refuse(overloaded, CPU, h.used[CPU], physical[CPU])
	}
	return Verdict{Outcome: outcome, cause: admitted, nearest: h.Name}
}

// weigh completes a verdict with the host's forecast: for the cores, unless only memory is
// overbooked or another dimension would run out.
func (g *Guard) weigh(v Verdict, h *host, n *newcomer) Verdict {
	peak, physical := g.peak(h, n), h.physical()
	v.Host, v.dimension = h.Name, CPU
	if v.Outcome == Overbooked && h.booked[CPU]+n.size[CPU] <= physical[CPU] {
		v.dimension = Memory
	}
	for d := Memory; d < dimensions; d++ {
		atRisk := d == IO || h.booked[d]+n.size[d] > physical[d]
		if atRisk && physical[d] > 0 && peak[d] >= saturation*physical[d] {
			v.dimension = d
		}
	}
	v.need, v.limit = peak[v.dimension], physical[v.dimension]
	return v
}

// Room is how much a host can take now of newcomers at their full size, supposing that the VMs
// with these IDs had left it. Of that, free is what nobody has booked.
func (g *Guard) Room(now float64, hostName string, without ...string) (room, free jobs.Resources) {
	h := g.suppose(now, hostName, without)
	if h == nil {
		return room, free
	}
	all, unbooked := g.room(now, h)
	return all.resources(), unbooked.resources()
}

func (l Load) resources() jobs.Resources {
	return jobs.Resources{CPUs: int32(math.Floor(l[CPU])), Memory: int64(l[Memory])}
}

func (g *Guard) room(now float64, h *host) (room, free Load) {
	if h.Closed {
		return room, free
	}
	physical, ceiling, peak := h.physical(), loadOf(h.Ceiling, 0), g.ownPeak(h)
	safe := now <= h.expires && !h.overloaded() && (h.IO == 0 || peak[IO] < saturation*h.IO) &&
		(g.settings.Strategy != Paper || h.suits(&newcomer{}))
	for d := range IO {
		free[d] = max(min(physical[d], ceiling[d])-h.booked[d], 0)
		room[d] = free[d]
		if safe && h.measured[d] && g.settings.overbooks(d) {
			room[d] = max(min(saturation*physical[d]-peak[d], ceiling[d]-h.booked[d]), free[d])
		}
	}
	return room, free
}
