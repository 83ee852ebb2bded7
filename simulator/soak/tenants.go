package soak

import (
	"fmt"
	"math"

	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/recycle"
	"github.com/spillway/spillway/providers/simulated"
)

// A tenant is a person's VM.
type tenant struct {
	simulated.VM
	id      string // as the steward knows it
	tag     string
	inScope bool
	habit   habit
	deleted bool
}

// A habit is to be busy for the first seconds of each period.
type habit struct{ period, phase, busy, cores float64 }

// busyFor is how long the VM has been busy at a time or, if negative, idle.
func (h habit) busyFor(t float64) float64 {
	into := math.Mod(t+h.phase, h.period)
	switch {
	case h.busy == 0:
		return math.Inf(-1)
	case h.busy == h.period:
		return math.Inf(1)
	case into < h.busy:
		return into
	}
	return h.busy - into
}

func (h habit) load(t float64) simulated.Load {
	if h.busyFor(t) > 0 {
		return simulated.Load{CPU: h.cores}
	}
	return simulated.Load{CPU: 0.01}
}

func (w *world) addTenant(g providers.Guest) *tenant {
	d := w.rng
	h := habit{period: d.between(hour, 3*hour), phase: d.between(0, 3*hour), cores: float64(g.Size.CPUs)}
	h.busy = h.period * oneOf(d, 0, 0, 0, 0.2, 0.5, 1)
	g.Name, g.Tags = fmt.Sprint("vm", len(w.tenants)), []string{oneOf(d, "red", "blue")}
	vm, err := w.private.Add(simulated.Tenant{Guest: g, Load: h.load, Volumes: d.chance(0.1)})
	if err != nil {
		return nil
	}
	g, _ = vm.Guest()
	t := &tenant{VM: vm, id: g.ID, tag: g.Tags[0], inScope: g.InScope, habit: h}
	w.tenants = append(w.tenants, t)
	w.log("tenant %+v %+v", g, h)
	return t
}

// settleTenants fills each host some of the way.
func (w *world) settleTenants() {
	d := w.rng
	for _, host := range w.site.Hosts {
		for left := oneOf[int32](d, 0, 4, 6, hostCores, hostCores); left > 0; {
			cores := min(left, oneOf[int32](d, 2, 2, 4))
			left -= cores
			w.addTenant(providers.Guest{
				Host: host.Name, Size: sizeOf(cores), Project: oneOf(d, w.site.Project, "other"), InScope: d.chance(0.85), Locked: d.chance(0.1),
				State: oneOf(d, providers.Active, providers.Active, providers.Active, providers.Active, providers.Stopped, providers.Paused, providers.Suspended),
			})
		}
	}
	w.often(10, func() {
		if len(w.tenants) > 0 {
			_ = oneOf(d, w.tenants...).Write() // it may not be running
		}
	})
}

// intrude boots a VM past Spillway.
func (w *world) intrude() {
	if t := w.addTenant(providers.Guest{Size: sizeOf(oneOf[int32](w.rng, 1, 2, 4)), Project: "other", InScope: w.rng.chance(0.3)}); t != nil {
		w.fault("stranger", 0)
		w.audit.intruded(t)
	}
}

// meddle has an owner act on a VM, whatever Spillway is doing to it.
func (w *world) meddle() {
	if len(w.tenants) == 0 {
		return
	}
	t := oneOf(w.rng, w.tenants...)
	const unshelve recycle.Action = "unshelve"
	action := oneOf(w.rng, recycle.Start, recycle.Start, recycle.Stop, recycle.Stop, recycle.Pause, recycle.Unpause, recycle.Suspend, recycle.Resume,
		recycle.Lock, recycle.Unlock, recycle.Unlock, recycle.Shelve, unshelve, unshelve, unshelve, recycle.Delete)
	if kept, written := t.Disk(); t.deleted || action == recycle.Shelve && (kept != written || !t.running()) {
		return // to shelve a frozen VM loses its last writes, by its owner's own doing
	}
	var err error
	if action == unshelve {
		err = t.Unshelve()
	} else {
		err = t.Do(action)
	}
	if err != nil {
		return
	}
	w.log("the owner of %s: %s", t.id, action)
	w.fault("meddling", 0)
	if action != recycle.Unlock || w.settings.Snapshots { // shelving takes no lock that could be lifted
		w.audit.meddled(t)
	}
	if t.deleted = action == recycle.Delete; action == unshelve {
		w.audit.intruded(t)
	}
}

func (t *tenant) running() bool {
	g, _ := t.Guest()
	return g.State == providers.Active
}
