// Package policy turns a snapshot into a plan, by the cost, performance or workflow rule.
//
// All three book tasks on the same board, and differ in where they put them. Plan is a pure
// function: its searches are seeded, and bounded by steps rather than by seconds.
package policy

import (
	"cmp"
	"slices"

	"github.com/spillway/spillway/autoscaler/plan"
)

// Plan gives capacity to the jobs one at a time, earliest deadline first, and then to the owner
// who has had least. If that would make an accepted job late, they keep their last order instead,
// with newcomers at the back.
func Plan(s *plan.Snapshot) *plan.Plan {
	asBefore := make([]*plan.Job, len(s.Jobs))
	for i := range s.Jobs {
		asBefore[i] = &s.Jobs[i]
	}
	served := map[string]float64{}
	for _, job := range asBefore {
		served[job.Owner] += job.Served
	}
	byDeadline := slices.Clone(asBefore)
	slices.SortStableFunc(byDeadline, func(a, b *plan.Job) int {
		if a.Goal.HasDeadline() || b.Goal.HasDeadline() {
			return cmp.Compare(a.Goal.Deadline, b.Goal.Deadline)
		}
		return cmp.Compare(served[a.Owner], served[b.Owner])
	})

	best, broken := planInOrder(s, byDeadline)
	if broken > 0 && !slices.Equal(byDeadline, asBefore) {
		if other, fewer := planInOrder(s, asBefore); fewer < broken {
			return other
		}
	}
	return best
}

// planInOrder also counts the jobs that were on time and would no longer be.
func planInOrder(s *plan.Snapshot, jobs []*plan.Job) (p *plan.Plan, broken int) {
	site := newSite(s)
	p = &plan.Plan{}
	for _, job := range jobs {
		b, refusal := newProblem(site, job).settle()
		if refusal != nil && job.Accepted && job.OnTime {
			broken++
		}
		if refusal != nil && !job.Accepted && !job.BestEffort {
			p.Jobs = append(p.Jobs, plan.Schedule{Job: job.ID, Refusal: refusal})
			continue
		}
		debug(b)
		site.adopt(b)
		p.Jobs = append(p.Jobs, b.schedule(refusal))
	}
	p.VMs = site.leases()
	return p, broken
}
