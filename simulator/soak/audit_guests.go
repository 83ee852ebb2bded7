package soak

import (
	"slices"
	"strings"

	"github.com/spillway/spillway/autoscaler/overbook"
	"github.com/spillway/spillway/autoscaler/steward"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/recycle"
)

// notice is how long a VM may have been busy without that being known.
const notice = 5 * minute

type guestsAudit struct {
	guests  map[string]*guestRecord
	sleeper string // whose owner is just asking that it be recycled
	// lastSurvey is when the newest survey was made that the steward has had, and knownAt what that
	// was when it ordered each VM.
	lastSurvey float64
	knownAt    map[string]float64
}

type guestRecord struct {
	pinned, asked bool
	timed         bool    // it has had a wakeup
	downed        bool    // Spillway has stopped it, and its owner has not touched it since
	halted        bool    // Spillway shelved it as its owner had stopped it, and nobody has wanted it since
	intruded      float64 // when it last took room past Spillway
}

func (a *auditor) guest(id string) *guestRecord {
	if a.guests[id] == nil {
		a.guests[id] = new(guestRecord)
	}
	return a.guests[id]
}

func (a *auditor) surveyed(at float64) { a.lastSurvey = max(a.lastSurvey, at) }
func (a *auditor) intruded(t *tenant)  { a.guest(t.id).intruded = a.now }
func (a *auditor) meddled(t *tenant)   { a.guest(t.id).downed, a.guest(t.id).halted = false, false }

// ordered is for a VM that is to take room. Before a survey, that is the repeat of an order.
func (a *auditor) ordered(vm string) {
	if a.lastSurvey > 0 {
		a.knownAt[vm] = a.lastSurvey
	}
}

func (w *world) tenantOf(server string) *tenant {
	vm, _ := w.private.VM(server)
	if i := slices.IndexFunc(w.tenants, func(t *tenant) bool { return t.VM == vm }); i >= 0 {
		return w.tenants[i]
	}
	return nil
}

func (a *auditor) checkVictim(order steward.Recycle) {
	g, t := a.guest(order.VM), a.tenantOf(order.Server.ID)
	if a.lastSurvey == 0 || t == nil || order.CalledOff {
		return
	}
	g.asked, a.sleeper = a.sleeper == order.VM, ""
	if g.pinned {
		a.fail("%s is to be recycled, though it is pinned", order.VM)
	}
}

// checkCall comes before each call that changes a person's server.
func (a *auditor) checkCall(server string, action recycle.Action) {
	t := a.tenantOf(server)
	if t == nil {
		if _, exists := a.private.VM(server); exists && action != recycle.Delete {
			a.fail("%s is no person's VM, and is told to %s", server, action)
		}
		return
	}
	truth, _ := t.Guest()
	g := a.guest(t.id)
	switch {
	case !t.inScope:
		a.fail("%s is out of scope, and is told to %s", t.id, action)
	case action == recycle.Destroy && !t.deleted:
		a.fail("%s is destroyed unasked", t.id)
	case truth.ID != server:
	case truth.Locked && (action == recycle.Stop || action == recycle.Shelve):
		a.fail("%s is locked, and is told to %s", t.id, action)
	case action == recycle.Stop && g.halted: // to undo a shelving starts it
	case g.pinned && (action == recycle.Stop || action == recycle.Shelve || action == recycle.Delete):
		a.fail("%s is pinned, and is told to %s", t.id, action)
	case action == recycle.Shelve && truth.State == providers.Stopped:
		g.halted = !g.downed
	case action == recycle.Stop && truth.State == providers.Active:
		if busy := min(t.habit.busyFor(a.now), a.now-truth.Since); busy > notice && !g.asked {
			a.fail("%s is stopped unasked, though it has been busy for %.0f s", t.id, busy)
		}
		g.downed = true
	}
}

func (a *auditor) checkDisks() {
	if losses := a.private.Losses(); len(losses) > 0 {
		a.fail("%s", strings.Join(losses, "; "))
	}
}

// checkHosts follows a boot. It leaves out the VMs that came past Spillway too late to be known of.
func (a *auditor) checkHosts(vm, serverOrName string) {
	guests := a.private.Guests()
	i := slices.IndexFunc(guests, func(g providers.Guest) bool { return g.ID == serverOrName || g.Ours == serverOrName })
	if a.settings.Overbook.Strategy != overbook.None || i < 0 || guests[i].Host == "" {
		return
	}
	cores, names := int32(0), []string(nil)
	for _, g := range guests {
		if t := a.tenantOf(g.ID); g.Host == guests[i].Host && (t == nil || a.guest(t.id).intruded < a.knownAt[vm]) {
			cores, names = cores+g.Size.CPUs, append(names, g.Name+"/"+g.ID)
		}
	}
	if cores > hostCores {
		a.fail("%s boots on %s, which then has %d cores booked without overbooking, by %q", vm, guests[i].Host, cores, names)
	}
}
