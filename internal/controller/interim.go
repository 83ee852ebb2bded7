package controller

import (
	"slices"
	"time"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/internal/store"
)

// A VM that reports to a restarted controller puts off its self-destruct, and the Scaler, which
// funds VMs, may not hear of it for a minute. Meanwhile the controller keeps the same rule: money is
// taken before it is spent, and a VM that cannot be paid for is stopped.

const (
	fundAhead = time.Second
	// usualWait is how long a VM may live on its reserve, so that a short wait costs no results.
	usualWait = 3 * time.Second
)

func (c *Controller) fundAdoptees() {
	r := c.restoring
	if r == nil || !r.called {
		return
	}
	for _, v := range r.adoptees {
		if v.phase != existing || !v.adoption.found || !v.offer.Pool.Paid {
			continue
		}
		life := (time.Since(v.adoption.Requested) + fundAhead).Seconds()
		if time.Since(r.began) > usualWait {
			life += v.offer.Pool.SelfDestruct
		}
		due := v.offer.Bill(life) - v.adoption.Cost - v.adoption.lent
		if due > 0 && !slices.ContainsFunc(r.usersOf(v), func(j *Job) bool { return c.topUp(v, j, due) }) {
			c.lose(v, autoscaler.OutOfMoney, "while the service waited for its other VMs")
		}
	}
}

// usersOf returns the job that paid for a VM last, and then those that run on it.
func (r *restoration) usersOf(v *vm) (users []*Job) {
	ids := []plan.JobID{plan.JobID(v.adoption.Payer)}
	for _, held := range v.adoption.holds {
		ids = append(ids, held.Job)
	}
	for _, id := range ids {
		if i := slices.IndexFunc(r.jobs, func(j *Job) bool { return j.id == id }); i >= 0 {
			users = append(users, r.jobs[i])
		}
	}
	return users
}

func (c *Controller) topUp(v *vm, j *Job, due float64) bool {
	if budget := j.entry.Terms.Budget; budget != nil && j.charged+due > *budget {
		return false
	}
	j.charged += due
	j.entry.Run.Spent += due
	if j.run.ID == v.adoption.Payer {
		v.adoption.Cost += due
	} else {
		v.adoption.lent += due
	}
	c.save(store.Together(store.Charge(j.run.Job, due), store.ChargeRental(v.name, v.adoption.Payer, v.adoption.Cost)))
	return true
}
