package policy

import (
	"cmp"
	"math"
	"slices"

	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/workflow"
)

// An outcome is what a schedule comes to.
type outcome struct {
	unplaced int
	finish   float64
	// risk is the most by which the job, or a task that overruns, is late. Below zero it is slack.
	risk         float64
	late         bool
	peril        peril // about the chance of being late
	egress, cost float64
	// score is the cost plus a price on the peril.
	score float64
}

// close totals the board once every node has been taken up.
func (b *board) close() *board {
	b.cost = b.egress
	deferred := 0.0
	for i := range b.machines {
		if m := &b.machines[i]; m.offer.Pool.Paid {
			b.cost += m.cost(0)
			deferred += m.cost(0) * b.deferral(m)
		}
	}
	b.risk, b.late, b.score = b.finish-b.deadline, b.finish > b.deadline+slack, b.cost
	if b.own != nil && !math.IsInf(b.deadline, 1) && b.rent > 0 {
		b.peril.add(1, b.aim()-b.finish, b.jitter)
		stake := missPrice * max(b.job.Committed+b.cost, b.rent*b.work)
		b.score += b.peril.chance*stake - deferred*min(0.5, waitValue*b.doubt)
		const tiny = 1e-9
		// The peril falls about exponentially, which tells where it stops paying to buy time.
		worth := stake * b.peril.slope / (timePrice * b.rent * max(b.privateRate, b.work/(b.deadline-b.Now+1)/8))
		b.risk = max(b.risk, min(b.finish-b.Now, (b.peril.chance+tiny)/(b.peril.slope+tiny/b.jitter)*math.Log(worth+tiny)))
	}
	return b
}

// deferral is the share of the time left that passes before a machine's cost is committed.
func (b *board) deferral(m *machine) float64 {
	if !m.inUse() {
		return 0
	}
	first := max(m.requested, b.Now)
	last := max(first, m.paidThrough()-m.offer.Pool.Billing.Increment)
	return min(1, ((first+last)/2-b.Now)/(b.deadline-b.Now+1))
}

var waitValue = tune("wait", 1)

var timePrice = tune("timeprice", 1.5)

// timeValue is roughly what one more second before the deadline would save.
func (p *problem) timeValue() float64 {
	return p.rent * max(p.privateRate, p.work/max(p.deadline-p.Now, 1))
}

// beats prefers a whole schedule, then one that is on time or less late, then the lower score.
func (o outcome) beats(other outcome) bool {
	switch {
	case o.unplaced != other.unplaced:
		return o.unplaced < other.unplaced
	case o.late || other.late:
		return o.finish < other.finish
	default:
		return o.score < other.score
	}
}

// safe reports whether every task has a place, with its margin.
func (o outcome) safe() bool { return o.unplaced == 0 && o.risk <= slack }

func better(a, b *board) *board {
	if a == nil || b != nil && b.beats(a.outcome) {
		return b
	}
	return a
}

// commitment is the budget that the schedule needs: its cost, had every VM to wait for its
// self-destruct timer.
func (b *board) commitment() float64 {
	total := b.egress
	for i := range b.machines {
		if m := &b.machines[i]; m.offer.Pool.Paid {
			total += m.cost(m.offer.Pool.SelfDestruct)
		}
	}
	return total
}

// end is the finish of the whole job, which a task with no place puts off for ever.
func (o outcome) end() float64 {
	if o.unplaced > 0 {
		return never
	}
	return o.finish
}

// alarming is the peril at which a job is said to be at risk.
const alarming = 0.2

func (b *board) schedule(refusal *plan.Refusal) plan.Schedule {
	order := slices.DeleteFunc(slices.Clone(b.todo), func(n workflow.Node) bool {
		return b.g.IsBarrier(n) || math.IsInf(b.slots[n].Start, 1)
	})
	slices.SortFunc(order, func(x, y workflow.Node) int {
		return cmp.Or(cmp.Compare(b.slots[x].Start, b.slots[y].Start), cmp.Compare(x, y))
	})
	return plan.Schedule{
		Job: b.job.ID, Order: order, Slots: b.slots, Pinned: b.pinned, Hints: b.hints,
		Finish: b.end(), Cost: b.cost, Commitment: b.commitment(), Refusal: refusal,
		AtRisk: b.job.Goal.HasDeadline() && (refusal != nil || b.peril.chance > alarming || b.deadline > b.job.Goal.Deadline),
	}
}
