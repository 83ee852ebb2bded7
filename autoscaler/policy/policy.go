// Package policy turns a snapshot into a plan, by the cost, performance or workflow rule.
//
// All three book tasks on the same board, and differ in where they put them. Plan is a pure
// function: its searches are seeded, and bounded by steps rather than by seconds.
package policy

import (
	"cmp"
	"math"
	"slices"

	"github.com/spillway/spillway/autoscaler/plan"
)

// Plan gives capacity to the jobs one at a time, earliest deadline first, and then to the owner
// who has had least, small jobs first. If that would make an accepted job late, they keep their last order instead,
// with newcomers at the back. If that would too, the jobs that are on time go first, and keep
// their last plans.
func Plan(s *plan.Snapshot) *plan.Plan {
	asBefore := make([]*plan.Job, len(s.Jobs))
	for i := range s.Jobs {
		asBefore[i] = &s.Jobs[i]
	}
	urgent := byDeadline(asBefore)
	best, least := planInOrder(s, urgent, (*problem).settle)
	retry := func(jobs []*plan.Job, by planner) {
		if other, done := planInOrder(s, jobs, by); slices.Compare(done[:], least[:]) < 0 {
			best, least = other, done
		}
	}
	if least != (harm{}) && !slices.Equal(urgent, asBefore) {
		retry(asBefore, (*problem).settle)
	}
	if least != (harm{}) && len(asBefore) > 1 {
		retry(byClaim(asBefore, s.Now), (*problem).keepPromise)
	}
	return best
}

func byDeadline(jobs []*plan.Job) []*plan.Job {
	served := map[string]float64{}
	for _, job := range jobs {
		served[job.Owner] += job.Served
	}
	return slices.SortedStableFunc(slices.Values(jobs), func(a, b *plan.Job) int {
		if a.Goal.HasDeadline() || b.Goal.HasDeadline() {
			return cmp.Compare(a.Goal.Deadline, b.Goal.Deadline)
		}
		return cmp.Or(cmp.Compare(served[a.Owner], served[b.Owner]), cmp.Compare(size(a), size(b)))
	})
}

// size is coarse, so that a quick job passes a long one while two alike keep their order.
func size(job *plan.Job) float64 { return math.Floor(math.Log10(job.Work + 1)) }

// A claim is how far a job is protected from the others.
type claim int

const (
	firmClaim  claim = iota // its last plan met its terms
	shakyClaim              // an earlier one did, and its deadline is still to come
	noClaim
)

func claimOf(job *plan.Job, now float64) claim {
	switch {
	case job.Accepted && job.OnTime:
		return firmClaim
	case job.Promised && job.Goal.HasDeadline() && now < job.Goal.Deadline:
		return shakyClaim
	default:
		return noClaim
	}
}

func byClaim(jobs []*plan.Job, now float64) []*plan.Job {
	return slices.SortedStableFunc(slices.Values(jobs), func(a, b *plan.Job) int {
		return cmp.Compare(claimOf(a, now), claimOf(b, now))
	})
}

// A harm sums, by claim, how late a plan makes the jobs that have one.
type harm [noClaim]float64

// A planner finds one job's schedule, and says why if that does not meet its terms.
type planner func(*problem) (*board, *plan.Refusal)

func planInOrder(s *plan.Snapshot, jobs []*plan.Job, by planner) (p *plan.Plan, done harm) {
	site := newSite(s)
	p = &plan.Plan{}
	for _, job := range jobs {
		b, refusal := site.sparingly(job, by)
		if c := claimOf(job, s.Now); refusal != nil && c != noClaim {
			done[c] += max(slack, min(b.end(), forever)-job.Goal.Deadline)
		}
		if refusal != nil && !job.Accepted && !job.BestEffort {
			p.Jobs = append(p.Jobs, plan.Schedule{Job: job.ID, Refusal: refusal})
			continue
		}
		site = b.site
		site.adopt(b)
		p.Jobs = append(p.Jobs, b.schedule(refusal))
	}
	for i := range site.machines {
		site.record(&site.machines[i])
	}
	p.VMs = site.leases
	return p, done
}
