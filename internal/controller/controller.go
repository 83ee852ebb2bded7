// Package controller is the real shell of the scaling loop. It feeds autoscaler.Scaler with the
// clock and with news of VMs and tasks, and carries out its actions on providers, engines and the
// store. It makes no scheduling decision of its own.
//
// One goroutine, the loop, owns all state and never waits. Whatever is slow, be it a cloud call,
// a commit or a plan, happens elsewhere and posts its result to the loop's inbox.
package controller

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/internal/config/rating"
	"github.com/spillway/spillway/internal/engines"
	"github.com/spillway/spillway/internal/mailbox"
	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/jobs/units"
	"github.com/spillway/spillway/providers"
)

// Config is what a Controller works with.
type Config struct {
	Cloud *providers.Cloud
	Pools []Pool // in the order of Cloud.Pools
	Store *store.Store
	// Tag is that of the caller's store.Claim, and of the VMs that the providers see.
	Tag string
	// Notify hears what is worth telling a person. It is called from any goroutine, and must not wait.
	Notify func(Notice)
	// Gauge, unless it is nil, corrects Cloud by what the VMs show.
	Gauge *rating.Gauge
	// Record keeps a trace, which grows with every attempt.
	Record bool
	// Lasting makes the controller a service's. It takes back the VMs of the last one, forgets the
	// jobs that have ended, and carries on when a pool or the disk fails. See Restore.
	Lasting bool
	// Staged says that jobs are submitted with a Depot, as a lasting controller's always are.
	Staged bool
	// Private is nil unless a pool has a steward.
	Private *Private
}

// A Pool is who starts a pool's VMs, and who runs tasks on them.
type Pool struct {
	Provider providers.Provider
	Engine   engines.Engine
	// Bars, unless it is nil, says why an owner's tasks cannot run in the pool, or returns nil.
	Bars func(owner string) error
}

// A Controller runs any number of jobs. Its methods are safe for concurrent use.
type Controller struct {
	config     Config
	epoch      time.Time // zero on the Scaler's clock
	inbox      *mailbox.Mailbox[func()]
	done       chan struct{} // closed when the loop has ended
	restored   chan struct{}
	fleet      atomic.Pointer[[]VM]
	cloud      atomic.Pointer[providers.Cloud]
	afterwards sync.Mutex // stands in for the loop once that has ended
	// calls is the context of cloud calls. It ends when Close has waited long enough.
	calls  context.Context
	giveUp context.CancelFunc

	// The rest is the loop's.
	scaler          *autoscaler.Scaler
	recorder        *autoscaler.Recorder // nil unless a trace is being kept
	requests        int                  // for VMs, so far
	plans           int                  // begun so far
	amendments      []*Amendment         // unanswered
	jobs            map[plan.JobID]*Job
	vms             map[plan.VMID]*vm
	attempts        map[autoscaler.Attempt]*attempt
	surveys         []survey                  // by pool
	health          []health                  // by pool
	deposits        map[plan.VMID]float64     // charged for VMs that are about to be requested
	restoring       *restoration              // nil once that is over
	withheld        []func()                  // results that wait for the disk
	errands         int                       // goroutines whose end the loop must see
	decided         *autoscaler.EgressDecided // the answer to the last Egress
	left            bool
	corrected, kept time.Time // when measurements last reached the Scaler, and the disk
	closing         bool
	err             error // the first that made it impossible to go on
}

// Start removes the VMs that an earlier controller with the same tag left behind, but for
// those that a lasting one takes back. It then starts the loop.
func Start(ctx context.Context, config Config) (*Controller, error) {
	c := &Controller{
		config: config, epoch: time.Now(), inbox: mailbox.New[func()](), done: make(chan struct{}),
		scaler: autoscaler.New(config.Cloud), surveys: make([]survey, len(config.Pools)),
		jobs: map[plan.JobID]*Job{}, vms: map[plan.VMID]*vm{}, attempts: map[autoscaler.Attempt]*attempt{},
		restored: make(chan struct{}), health: make([]health, len(config.Pools)), deposits: map[plan.VMID]float64{},
	}
	c.calls, c.giveUp = context.WithCancel(context.WithoutCancel(ctx))
	var err error
	c.cloud.Store(config.Cloud)
	c.scaler.Staged = config.Lasting || config.Staged
	if c.keepEpoch(); config.Private != nil {
		c.scaler.Manage(config.Private.Steward)
	}
	if config.Lasting {
		err = c.adopt()
	} else {
		err = c.clearLeftovers(ctx)
	}
	if err != nil {
		c.giveUp()
		return nil, err
	}
	go c.loop()
	return c, nil
}

