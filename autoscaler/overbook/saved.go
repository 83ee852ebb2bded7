package overbook

import (
	"maps"
	"slices"
)

// Saved is all that a Guard knows. It survives encoding/gob and encoding/json.
type Saved struct {
	Hosts    []SavedHost
	Profiles []Profile
	Margin   Margin
}

// A SavedHost is a host with its past and its VMs.
type SavedHost struct {
	Host    Host
	History []Point
	Guests  []SavedGuest
}

// A SavedGuest is a VM with its past.
type SavedGuest struct {
	VM     VM
	Tracks [dimensions]Track
}

// Save copies out what the Guard knows.
func (g *Guard) Save() Saved {
	saved := Saved{Margin: g.margin}
	for _, h := range g.hosts {
		sh := SavedHost{Host: h.Host, History: slices.Clone(h.history)}
		for _, v := range h.guests {
			sh.Guests = append(sh.Guests, SavedGuest{v.VM, v.tracks})
		}
		saved.Hosts = append(saved.Hosts, sh)
	}
	for _, application := range slices.Sorted(maps.Keys(g.profiles)) {
		saved.Profiles = append(saved.Profiles, *g.profiles[application])
	}
	return saved
}

// Restore makes a Guard that knows what was saved, under settings that may have changed.
func Restore(now float64, s Settings, saved Saved) *Guard {
	g := New(s)
	g.margin = saved.Margin
	for _, p := range saved.Profiles {
		g.profiles[p.Application] = &p
	}
	for _, sh := range saved.Hosts {
		g.SetHost(now, sh.Host)
		h := g.host(sh.Host.Name)
		h.history = slices.Clone(sh.History)
		for _, sg := range sh.Guests {
			v := &guest{VM: sg.VM, host: h, tracks: sg.Tracks}
			g.guests[v.ID], h.guests = v, append(h.guests, v)
		}
		g.renew(now, h)
	}
	return g
}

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
