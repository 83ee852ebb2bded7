package soak

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spillway/spillway/autoscaler/steward"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/recycle"
	"github.com/spillway/spillway/providers/simulated"
)

// Once the faults have stopped there is a lull, in which what was under way comes to rest.
const lull, longestDrain = 20 * minute, 24 * hour

func (w *world) becalm() {
	w.log("CALM")
	w.faults = faults{}
	w.setMishaps(simulated.Mishaps{})
	for _, pool := range w.pools {
		pool.SetFaults(simulated.Faults{})
	}
	w.after(lull, w.sweep)
}

// sweep has people wake their VMs, look at them and delete them, which leaves room for all that waits.
func (w *world) sweep() {
	w.after(3*minute, w.sweep)
	if s := w.service; s == nil || !s.restored {
		return
	}
	w.audit.checkDisks()
	for _, t := range w.tenants {
		// One that was deleted just as it fell asleep lives on as its snapshot.
		if kept, _ := t.Disk(); !t.deleted || kept >= 0 {
			w.checkOut(t)
		}
	}
	switch left := w.leftovers(); {
	case len(left) == 0:
		w.audit.checkBills()
		w.audit.checkRentals()
		w.drained = true
	case w.now > dawn+w.length+longestDrain:
		w.fail("long after the last fault there is still %s", strings.Join(left, "; "))
	}
}

func (w *world) checkOut(t *tenant) {
	switch g, exists := t.Guest(); {
	case w.service.errands[t.id] != nil && w.service.errands[t.id].Busy():
	case g.Locked:
		w.must(t.Do(recycle.Unlock))
	case g.State == providers.Changing:
		_ = t.Do(recycle.Offload) // if its owner's shelving has left it on its host
	case t.inScope && (!exists || g.State == providers.Shelved):
		w.audit.asked(steward.Rouse{})
		w.service.tell(steward.Rouse{VM: t.id, Why: "its owner wants to see it"})
	case g.State == providers.Stopped && w.audit.guest(t.id).downed:
		w.fail("%s was running, and has been left stopped", t.id)
	case g.State == providers.Active && w.audit.guest(t.id).halted:
		w.fail("%s was stopped, and has been left running", t.id)
	default:
		w.log("the owner of %s deletes it", t.id)
		w.must(t.Do(recycle.Delete))
		t.deleted = true
	}
}

func (w *world) leftovers() (left []string) {
	note := func(format string, args ...any) { left = append(left, fmt.Sprintf(format, args...)) }
	for _, j := range w.jobs {
		if stored := w.disk.jobs[j.id]; stored == nil || stored.end == "" {
			note("job %d", j.id)
		}
	}
	for _, l := range w.service.steward.Leases() {
		if l.VMs != nil {
			note("lease %s, %s", l.ID, l.State)
		}
	}
	for _, g := range w.service.steward.Guests() {
		if g.State != providers.Broken {
			note("the record of %s, %s", g.ID, g.Status)
		}
	}
	for _, g := range slices.Concat(w.private.Guests(), w.market.Guests()) {
		note("the server %s of %s, %s", g.ID, g.Name, g.State)
	}
	images, err := w.private.Images(context.Background(), "")
	w.must(err)
	if len(images)+len(w.machines)+len(w.disk.rentals)+len(w.disk.errands) > 0 {
		note("%d images, %d workers, %d records of workers and %d errands", len(images), len(w.machines), len(w.disk.rentals), len(w.disk.errands))
	}
	return append(left, w.private.Strays()...)
}
