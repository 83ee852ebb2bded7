package policy

import (
	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/workflow"
)

// An outcome is what a schedule comes to.
type outcome struct {
	unplaced int
	finish   float64
	// risk is how much sooner the job should end, to be on time or to be worth its peril. Below
	// zero it is slack.
	risk         float64
	late         bool
	peril        peril // about the chance of being late
	egress, cost float64
	// score is the cost plus a price on the peril.
	score float64
}

// close totals the board once every node has been taken up.
func (b *board) close() *board {
	b.cost = b.bill(0)
	b.risk, b.late, b.score = b.finish-b.deadline, b.finish > b.deadline+slack, b.cost
	if b.weighs() {
		b.weigh()
	}
	return b
}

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

// hopeless reports whether a schedule is late, and no other could be less so.
func (b *board) hopeless() bool { return b.late && b.unplaced == 0 && b.finish <= b.lastEnd+slack }

func better(a, b *board) *board {
	if a == nil || b != nil && b.beats(a.outcome) {
		return b
	}
	return a
}

// commitment is the budget that the schedule needs: its cost, had every VM to wait for its
// self-destruct timer.
func (b *board) commitment() float64 { return b.bill(1) }

// bill is what is still to be paid if each VM outlives its last use by so many self-destruct delays.
func (b *board) bill(delays float64) float64 {
	total := b.egress
	for i := range b.machines {
		if m := &b.machines[i]; m.offer.Pool.Paid {
			total += m.cost(delays * m.offer.Pool.SelfDestruct)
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
	order := make([]workflow.Node, 0, len(b.todo))
	for n := range workflow.Node(b.g.Tasks()) {
		if b.job.Tasks[n].State == plan.Waiting && b.slots[n].Start < never {
			order = append(order, n)
		}
	}
	sortBy(order, func(n workflow.Node) float64 { return b.slots[n].Start })
	return plan.Schedule{
		Job: b.job.ID, Order: order, Unplaced: b.unplaced, Slots: b.slots, Pinned: b.pinned, Hints: b.hints,
		Finish: b.end(), Alone: b.work / max(b.privateRate, slack), Cost: b.cost, Commitment: b.commitment(), Refusal: refusal, Broke: b.broke,
		AtRisk: b.job.Goal.HasDeadline() && (refusal != nil || b.peril.chance > alarming || b.deadline > b.job.Goal.Deadline),
	}
}
