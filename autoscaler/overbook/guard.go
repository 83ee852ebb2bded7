// Package overbook guards the private hosts: it lets in more VMs than there are cores, as far as
// their measured use says is safe. It follows Tomás and Tordsson, "Improving Cloud Infrastructure
// Utilization through Overbooking", whose algorithms are the strategies Paper, Min, Max and Avg.
//
// A shell tells a Guard of hosts, of VMs that arrive and leave, and of their usage, and calls
// Review after each round of samples. Admit and Room then answer without changing anything.
// Times are seconds on any clock that carries on across restarts.
package overbook

import (
	"cmp"
	"math"
	"slices"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
)

// A Host is a hypervisor.
type Host struct {
	Name string
	// Physical is what the machine has, and Ceiling what the cloud lets it book, which is never exceeded.
	Physical, Ceiling jobs.Resources
	// Unlisted is booked by VMs of which the Guard is not told. It counts as fully used.
	Unlisted jobs.Resources
	// IO is the bytes a second that the host can carry, or 0 to leave I/O unguarded.
	IO float64
	// A Closed host takes no newcomers.
	Closed bool
}

// A VM holds capacity on a host, or asks to.
type VM struct {
	ID   string
	Size jobs.Resources
	IO   float64 // bytes a second that it has booked, if any
	// Application names the VMs that behave alike, and is empty if that is not known.
	Application string
}

func (v VM) size() Load { return loadOf(v.Size, v.IO) }

// A Guard is the knowledge base, admission control and scheduler. It is not safe for concurrent use.
type Guard struct {
	settings Settings
	hosts    []*host // in order of name
	guests   map[string]*guest
	profiles profiles
	margin   Margin
}

// A guest is a VM on a host.
type guest struct {
	VM
	host   *host
	tracks [dimensions]Track
}

// New makes a Guard that knows of nothing yet. The settings must be valid.
func New(s Settings) *Guard {
	return &Guard{settings: s.withDefaults(), guests: map[string]*guest{}, profiles: profiles{}}
}

// SetHost adds a host or changes it.
func (g *Guard) SetHost(now float64, spec Host) {
	i, found := g.find(spec.Name)
	if !found {
		g.hosts = slices.Insert(g.hosts, i, &host{})
	} else if g.hosts[i].Host == spec {
		return
	}
	g.hosts[i].Host = spec
	g.renew(now, g.hosts[i])
}

// RemoveHost forgets a host and its VMs.
func (g *Guard) RemoveHost(name string) {
	if i, found := g.find(name); found {
		for _, v := range g.hosts[i].guests {
			delete(g.guests, v.ID)
		}
		g.hosts = slices.Delete(g.hosts, i, i+1)
	}
}

func (g *Guard) find(name string) (int, bool) {
	return slices.BinarySearchFunc(g.hosts, name, func(h *host, name string) int { return cmp.Compare(h.Name, name) })
}

func (g *Guard) host(name string) *host {
	if i, found := g.find(name); found {
		return g.hosts[i]
	}
	return nil
}

// Arrive records that a VM is on a host, which must have been set, whoever put it there.
// It may be repeated. A VM that has moved keeps its history, and one that was resized does not.
func (g *Guard) Arrive(now float64, vm VM, hostName string) {
	h, v := g.host(hostName), g.guests[vm.ID]
	if v != nil && v.host == h && v.VM == vm {
		return
	}
	g.Leave(now, vm.ID)
	if h == nil {
		return
	}
	if v == nil || v.size() != vm.size() {
		v = &guest{}
	}
	v.VM, v.host = vm, h
	g.guests[vm.ID], h.guests = v, append(h.guests, v)
	g.renew(now, h)
}

// Leave records that a VM no longer holds capacity.
func (g *Guard) Leave(now float64, id string) {
	if v := g.guests[id]; v != nil {
		delete(g.guests, id)
		v.host.guests = slices.DeleteFunc(v.host.guests, func(other *guest) bool { return other == v })
		g.renew(now, v.host)
	}
}

// Observe takes a sample, which counts from the next Review. One of a VM that is on no host, or
// no newer than the last, is ignored.
func (g *Guard) Observe(u providers.Usage) {
	v := g.guests[u.VM]
	if v == nil {
		return
	}
	io := max(u.Disk, u.Network)
	if u.Disk >= 0 && u.Network >= 0 {
		io = u.Disk + u.Network
	}
	for d, used := range (Load{CPU: u.CPU, Memory: u.Memory, IO: io}) {
		if used >= 0 && !math.IsInf(used, 0) {
			g.record(v, Dimension(d), u, used)
		}
	}
}

func (g *Guard) record(v *guest, d Dimension, u providers.Usage, used float64) {
	size := v.size()[d]
	if d != IO {
		used = min(used, size)
	}
	seconds := min(max(u.To-u.From, 1), g.settings.Stale)
	if v.tracks[d].add(u.To, seconds, used) && d == CPU && size > 0 {
		g.profiles.learn(v.Application, u.To, seconds, used/size)
	}
}

// Review ends a round of samples: it notes each host's load, corrects the margin by the overload
// seen, and renews the forecasts.
func (g *Guard) Review(now float64) {
	for _, h := range g.hosts {
		g.renew(now, h)
		h.note(now, g.settings.Step, g.peak(h))
	}
}
