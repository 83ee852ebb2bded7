package overbook

import (
	"slices"

	"github.com/spillway/spillway/jobs"
)

// A Service is an elastic application, whose VMs all have one size and come and go with its load.
type Service struct {
	Application   string
	Size          jobs.Resources
	Min, Avg, Max int
}

// Objective is how many of its VMs a strategy books for a service. Those that overbook, like the
// paper's, do not look ahead to its growth.
func (s Service) Objective(strategy Strategy) int {
	switch strategy {
	case Max, None:
		return s.Max
	case Avg:
		return s.Avg
	default:
		return s.Min
	}
}

// Book is algorithm 1: it accepts a service if the hosts together have room for the strategy's
// number of its VMs, and Admit then keeps that room from others. Its VMs go where Place says.
func (g *Guard) Book(now float64, s Service) (accepted bool) {
	others := g.services
	g.services = append(g.servicesBut(s.Application), s)
	if accepted = g.bookingsFit(now, VM{}); !accepted {
		g.services = others
	}
	return accepted
}

// Unbook gives up the room that is kept for a service.
func (g *Guard) Unbook(application string) { g.services = g.servicesBut(application) }

func (g *Guard) servicesBut(application string) []Service {
	return slices.DeleteFunc(slices.Clone(g.services), func(s Service) bool { return s.Application == application })
}

func (g *Guard) keepBookings(now float64, vm VM, v Verdict) Verdict {
	if v.Outcome != Refused && len(g.services) > 0 && !g.bookingsFit(now, vm) {
		return Verdict{cause: reserved}
	}
	return v
}

// bookingsFit tells whether there is room for the VMs that services have booked but not started,
// and for one more.
func (g *Guard) bookingsFit(now float64, vm VM) bool {
	var owed, room Load
	for _, s := range g.services {
		unstarted := s.Objective(g.settings.Strategy) - g.running[s.Application]
		if s.Application == vm.Application {
			unstarted--
		}
		owed.add(loadOf(s.Size, 0), float64(max(unstarted, 0)))
	}
	if owed == (Load{}) {
		return true
	}
	owed.add(vm.size(), 1)
	for _, h := range g.hosts {
		here, _ := g.room(now, h)
		room.add(here, 1)
	}
	return owed[CPU] <= room[CPU] && owed[Memory] <= room[Memory]
}

// Place finds a host for a VM that was promised one, such as an accepted service's. Where Admit
// would refuse it, it goes where it does least harm. Only the cloud's ceiling, and memory that is
// not to be overbooked, can still keep it out.
func (g *Guard) Place(now float64, vm VM) Verdict {
	n := g.newcomer(now, vm)
	best := g.choose(now, n)
	if best.Outcome != Refused {
		return best
	}
	var candidates []*host
	for _, h := range g.hosts {
		if g.bounds(now, h, n).cause >= allBooked && g.holdsMemory(h, n) {
			candidates = append(candidates, h)
		}
	}
	if g.settings.Strategy == Paper && len(candidates) > 0 {
		candidates = []*host{worstFit(candidates, n)}
	}
	for _, h := range candidates {
		if v := g.weigh(Verdict{Outcome: Overbooked, cause: admitted, nearest: h.Name}, h, n); v.beats(&best) {
			best = v
		}
	}
	return best
}

func (g *Guard) holdsMemory(h *host, n *newcomer) bool {
	booked := h.booked[Memory] + n.size[Memory]
	return booked <= float64(h.Ceiling.Memory) && (g.settings.Memory || booked <= float64(h.Physical.Memory))
}
