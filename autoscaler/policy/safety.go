package policy

import (
	"math"
	"slices"

	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/workflow"
)

// A task is in danger if an overrun would leave too little time for what follows it, even on the
// fastest VMs. No more has to be kept in hand, because a new plan can always rent those. So the
// margin falls on long and critical tasks, and shrinks as their runtimes become known.
var (
	// margin is the standard deviations that a task should have to spare.
	margin = tune("margin", 6)
	// A wrong scale shows early and can be made up for, so doubt counts for less than scatter.
	doubtWeight = tune("doubt", 0.5)
	// missPrice is how many times its bill it is worth paying to keep a job from being late.
	missPrice = tune("miss", 3)
	// A slip in the last moments cannot be made up for, since no VM boots in time. Its standard
	// deviation is taken as a share of the boot time, and at most a share of the job's time.
	jitterOfBoot = tune("jitter", 0.15)
	jitterOfSpan = tune("jitterspan", 0.01)
	// unknownShare is the part of the time left that is kept for tasks of which nothing is known.
	unknownShare = 0.2
)

// safety is what is known of how wrong a job's estimates may be. It is zero if they are trusted.
type safety struct {
	own     []wobble // by class, for one second of runtime
	after   []wobble // by node, for the most dangerous path after it
	jitter  float64
	unknown float64
	doubt   float64 // about the total of the work
}

// A wobble is the uncertainty of a path's length. Its tasks scatter independently, and their
// doubts all point the same way.
type wobble struct{ variance, doubt float64 }

func (w wobble) plus(o wobble) wobble { return wobble{w.variance + o.variance, w.doubt + o.doubt} }

func (w wobble) times(seconds float64) wobble {
	return wobble{w.variance * seconds * seconds, w.doubt * seconds}
}

func (w wobble) squared() float64 { return w.variance + w.doubt*w.doubt }

func (w wobble) deviation() float64 { return math.Sqrt(w.squared()) }

func newSafety(p *problem) safety {
	if p.job.TrustEstimates {
		return safety{}
	}
	s := safety{own: make([]wobble, len(p.job.Forecast)), after: make([]wobble, p.g.Nodes())}
	for class, b := range p.job.Forecast {
		variance := b.Spread * b.Spread
		s.own[class] = wobble{(1 - stragglerShare) * variance, doubtWeight * b.Doubt}
	}
	for _, o := range p.useful {
		s.jitter = max(s.jitter, jitterOfBoot*(1+o.Pool.Boot))
	}
	s.jitter = max(slack, min(s.jitter, jitterOfSpan*(p.job.Goal.Deadline-p.job.Submitted)))
	paths := make([]wobble, p.g.Nodes()) // from each node's start
	for _, n := range slices.Backward(p.todo) {
		var own wobble
		if !p.g.IsBarrier(n) {
			class, _ := plan.ClassOf(p.g, n)
			s.doubt += (p.job.Forecast[class].Doubt + 0.05) * p.runtime[n] / p.work
			if own = s.own[class].times(p.quickest[n]); p.job.Forecast[class].Guessed {
				s.unknown = unknownShare
			}
		}
		longest := -1.0
		for _, c := range p.g.Children(n) {
			length := c.Bytes/p.WAN + p.quickest[c.Node] + p.tail[c.Node] + margin*own.plus(paths[c.Node]).deviation()
			if length > longest {
				s.after[n], longest = paths[c.Node], length
			}
		}
		paths[n] = own.plus(s.after[n])
	}
	return s
}

// wobbles returns the uncertainty of task n if it takes length, and of the path that it starts.
func (p *problem) wobbles(n workflow.Node, length float64) (own, path wobble) {
	if p.own == nil {
		return own, path
	}
	class, _ := plan.ClassOf(p.g, n)
	own = p.own[class].times(length)
	return own, own.plus(p.after[n])
}

// padded is length with the margin that task n and those after it call for.
func (p *problem) padded(n workflow.Node, length float64) float64 {
	_, path := p.wobbles(n, length)
	return length + margin*path.deviation()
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
	return greater(p.aim()-margin*p.jitter-p.tail[n], p.soonestSafe(n))
}

func (p *problem) soonestSafe(n workflow.Node) float64 {
	return p.earliest[n] + p.padded(n, p.quickest[n]) - p.quickest[n]
}
