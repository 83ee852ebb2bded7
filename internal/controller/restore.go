package controller

import (
	"errors"
	"slices"
	"time"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/internal/engines"
	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/providers"
)

// Dispatches are not stored, so only the VMs know what an earlier controller had started.
// Nothing is dispatched until each of them has said what it holds, or has been given up.

// A restoration is the state of that wait.
type restoration struct {
	adoptees []*vm
	jobs     []*Job
	called   bool // Restore has brought the jobs
	began    time.Time
}

// An adoption is what is known of a VM that an earlier controller started.
type adoption struct {
	store.Rental
	found bool
	holds []autoscaler.Resumed
	lent  float64 // by other jobs during the wait, and so not to be refunded to its payer
}

// adopt expects the VMs that had joined, and whose pools still offer their types. It has the others
// stopped, and waits for no cloud.
func (c *Controller) adopt() (err error) {
	if c.requests, err = c.config.Store.LastSerial(); err != nil {
		return err
	}
	rentals, err := c.config.Store.Unreleased(c.config.Tag)
	offers := c.config.Cloud.Offers()
	c.restoring = new(restoration)
	for _, r := range rentals {
		same := slices.IndexFunc(offers, func(o providers.Offer) bool {
			return o.Pool.Name == r.Pool && o.Type.Name == r.Type && o.Spot == r.Spot
		})
		i := max(same, slices.IndexFunc(offers, func(o providers.Offer) bool { return o.Pool.Name == r.Pool }))
		if i < 0 {
			c.warnOfLeftover(r.VM)
			continue
		}
		v := &vm{
			c: c, id: plan.NoVM - 1 - plan.VMID(len(c.vms)), // which the Scaler never uses
			name: r.Name, label: VMLabel(r.Name), owner: r.Owner, offer: &offers[i], pool: c.config.Pools[offers[i].PoolIndex],
			phase: existing, joined: true, adoption: &adoption{Rental: r},
		}
		if c.vms[v.id] = v; same < 0 || r.Badge == nil {
			c.discard(v)
			continue
		}
		c.restoring.adoptees = append(c.restoring.adoptees, v)
		v.pool.Engine.Adopt(v.name, r.Badge, v)
	}
	return err
}

// discard stops a VM that the Scaler has not heard of.
func (c *Controller) discard(v *vm) {
	v.released = true
	c.destroy(v)
}

// Enroll implements engines.Listener.
func (v *vm) Enroll(badge []byte) error {
	if !v.c.config.Lasting {
		return nil
	}
	err := v.c.config.Store.Commit(store.SetBadge(v.name, badge, time.Now()))
	if err != nil && v.offer.Pool.Paid { // it cannot be kept idle until the disk is better
		v.Failed(errors.New("its joining could not be recorded"), "")
	}
	return err
}

// Found implements engines.Listener.
func (v *vm) Found(held []engines.Held) {
	v.c.inbox.Put(func() {
		now := v.c.now()
		v.adoption.found = true
		for _, h := range held {
			v.adoption.holds = append(v.adoption.holds, autoscaler.Resumed{Attempt: h.Attempt, Start: now - h.Age.Seconds()})
		}
	})
}

// Restore brings a lasting controller the jobs that the last one left unfinished. It must be called
// once, before Admit. The jobs go on, and Restored is closed, when the wait for their VMs is over.
func (c *Controller) Restore(jobs []*Job) {
	c.inbox.Put(func() {
		if r := c.restoring; r != nil {
			r.jobs, r.called, r.began = jobs, true, time.Now()
			for _, v := range r.adoptees {
				if !v.adoption.found {
					v.awaySince = time.Now() // only now can it be heard
				}
			}
		}
	})
}

// Restored is closed when a lasting controller has taken over from the last.
func (c *Controller) Restored() <-chan struct{} { return c.restored }

func (c *Controller) restoreIfReady() {
	r := c.restoring
	silent := func(v *vm) bool { return v.phase == existing && !v.adoption.found }
	if r == nil || !r.called || slices.ContainsFunc(r.adoptees, silent) {
		return
	}
	c.restoring = nil
	defer close(c.restored)
	for _, j := range r.jobs {
		c.jobs[j.id] = j
	}
	restore := autoscaler.Restore{VMs: c.takeBack(r.adoptees)}
	var unplanned []*Job
	now := c.now()
	for _, j := range r.jobs {
		if j.underWay {
			restore.Jobs = append(restore.Jobs, j.submission(c.Time(now), now))
		} else {
			unplanned = append(unplanned, j)
		}
	}
	c.stepAt(now, restore)
	for id, a := range c.attempts {
		if t := c.scaler.Task(id.Job, id.Task); t.State != plan.Running || t.Attempts != int(id.Number) { // its end was on record
			delete(c.attempts, id)
			if a.files != nil {
				a.files.End(false, nil)
			}
		}
	}
	for _, j := range unplanned {
		c.admit(j)
	}
}

// takeBack gives the VMs that have reported their ids for the Scaler, and their attempts a place.
func (c *Controller) takeBack(adoptees []*vm) (survivors []autoscaler.Survivor) {
	var held []autoscaler.Holding
	adoptees = slices.DeleteFunc(adoptees, func(v *vm) bool { return v.phase != existing })
	for i, v := range adoptees {
		delete(c.vms, v.id)
		v.id = plan.VMID(i + 1)
		c.vms[v.id], v.job = v, c.jobs[plan.JobID(v.adoption.Payer)]
		survivors = append(survivors, autoscaler.Survivor{
			VM: v.id, Offer: v.offer.Index, Owner: v.owner, Requested: c.Seconds(v.adoption.Requested),
			Payer: plan.JobID(v.adoption.Payer), Charged: v.adoption.Cost,
		})
		for _, h := range v.adoption.holds {
			if j := c.jobs[h.Job]; j == nil || h.Task < 0 || int(h.Task) >= j.entry.Graph.Tasks() || j.entry.Owner != v.owner {
				v.drop(h.Attempt)
			} else {
				held = append(held, autoscaler.Holding{Resumed: h, VM: i})
			}
		}
	}
	standing, ended := autoscaler.Sift(held)
	for _, h := range ended {
		adoptees[h.VM].drop(h.Attempt)
	}
	for _, h := range standing {
		c.jobs[h.Job].underWay = true
		survivors[h.VM].Running = append(survivors[h.VM].Running, h.Resumed)
		c.runTask(autoscaler.RunTask{Attempt: h.Attempt, VM: survivors[h.VM].VM})
	}
	return survivors
}

// abandonRestoring releases the VMs that the Scaler has yet to hear of.
func (c *Controller) abandonRestoring() {
	if c.restoring == nil {
		return
	}
	for _, v := range c.restoring.adoptees {
		if v.phase == existing {
			c.discard(v)
		}
	}
	c.restoring = nil
}
