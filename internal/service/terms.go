package service

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/config"
	"github.com/spillway/spillway/internal/pools"
	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/units"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/sla"
)

// limitWindow is how long after a job's end its bill counts against a spending limit.
const limitWindow = 30 * 24 * time.Hour

// bar returns why a user may not use a pool, or nil.
func (s *Service) bar(pool int, admin bool) error {
	if !admin && s.config.Backends[pool].Provider == config.Local {
		return errors.New("only admins may use a local pool, where tasks run as the service itself")
	}
	return s.unusable[pool]
}

// barJob also asks the pool's engine, which may need an account for the job's owner.
func (s *Service) barJob(pool int, sub *store.Submission) error {
	err := s.bar(pool, sub.Admin)
	if bars := s.pools[pool].Bars; err == nil && bars != nil {
		return bars(sub.View.Owner)
	}
	return err
}

func (s *Service) barred(admin bool) []bool {
	return s.mark(func(pool int) error { return s.bar(pool, admin) })
}

func (s *Service) barredJob(sub *store.Submission) []bool {
	return s.mark(func(pool int) error { return s.barJob(pool, sub) })
}

func (s *Service) mark(bar func(pool int) error) []bool {
	barred := make([]bool, len(s.unusable))
	for pool := range barred {
		barred[pool] = bar(pool) != nil
	}
	return barred
}

func (s *Service) mayPay(sub *store.Submission) bool {
	cloud, err := s.cloudFor(sub)
	return err == nil && slices.ContainsFunc(cloud.Pools, func(p providers.Pool) bool { return p.Paid })
}

// cloudFor returns the pools that a user may use.
func (s *Service) cloudFor(sub *store.Submission) (*providers.Cloud, error) {
	var cloud providers.Cloud
	var reasons []string
	for i, pool := range s.controller.Cloud().Pools {
		if err := s.barJob(i, sub); err != nil {
			reasons = append(reasons, fmt.Sprintf("pool %s: %v", pool.Name, err))
		} else {
			cloud.Pools = append(cloud.Pools, pool)
		}
	}
	if len(cloud.Pools) == 0 {
		return nil, client.Errorf(client.Forbidden, "there is no pool that you may use (%s)", strings.Join(reasons, "; "))
	}
	return &cloud, nil
}

// settleTerms checks that a job may run under some terms, and writes them into its view. A deadline
// that is a span counts from now. The owner's lock must be held until the view is on disk.
func (s *Service) settleTerms(sub *store.Submission, written *jobs.Job, terms sla.Terms, now time.Time) error {
	cloud, err := s.cloudFor(sub)
	if err != nil {
		return err
	}
	left, err := s.allowance(sub)
	if err != nil {
		return err
	}
	if usual := s.config.DefaultBudget; terms.Budget == nil && usual != nil {
		terms.Budget = new(min(*usual, left))
	}
	job := *written
	job.Terms.Policy, job.Terms.Deadline, job.Terms.Budget = terms.Policy, terms.Deadline, terms.Budget
	if err := cloud.CheckFit(&job); err != nil {
		return err
	}
	if err := pools.RequireBudget(cloud, &job, job.Name); err != nil {
		return err
	}
	if budget := job.Terms.Budget; budget != nil && *budget > left+moneySlack {
		return overLimit("job", sub.View.Owner, *budget, left)
	}
	sub.View.Budget, sub.View.Deadline = job.Terms.Budget, terms.Deadline.At
	if terms.Deadline.After > 0 {
		sub.View.Deadline = now.Add(terms.Deadline.After)
	}
	return nil
}

const moneySlack = 1e-9

func overLimit(what, owner string, budget, left float64) error {
	return client.Errorf(client.CannotMeet, "a budget of %s is more than the spending limit of %s allows: "+
		"after the last 30 days' bills and the budgets of live jobs and leases, this %s may have %s; the operator sets spending_limits",
		units.FormatMoney(budget), owner, what, units.FormatMoney(math.Floor(left*100+moneySlack)/100))
}

// allowance is the largest budget that a job may have. Budgets are hard caps, so a limit that
// covers those of all live jobs cannot be overspent. A live job may always keep what it has.
func (s *Service) allowance(sub *store.Submission) (float64, error) {
	left, err := s.leftToSpend(sub.View.Owner, sub.Admin, sub.Run.Job)
	held := 0.0
	if sub.View.Budget != nil && !sub.View.State.Ended() {
		held = *sub.View.Budget
	}
	return max(held, left), err
}

// leftToSpend is what a user's limit leaves after all of their leases and jobs, but for one job.
func (s *Service) leftToSpend(owner string, admin bool, except store.JobID) (float64, error) {
	limit := s.config.LimitOf(owner, admin)
	if math.IsInf(limit, 1) {
		return limit, nil
	}
	spent, promised, err := s.state.Spending(owner, time.Now().Add(-limitWindow), except)
	return limit - spent - promised, err
}
