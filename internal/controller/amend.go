package controller

import (
	"slices"
	"time"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/autoscaler/policy"
	"github.com/spillway/spillway/sla"
)

// An Amendment is a change of terms that a lasting controller's job has taken on.
type Amendment struct {
	// Answered is closed when Job.Progress shows a plan for the new terms, or notice of the job's end
	// has been given. It stays open if the controller stops first.
	Answered chan struct{}
	// Unmet is then why that plan does not meet them, or nil. Its times count from when they were asked for.
	Unmet *plan.Refusal

	job   *Job
	asked time.Time
	// outdated is the number of the last plan that was begun under the old terms.
	outdated int
}

// Amend gives a job terms whose deadline is a moment, unless they fail a check against what it has
// spent or committed. It returns neither an Amendment nor an error if the job has ended.
func (c *Controller) Amend(j *Job, terms sla.Terms, asked time.Time, check func(committed float64) error) (a *Amendment, err error) {
	c.ask(func() {
		if state := c.scaler.Job(j.id).State; state != autoscaler.JobPlanning && state != autoscaler.JobRunning {
			return
		}
		if err = check(j.charged); err == nil {
			a = &Amendment{Answered: make(chan struct{}), job: j, asked: asked, outdated: c.plans}
			j.entry.Terms, c.amendments = terms, append(c.amendments, a)
			c.step(autoscaler.Amend{Job: j.id, Goal: terms.Goal(c.epoch, 0)})
		}
	})
	return a, err
}

func (c *Controller) makePlan(snapshot *plan.Snapshot) {
	c.plans++
	number := c.plans
	go func() {
		made := policy.Plan(snapshot)
		c.inbox.Put(func() {
			c.step(autoscaler.Planned{Plan: made})
			c.answer(func(a *Amendment) bool {
				return a.outdated < number && c.scaler.Job(a.job.id).State == autoscaler.JobRunning
			})
		})
	}()
}

func (c *Controller) answer(due func(*Amendment) bool) {
	c.amendments = slices.DeleteFunc(c.amendments, func(a *Amendment) bool {
		if !due(a) {
			return false
		}
		if status := c.scaler.Job(a.job.id); status.State == autoscaler.JobRunning {
			a.job.progress.Store(&status)
			if unmet := c.scaler.Unmet(a.job.id); unmet != nil {
				a.Unmet = unmet.Since(c.Seconds(a.asked) - status.Submitted)
			}
		}
		close(a.Answered)
		return true
	})
}