// Leave stops deciding, and leaves every VM as it is for the next lasting controller.
func (c *Controller) Leave() {
	c.inbox.Put(func() { c.left = true })
	<-c.done
	c.giveUp()
}

// Close cancels the jobs that have not ended, releases every VM and waits for that, up to a limit.
// It returns the first error that stopped the controller or left a VM behind.
func (c *Controller) Close(limit time.Duration) error {
	defer c.giveUp()
	defer time.AfterFunc(limit, c.giveUp).Stop()
	c.inbox.Put(func() {
		c.closing = true
		c.abandonRestoring()
		c.step(autoscaler.Shutdown{})
	})
	<-c.done
	return c.err
}

func (c *Controller) loop() {
	defer close(c.done)
	defer c.keepMeasurements()
	rounds := time.NewTicker(roundEvery)
	defer rounds.Stop()
	alarm, alarmAt := time.NewTimer(math.MaxInt64), math.Inf(1)
	defer alarm.Stop()
	for !c.left && (!c.closing || c.errands > 0) {
		select {
		case <-c.inbox.Ready():
			for _, handle := range c.inbox.Take() {
				handle()
			}
		case <-alarm.C:
			alarmAt = math.Inf(1)
			c.step(autoscaler.Tick{})
		case <-rounds.C:
			c.round()
		}
		c.restoreIfReady()
		if wake := c.scaler.NextWake(); wake != alarmAt {
			alarmAt = wake
			alarm.Reset(units.Seconds(min(wake-c.now(), time.Hour.Seconds())) + time.Microsecond)
		}
	}
}

func (c *Controller) round() {
	c.keepEpoch()
	c.checkVMs()
	c.recalibrate()
	c.saveLessons()
	if !c.config.Lasting {
		return
	}
	c.fundAdoptees()
	c.publish()
	c.dropForgotten()
	if c.config.Store.Trouble() == nil {
		for _, take := range c.withheld {
			take()
		}
		c.withheld = nil
	}
}

func (c *Controller) now() float64 { return time.Since(c.epoch).Seconds() }

func (c *Controller) step(e autoscaler.Event) { c.stepAt(c.now(), e) }

// stepAt must not be called from perform, since the Scaler reuses its slice of actions.
func (c *Controller) stepAt(now float64, e autoscaler.Event) {
	for _, a := range c.scaler.Step(now, e) {
		if c.recorder != nil {
			c.recorder.Record(a)
		}
		c.perform(a)
	}
}

func (c *Controller) post(e autoscaler.Event) { c.inbox.Put(func() { c.step(e) }) }

func (c *Controller) perform(action autoscaler.Action) {
	switch a := action.(type) {
	case autoscaler.MakePlan:
		c.makePlan(a.Snapshot)
	case autoscaler.StartVM:
		c.startVM(a)
	case autoscaler.StopVM:
		c.stopVM(a)
	case autoscaler.RunTask:
		c.runTask(a)
	case autoscaler.KillTask:
		c.vms[a.VM].drop(a.Attempt)
	case autoscaler.AttemptEnded:
		c.recordAttempt(a)
	case autoscaler.Charged:
		c.charge(a)
	case autoscaler.EgressDecided:
		c.decided = &a
	case autoscaler.Accepted:
		c.accept(c.jobs[a.Job], a.Unmet)
	case autoscaler.Refused:
		c.refuse(c.jobs[a.Job], a.Refusal)
	case autoscaler.Replanned:
		c.config.Notify(Replanned{c.status(c.jobs[a.Job]), a.Why})
	case autoscaler.JobEnded:
		c.end(c.jobs[a.Job])
	case autoscaler.FromSteward:
		c.config.Private.Perform(a.Action)
	}
}

// errand runs slow work off the loop, and then on the loop the function that the work returns.
// The loop does not end before that.
func (c *Controller) errand(work func() (then func())) {
	c.errands++
	go func() {
		then := work()
		c.inbox.Put(func() { c.errands--; then() })
	}()
}

func (c *Controller) save(change store.Change) { c.config.Store.Queue(change, c.check) }

// check stops all work after an error that leaves no safe way on. A lasting controller has
// others' jobs to think of, and only tells of it. Any goroutine may call it.
func (c *Controller) check(err error) {
	if err == nil {
		return
	}
	c.inbox.Put(func() {
		if c.config.Lasting && !c.closing {
			c.config.Notify(Warning(err.Error()))
		} else if c.err == nil {
			c.err = err
			c.step(autoscaler.Shutdown{})
		}
	})
}
