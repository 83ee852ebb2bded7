package controller

import (
	"slices"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/autoscaler/trace"
)

// A Status is a job's progress. Its times are seconds on the same clock as Now.
type Status struct {
	autoscaler.JobStatus
	About
	Name    string
	Now     float64
	Kept    int    // the tasks among Done that earlier runs did
	Logs    string // the folder of this run's logs
	Pools   []PoolStatus
	Refusal *plan.Refusal
}

// A PoolStatus is what a pool is doing, and what it has done for one job in this run.
type PoolStatus struct {
	Name                 string
	Paid                 bool
	Up, Booting, Running int     // VMs, VMs and tasks, whatever their job
	Started, Done        int     // VMs and tasks
	Cost                 float64 // of the VMs that have been released
}

// Status tells how a job is getting on. After Close it gives the final figures.
func (c *Controller) Status(j *Job) (status Status) {
	c.ask(func() { status = c.status(j) })
	return status
}

// Trace returns what has happened since the first submission, or nil unless Config.Record is set.
func (c *Controller) Trace() (t *trace.Trace) {
	c.ask(func() {
		if c.recorder != nil {
			t = c.recorder.Trace()
		}
	})
	return t
}

// ask runs f on the loop or, if that has ended, right here.
func (c *Controller) ask(f func()) {
	answered := make(chan struct{})
	c.inbox.Put(func() { f(); close(answered) })
	select {
	case <-answered:
		return
	case <-c.done:
	}
	select {
	case <-answered:
	default:
		c.afterwards.Lock()
		defer c.afterwards.Unlock()
		f()
	}
}

func (c *Controller) status(j *Job) Status {
	s := Status{
		JobStatus: c.scaler.Job(j.id), About: j.about(), Name: j.name, Now: c.now(), Kept: j.kept,
		Logs: j.run.Logs, Pools: slices.Clone(j.pools), Refusal: j.refusal,
	}
	for i, pool := range c.config.Cloud.Pools {
		s.Pools[i].Name, s.Pools[i].Paid = pool.Name, pool.Paid
	}
	for _, vm := range c.scaler.VMs() {
		pool := &s.Pools[vm.Offer.PoolIndex]
		pool.Running += vm.Running
		if vm.Booting {
			pool.Booting++
		} else {
			pool.Up++
		}
	}
	return s
}
