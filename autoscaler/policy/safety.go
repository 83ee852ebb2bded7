package policy

import (
	"math"
	"slices"

	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/workflow"
)

// Margins, in standard deviations of log runtime. Tasks scatter one by one and have a long tail;
// a wrong scale moves them all together, but shows early and can be made up for with more VMs.
var (
	spreads = tune("spreads", 4.5)
	doubts  = tune("doubts", 1)

	// reactionShare is the most of the time left that is kept for noticing a slip and booting a VM.
	reactionShare = tune("reaction", 0.03)
	// unknownShare is the part of the time left that is kept for tasks of which nothing is known.
	unknownShare = 0.2
)

// safety is the margin that wrong estimates call for. A task is safe if it can overrun and still
// leave time for what follows it to run on the fastest VMs, overruns included. That is all that
// has to be kept in hand, because a new plan can always rent those VMs.
type safety struct {
	overrun []float64 // by class: the share of its runtime by which a task may overrun
	reserve []float64 // by node: the time that its successors' overruns add to that; nil if trusted
	// Shares of the time left, and seconds, that are kept free before the deadline.
	unknown, reaction float64
}

func newSafety(p *problem) safety {
	if p.job.TrustEstimates {
		return safety{}
	}
	s := safety{overrun: make([]float64, len(p.job.Forecast)), reserve: make([]float64, p.g.Nodes())}
	for class, b := range p.job.Forecast {
		s.overrun[class] = spreads*b.Spread + doubts*b.Doubt
	}
	for _, o := range p.useful {
		s.reaction = max(s.reaction, 1+o.Pool.Boot)
	}
	// Along a path, variances add up and doubts add up. Each node keeps those of its worst path.
	type risk struct{ variance, doubt float64 }
	margin := func(r risk) float64 { return spreads*math.Sqrt(r.variance) + doubts*r.doubt }
	paths := make([]risk, p.g.Nodes())
	for _, n := range slices.Backward(p.todo) {
		var own risk
		if !p.g.IsBarrier(n) {
			class, _ := plan.ClassOf(p.g, n)
			b := p.job.Forecast[class]
			own = risk{b.Spread * p.quickest[n] * b.Spread * p.quickest[n], b.Doubt * p.quickest[n]}
			if b.Guessed {
				s.unknown = unknownShare
			}
		}
		paths[n] = own
		longest := margin(own)
		for _, c := range p.g.Children(n) {
			path := risk{own.variance + paths[c.Node].variance, own.doubt + paths[c.Node].doubt}
			if length := c.Bytes/p.WAN + p.quickest[c.Node] + p.tail[c.Node] + margin(path); length > longest {
				paths[n], longest = path, length
			}
		}
		s.reserve[n] = max(0, longest-p.tail[n]-margin(own))
	}
	return s
}

func (p *problem) overrunOf(n workflow.Node) float64 {
	if p.overrun == nil {
		return 0
	}
	class, _ := plan.ClassOf(p.g, n)
	return p.overrun[class]
}

func (p *problem) reserveOf(n workflow.Node) float64 {
	if p.reserve == nil {
		return 0
	}
	return p.reserve[n]
}

// due is the latest finish of task n, overrun included. It never asks for the impossible.
func (p *problem) due(n workflow.Node) float64 {
	if math.IsInf(p.deadline, 1) {
		return never
	}
	left := max(0, p.deadline-p.Now)
	aim := p.deadline - p.unknown*left - lesser(p.reaction, reactionShare*left)
	return greater(aim-p.tail[n]-p.reserveOf(n), p.soonestSafe(n))
}

func (p *problem) soonestSafe(n workflow.Node) float64 {
	return p.earliest[n] + p.quickest[n]*p.overrunOf(n)
}
