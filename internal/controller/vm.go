package controller

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/internal/engines"
	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/pause"
)

const (
	callTimeout    = 2 * time.Minute
	consoleTimeout = 10 * time.Second
	firstRetry     = time.Second
	lastRetry      = 30 * time.Second
)

// A phase is how far a VM has come. Each call to its provider ends before the next begins.
type phase int

const (
	starting phase = iota // its intent is being stored, or Start has not returned
	existing
	stopping
	gone
)

// A vm is one that the Scaler has asked for and has not yet been told is stopped.
type vm struct {
	c     *Controller
	id    plan.VMID
	name  string // for its provider and engine
	label string // for people
	offer *providers.Offer
	pool  Pool
	owner string

	// The rest is the loop's.
	job       *Job      // that it was started for, or nil if that ended before a restart
	adoption  *adoption // nil unless an earlier controller started it
	phase     phase
	started   time.Time // when Start returned
	requested time.Time
	stirred   time.Time // when it last said that it was booting
	fault     error     // that it told of before Start returned
	log       string    // the end of its own, if it has failed
	doubtful  bool      // Start failed, and Stop has not shown what came of it
	joined    bool
	awaySince time.Time       // zero while it is in contact
	loss      autoscaler.Loss // set from when it is given up until the Scaler is told
	released  bool            // the Scaler has said StopVM
}

// Reachable implements engines.Listener.
func (v *vm) Reachable(yes bool) { v.c.inbox.Put(func() { v.c.noteContact(v, yes) }) }

// Ended implements engines.Listener. While the disk fails, a free VM's results wait, so that it is
// neither released nor given tasks that would fail. A paid VM cannot be kept idle.
func (v *vm) Ended(result *engines.Result) {
	c, take := v.c, func() { v.c.takeResult(v, result) }
	c.inbox.Put(func() {
		if c.config.Lasting && !v.offer.Pool.Paid && c.config.Store.Trouble() != nil {
			c.withheld = append(c.withheld, take)
		} else {
			take()
		}
	})
}

// VMLabel returns what people call the VM with a name.
func VMLabel(name string) string { return "vm-" + name[strings.LastIndexByte(name, '-')+1:] }

// VMPrefix returns what the names of a controller's VMs begin with.
func VMPrefix(tag string) string { return "spillway-" + tag + "-" }

// VMTag returns the Config.Tag in a VM's name, or "" if no controller made that name.
func VMTag(name string) string {
	parts := strings.Split(name, "-")
	if len(parts) != 4 || strings.Trim(parts[1], "0123456789abcdef") != "" {
		return ""
	}
	return parts[1]
}

func (v *vm) drop(a autoscaler.Attempt) { v.pool.Engine.Drop(v.name, a) }

func (c *Controller) startVM(a autoscaler.StartVM) {
	c.requests++
	v := &vm{
		c: c, id: a.VM, offer: a.Offer, pool: c.config.Pools[a.Offer.PoolIndex], job: c.jobs[a.Job], awaySince: time.Now(),
		name: fmt.Sprintf("%s%d-%d", VMPrefix(c.config.Tag), a.Job, c.requests), owner: a.Owner,
	}
	c.vms[v.id], v.label = v, VMLabel(v.name)
	v.job.pools[v.offer.PoolIndex].Started++
	c.config.Notify(VMRequested{v.about(), v.label, v.offer, a.Why})
	v.requested = v.awaySince
	if why := c.health[v.offer.PoolIndex].hold(); why != "" {
		c.turnDown(v, why)
		return
	}
	recorded := make(chan error, 1)
	c.config.Store.Queue(c.intent(v, a.Why), func(err error) { recorded <- err })
	request := providers.Request{Name: v.name, Type: *v.offer.Type, Spot: v.offer.Spot, Host: a.Host, Join: v.pool.Engine.Admit(v.name, v)}
	c.errand(func() func() {
		// The intent follows the charge for the VM, so a crash forgets neither.
		err := c.config.Store.Flush()
		if err == nil {
			err = <-recorded
		}
		if c.check(err); err == nil {
			err = start(c.calls, v.pool.Provider, request)
		}
		return func() { c.noteStart(v, err) }
	})
}

