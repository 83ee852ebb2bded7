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

	best, harm := planInOrder(s, byDeadline)
	if harm > 0 && !slices.Equal(byDeadline, asBefore) {
		if other, less := planInOrder(s, asBefore); less < harm {
			return other
		}
	}
	return best
}

// planInOrder also sums by how much the jobs that were on time would be late.
func planInOrder(s *plan.Snapshot, jobs []*plan.Job) (p *plan.Plan, harm float64) {
	site := newSite(s)
	p = &plan.Plan{}
	for _, job := range jobs {
		b, refusal := newProblem(site, job).settle()
		if refusal != nil && job.Accepted && job.OnTime {
			harm += max(slack, b.end()-job.Goal.Deadline)
		}
		if refusal != nil && !job.Accepted && !job.BestEffort {
			p.Jobs = append(p.Jobs, plan.Schedule{Job: job.ID, Refusal: refusal})
			continue
		}
		site.adopt(b)
		p.Jobs = append(p.Jobs, b.schedule(refusal))
	}
	p.VMs = site.leases()
	return p, harm
}
