package overbook

import (
	"maps"
	"slices"
)

// Saved is all that a Guard knows. It survives encoding/gob and encoding/json.
type Saved struct {
	Hosts    []SavedHost
	Profiles []Profile
	Services []Service
	Crowd    Crowd
}

// A SavedHost is a host with its past and its VMs.
type SavedHost struct {
	Host    Host
	History []Point
	Trends  *Trends
	Guests  []SavedGuest
}

// A SavedGuest is a VM with its past.
type SavedGuest struct {
	VM     VM
	Since  float64
	Tracks [dimensions]Track
}

// Save copies out what the Guard knows.
func (g *Guard) Save() Saved {
	saved := Saved{Services: slices.Clone(g.services), Crowd: g.crowd}
	for _, h := range g.hosts {
		sh := SavedHost{Host: h.Host, History: slices.Clone(h.history), Trends: h.trends.clone()}
		for _, v := range h.guests {
			sh.Guests = append(sh.Guests, SavedGuest{v.VM, v.since, v.tracks})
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
	g.services, g.crowd = slices.Clone(saved.Services), saved.Crowd
	g.margin = marginOf(&g.crowd, g.settings.Risk)
	for _, p := range saved.Profiles {
		g.profiles[p.Application] = &p
	}
	for _, sh := range saved.Hosts {
		g.SetHost(now, sh.Host)
		h := g.host(sh.Host.Name)
		h.history, h.trends = slices.Clone(sh.History), sh.Trends.clone()
		for _, sg := range sh.Guests {
			g.lodge(&guest{VM: sg.VM, since: sg.Since, tracks: sg.Tracks}, h)
		}
		g.renew(now, h)
	}
	return g
}

func (t *Trends) clone() *Trends {
	if t == nil {
		return nil
	}
	return new(*t)
}
