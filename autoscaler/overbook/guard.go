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
	"slices"

	"github.com/spillway/spillway/jobs"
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
	// A Busy VM, such as a worker between two tasks, counts at all its cores whatever it has used.
	Busy bool
}

func (v *VM) size() Load { return loadOf(v.Size, v.IO) }

// unit is what a profile's figures are shares of.
func (v *VM) unit(d Dimension) float64 {
	if d == Memory {
		return float64(v.Size.Memory)
	}
	return float64(v.Size.CPUs)
}

// A Guard is the knowledge base, admission control and scheduler. It is not safe for concurrent use.
type Guard struct {
	settings Settings
	hosts    []*host // in order of name
	guests   map[string]*guest
	profiles profiles
	services []Service
	running  map[string]int // VMs by application
	crowd    Crowd
	round    round
	margin   margin
}

// A guest is a VM on a host.
type guest struct {
	VM
	host   *host
	since  float64 // when it arrived
	tracks [dimensions]Track
}

// New makes a Guard that knows of nothing yet. The settings must be valid.
func New(s Settings) *Guard {
	g := &Guard{settings: s.withDefaults(), guests: map[string]*guest{}, profiles: profiles{}, running: map[string]int{}}
	g.margin = marginOf(&g.crowd, g.settings.Risk)
	return g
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
			g.forget(v)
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
	if v != nil {
		g.remove(now, v)
	}
	if h == nil {
		return
	}
	if v == nil || v.size() != vm.size() {
		v = &guest{since: now}
	}
	v.VM = vm
	g.lodge(v, h)
	g.include(now, h, v)
}

func (g *Guard) lodge(v *guest, h *host) {
	v.host, h.guests = h, append(h.guests, v)
	g.guests[v.ID] = v
	g.running[v.Application]++
}

// Leave records that a VM no longer holds capacity.
func (g *Guard) Leave(now float64, id string) {
	if v := g.guests[id]; v != nil {
		g.remove(now, v)
		if !v.Busy {
			g.round.departures++
		}
	}
}

func (g *Guard) remove(now float64, v *guest) {
	g.forget(v)
	v.host.guests = slices.DeleteFunc(v.host.guests, func(other *guest) bool { return other == v })
	g.renew(now, v.host)
}

func (g *Guard) forget(v *guest) {
	delete(g.guests, v.ID)
	if g.running[v.Application]--; g.running[v.Application] == 0 {
		delete(g.running, v.Application)
	}
}

// Count returns how many VMs there are on all hosts.
func (g *Guard) Count() int { return len(g.guests) }

// VMs returns the IDs of the VMs on a host, in order of arrival.
func (g *Guard) VMs(hostName string) []string {
	var ids []string
	if h := g.host(hostName); h != nil {
		for _, v := range h.guests {
			ids = append(ids, v.ID)
		}
	}
	return ids
}
