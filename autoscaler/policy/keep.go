package policy

import (
	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/sla"
	"github.com/spillway/spillway/workflow"
)

// keep books every task where the last plan had it, in the same order, with today's estimates.
// A new plan has to beat it, so replanning never makes a job worse off.
func (p *problem) keep() *board { return p.keepWithin(never) }

// keepWithin also lets the VMs that were to be requested after some time be requested then.
func (p *problem) keepWithin(latest float64) *board {
	b := newBoard(p)
	b.hints, b.pinned = p.job.Hints, p.job.Goal.Policy == sla.Workflow
	opened := map[plan.VMID]int32{}
	machineOf := func(id plan.VMID) int32 {
		if m, ok := p.index[id]; ok {
			return m
		}
		if _, ok := opened[id]; !ok {
			opened[id] = nowhere
			if vm := p.known[id]; vm != nil {
				opened[id] = b.open(id, &p.Offers[vm.Offer], min(vm.Requested, latest), never)
			}
		}
		return opened[id]
	}
	for _, n := range p.asPlanned() {
		if !b.take(n) {
			continue
		}
		slot := noOption
		if m := machineOf(p.job.Tasks[n].VM); m != nowhere {
			if slot = b.on(m); !b.allows(b.machines[m].offer, slot.start) {
				slot = noOption
			}
		}
		if !slot.found() {
			slot = b.lastResort()
		}
		b.place(slot)
	}
	return b.close()
}

// keepToTerms is keep, judged by the job's own deadline. With none, nothing else would bring
// forward a VM that was to follow a wait for room that has since come.
func (p *problem) keepToTerms() *board {
	aimed := *p
	aimed.deadline = p.job.Goal.Deadline
	kept := aimed.keep()
	if !p.job.Goal.HasDeadline() {
		if sooner := aimed.keepWithin(p.Now); sooner.finish < kept.finish && sooner.commitment() <= kept.commitment()+moneySlack {
			return sooner
		}
	}
	return kept
}

// keepPromise leaves a job its last plan while that meets its terms. A better one for this job
// could take what the next one counts on. A plan that the ledger keeps refusing only seems to meet them.
func (p *problem) keepPromise() (*board, *plan.Refusal) {
	if claimOf(p.job, p.Now) == firmClaim && p.job.HasPlan && p.job.Starved <= mostStarved {
		if kept := p.keepToTerms(); p.meetsTerms(kept) {
			return kept, nil
		}
	}
	return p.settle()
}

// orAsPlanned returns the last plan instead of b if it is the sooner within the budget or, where
// b is not within it, the cheaper. It was made for the VMs that have been paid for.
func (p *problem) orAsPlanned(b *board) *board {
	if !p.job.HasPlan {
		return b
	}
	switch kept := p.keepToTerms(); {
	case kept.unplaced > b.unplaced:
		return b
	case p.affords(kept) && kept.finish < b.finish, !p.affords(b) && kept.commitment() < b.commitment():
		return kept
	default:
		return b
	}
}

func (p *problem) asPlanned() []workflow.Node {
	return p.ordered(func(n workflow.Node) float64 { return p.job.Tasks[n].Start })
}
