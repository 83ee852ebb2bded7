package policy

import (
	"math"
	"slices"

	"github.com/spillway/spillway/workflow"
)

// A task is in danger if an overrun would leave too little time for what follows it, even on the
// fastest VMs. No more has to be kept in hand, because a new plan can always rent those. So the
// margin falls on long and critical tasks, and shrinks as their runtimes become known.
const (
	// margin is the standard deviations that a task should have to spare.
	margin = 5
	// Where most tasks keep to their estimates, a few bad stragglers hardly show in the spread.
	// So the margin also covers the worst that has been seen, up to this many times the runtime.
	worstCovered = 3.0
	// A wrong scale shows early and can be made up for, so doubt counts for less than scatter.
	doubtWeight = 0.4
	// A slip in the last moments cannot be made up for, since no VM boots in time. Its standard
	// deviation is taken as a share of the boot time, and at most a share of the job's time.
	jitterOfBoot = 0.25
	jitterOfSpan = 0.015
	// unknownShare is the part of the time left that is kept for tasks of which nothing is known.
	unknownShare = 0.2
)

// safety is what is known of how wrong a job's estimates may be. It is zero if they are trusted.
type safety struct {
	own     []float64 // by class: the variance of a task that is expected to take a second
	jitter  float64
	unknown float64
}

func newSafety(p *problem) safety {
	if p.job.TrustEstimates {
		return safety{}
	}
	s := safety{own: make([]float64, len(p.job.Forecast))}
	for class, b := range p.job.Forecast {
		s.own[class] = square(b.Spread) + square(doubtWeight*b.Doubt)
	}
	for _, o := range p.useful {
		s.jitter = max(s.jitter, jitterOfBoot*(1+o.Pool.Boot))
	}
	s.jitter = max(slack, min(s.jitter, jitterOfSpan*(p.job.Goal.Deadline-p.job.Submitted)))
	paths := make([]float64, p.g.Nodes()) // variances from each node's start
	for _, n := range slices.Backward(p.todo) {
		own := 0.0
		if !p.g.IsBarrier(n) {
			class := p.nodes[n].class
			own = s.own[class] * square(p.nodes[n].quickest)
			if p.job.Forecast[class].Guessed {
				s.unknown = unknownShare
			}
		}
		longest := -1.0
		for _, c := range p.g.Children(n) {
			if length := c.Bytes/p.WAN + p.nodes[c.Node].quickest + p.nodes[c.Node].tail + margin*math.Sqrt(own+paths[c.Node]); length > longest {
				p.nodes[n].after, longest = paths[c.Node], length
			}
		}
		paths[n] = own + p.nodes[n].after
	}
	return s
}

func square(x float64) float64 { return x * x }

// variance is that of task n, for each second that it is expected to take.
func (p *problem) variance(n workflow.Node) float64 { return p.own[p.nodes[n].class] }

// padded is length with the margin that task n and those after it call for.
func (p *problem) padded(n workflow.Node, length float64) float64 {
	if p.own == nil || p.g.IsBarrier(n) {
		return length
	}
	worst := lesser(p.job.Forecast[p.nodes[n].class].Worst, worstCovered)
	return greater(worst*length, length+p.leeway(n, length))
}

// leeway is the part of that margin which the spread of runtimes calls for.
func (p *problem) leeway(n workflow.Node, length float64) float64 {
	if p.own == nil {
		return 0
	}
	return margin * math.Sqrt(p.variance(n)*square(length)+p.nodes[n].after)
}

// aim is the deadline less what is kept for the unknown.
func (p *problem) aim() float64 {
	if p.unknown == 0 {
		return p.deadline
	}
	return p.Now + (p.deadline-p.Now)*(1-p.unknown)
}

// due is the latest padded finish of task n. It never asks for the impossible.
func (p *problem) due(n workflow.Node) float64 {
	return greater(p.aim()-margin*p.jitter-p.nodes[n].tail, p.soonestSafe(n))
}

func (p *problem) soonestSafe(n workflow.Node) float64 {
	return p.nodes[n].earliest + p.padded(n, p.nodes[n].quickest) - p.nodes[n].quickest
}