func (c *Controller) intent(v *vm, why string) store.Change {
	record := store.VM{Name: v.name, Pool: v.offer.Pool.Name, Type: v.offer.Type.Name, Requested: v.awaySince}
	deposit := c.deposits[v.id]
	delete(c.deposits, v.id)
	if !c.config.Lasting {
		return store.AddVM(c.config.Tag, record)
	}
	return store.Together(store.AddVM(c.config.Tag, record), store.AddRental(store.Rental{
		VM: record, Serial: c.requests, Job: v.job.run.Job, Owner: v.owner, Spot: v.offer.Spot, Payer: v.job.run.ID, Cost: deposit, Why: why,
	}))
}

func (v *vm) about() About {
	if v.job == nil {
		return About{Owner: v.owner}
	}
	return v.job.about()
}

func (c *Controller) noteStart(v *vm, err error) {
	v.phase, v.started, v.doubtful = existing, time.Now(), err != nil
	switch err = cmp.Or(err, v.fault); {
	case v.released:
		c.destroy(v)
	case err != nil:
		c.noteFault(v, err)
	}
}

func (c *Controller) noteContact(v *vm, reachable bool) {
	if v.phase > existing || v.released {
		return
	}
	if !reachable {
		v.awaySince = time.Now()
		c.survey(v.offer.PoolIndex)
		return
	}
	if !v.joined {
		c.measure(v)
	}
	v.awaySince = time.Time{}
	if !v.joined {
		v.joined = true
		c.health[v.offer.PoolIndex].recover()
		c.step(autoscaler.VMJoined{VM: v.id})
	}
}

func (c *Controller) reportLoss(v *vm) {
	if cause := v.loss; cause != "" && !v.released {
		v.loss = ""
		c.step(autoscaler.VMLost{VM: v.id, Cause: cause})
	}
}

func (c *Controller) stopVM(a autoscaler.StopVM) {
	v := c.vms[a.VM]
	v.released = true
	if v.job != nil {
		v.job.pools[v.offer.PoolIndex].Cost += a.Cost
	}
	if v.phase <= existing {
		c.config.Notify(VMReleased{v.about(), v.label, v.offer, a.Cost, a.Why})
	}
	switch v.phase {
	case existing:
		c.destroy(v)
	case gone:
		c.confirmStop(v)
	case starting, stopping: // the call under way is followed up
	}
}

func (c *Controller) destroy(v *vm) {
	v.phase = stopping
	c.errand(func() func() {
		if c.config.Lasting {
			_ = c.config.Store.Flush() // until then the VM has the only copy of its last results; but it must go
		}
		v.pool.Engine.Dismiss(v.name) // so that it powers itself off, should its cloud not listen
		err := c.insistOnStop(v.pool.Provider, v.name, func() { c.inbox.Put(func() { c.noteSetback(v) }) })
		if c.check(err); err == nil {
			c.save(store.RemoveVM(v.name))
		}
		return func() {
			delete(c.health[v.offer.PoolIndex].unsettled, v)
			if v.phase = gone; v.released {
				c.confirmStop(v)
			}
			c.reportLoss(v)
		}
	})
}

func (c *Controller) confirmStop(v *vm) {
	delete(c.vms, v.id)
	c.post(autoscaler.VMStopped{VM: v.id})
}

// insistOnStop tries until the VM is gone or the controller gives up, and calls setback after each failure.
func (c *Controller) insistOnStop(provider providers.Provider, name string, setback func()) error {
	for delay := firstRetry; ; delay = min(2*delay, lastRetry) {
		err := stop(c.calls, provider, name)
		if err == nil {
			return nil
		}
		c.config.Notify(Warning(err.Error()))
		setback()
		if !pause.For(c.calls, delay) {
			return fmt.Errorf("%w; it may still exist, and the next run of this job removes it", err)
		}
	}
}

func stop(ctx context.Context, provider providers.Provider, name string) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if err := provider.Stop(ctx, name); err != nil {
		return fmt.Errorf("could not stop the VM %s: %w", name, err)
	}
	return nil
}
