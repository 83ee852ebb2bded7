package policy

import (
	"math"

	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/sla"
)

const (
	// breathingRoom is the share by which a deadline that cannot be met is set after the earliest
	// finish. The last few seconds cost the most.
	breathingRoom = 0.03
	budgetRounds  = 8
	// A job spends what it has even if that will not finish it. Once the budget refuses something,
	// or keeps refusing what looked affordable, only its free work is planned.
	mostStarved = 3
	moneySlack  = 1e-9
)

// settle finds the job's schedule. If its terms cannot be met it says why, and returns the
// earliest finish that the budget allows.
func (p *problem) settle() (*board, *plan.Refusal) {
	goal := p.job.Goal
	aim := goal.Deadline
	if goal.Policy == sla.Performance && !goal.HasDeadline() {
		aim = p.Now
	}
	wanted := p.solve(aim, 1)
	if wanted.late && wanted.unplaced == 0 && goal.HasDeadline() {
		if calmer := p.solve(wanted.finish+breathingRoom*(wanted.finish-p.Now), 0.5); !calmer.late {
			wanted = calmer
		}
	}
	got := wanted
	if !p.affords(wanted) {
		got = p.quickestAffordable(wanted.finish)
	}
	if p.job.Starved > mostStarved || !p.affords(got) && (p.job.Starved > 0 || p.unspent() <= moneySlack) {
		free := *p
		free.broke = true
		got = free.solve(never, 0)
	}
	if p.meetsTerms(got) {
		return got, nil
	}
	refusal := &plan.Refusal{
		Deadline: goal.Deadline - p.job.Submitted, Budget: goal.Budget,
		Finish: wanted.end() - p.job.Submitted, Cost: p.job.Committed + wanted.commitment(), Affordable: never,
		Outsized: p.outsized,
	}
	if wanted.finish > goal.Deadline+slack {
		refusal.Finish = max(wanted.end(), wanted.deadline) - p.job.Submitted
	}
	if p.affords(got) {
		refusal.Affordable = got.end() - p.job.Submitted
	}
	return got, refusal
}

func (p *problem) meetsTerms(b *board) bool {
	return p.affords(b) && b.unplaced == 0 && b.finish <= p.job.Goal.Deadline+slack
}

func (p *problem) affords(b *board) bool { return b.commitment() <= p.unspent() }

func (p *problem) unspent() float64 { return max(0, p.job.Goal.Budget-p.job.Committed) + moneySlack }

// quickestAffordable bisects between a finish that costs too much and the one that costs least.
func (p *problem) quickestAffordable(tooSoon float64) *board {
	best := p.orAsPlanned(p.solve(never, 0))
	if !p.affords(best) {
		return best
	}
	low, high := max(tooSoon-p.Now, sla.Instant), best.finish-p.Now
	try := func(span float64) {
		if b := p.solve(p.Now+span, 1.0/budgetRounds); !p.affords(b) || b.unplaced > best.unplaced {
			low = span
		} else if high = span; b.finish < best.finish {
			best = b
		}
	}
	for round := 0; round < budgetRounds && low < high; round++ {
		try(math.Sqrt(low * high))
	}
	if goal := p.job.Goal; goal.HasDeadline() && best.finish > goal.Deadline && p.own != nil {
		// What the budget cannot buy may be only the margin.
		bare := *p
		bare.safety = safety{}
		if b := bare.solve(goal.Deadline, 0.5); !b.late && b.unplaced == 0 && p.affords(b) {
			b.peril.chance = 1
			return b
		}
	}
	return best
}

// solve applies the job's policy to a deadline, with a share of the usual effort.
func (p *problem) solve(deadline, effort float64) *board {
	aimed := *p
	aimed.deadline, aimed.steps = deadline, int(effort*p.allowance(deadline))
	var b *board
	switch p.job.Goal.Policy {
	case sla.Performance:
		b = aimed.performance()
	case sla.Workflow:
		b = aimed.pch()
	default:
		return aimed.cheapest()
	}
	if b.late && p.job.HasPlan {
		return better(b, aimed.keep())
	}
	return b
}

// Steps are placements of one task, of which a core makes a few million a second. A plan with
// margins will be revised many times, so it and each revision get only a share.
const (
	mostSteps      = 3e6
	stepsPerSecond = 3000.0 // of the time left, so that a short job is not kept waiting
	stepsPerTask   = 12.0   // for a job too large for mostSteps
	cautiousShare  = 0.2
	replanShare    = 0.035
)

// allowance is the steps that a search may take. A plan that will be revised gets fewer.
func (p *problem) allowance(deadline float64) float64 {
	tasks := float64(len(p.todo))
	steps := min(mostSteps*tasks/float64(max(p.waiting, 1)), stepsPerSecond*max(deadline-p.Now, 1), 300*tasks*tasks)
	least := min(stepsPerTask*tasks, mostSteps)
	switch {
	case p.job.HasPlan:
		return p.Effort * max(steps*replanShare, least/3)
	case !p.job.TrustEstimates:
		steps *= cautiousShare
	}
	return p.Effort * max(steps, least)
}
