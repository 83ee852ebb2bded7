package policy

import "math"

const (
	// missPrice is how many times its bill it is worth paying to keep a job from being late.
	missPrice = 3.5
	// Real tasks straggle far more often than a bell curve allows. So this share of their variance
	// is put down to a few that take twice as long, and the rest to the scatter of all.
	stragglerShare = 0.36
	mostStragglers = 0.2
	// A second gained costs the private work that is given up for it, and this much in all with
	// the boots and the idle cores of the VMs that do it instead.
	timePrice = 1.5
)

// A peril is about the chance of being late, and how fast one more second would lower it.
type peril struct{ chance, slope float64 }

// add counts, with a weight, the chance that a length with this deviation overruns its spare
// time. Past certainty it still grows, to show a search the way back.
func (p *peril) add(weight, spare, deviation float64) {
	const steepness, negligible = 1.7, 16 // of the logistic curve that is closest to the normal
	z := steepness * spare / deviation
	switch {
	case z > negligible:
	case z < 0:
		p.chance += weight * (1 + math.Log1p(-z/2)) / 2
		p.slope += weight * steepness / deviation / (4 - 2*z)
	default:
		chance := 1 / (1 + math.Exp(z))
		p.chance += weight * chance
		p.slope += weight * chance * (1 - chance) * steepness / deviation
	}
}

// endanger adds what the task in hand risks by running in a slot. The tasks on a path share the
// danger of its scatter, by how much each adds to it, and each may straggle by itself.
func (b *board) endanger(o option) {
	length, spare := o.end-o.start, b.aim()-o.end-b.nodes[b.node].tail
	variance, after := b.variance(b.node), b.nodes[b.node].after
	scatter := (1 - stragglerShare) * variance * square(length)
	b.peril.add(scatter/(scatter+after), spare, math.Sqrt(scatter+after))
	stragglers := min(mostStragglers, stragglerShare*variance/square(math.Ln2))
	b.peril.add(stragglers, spare-length*(1-2*stragglers), math.Sqrt(scatter*square(2-2*stragglers)+after))
}

// weighs reports whether there is a peril to weigh against money.
func (p *problem) weighs() bool {
	return p.own != nil && p.rent > 0 && p.Now < p.deadline && p.deadline < never
}

// weigh adds the price of the peril to the score, and tells how much time is worth buying.
func (b *board) weigh() {
	b.peril.add(1, b.aim()-b.finish, b.jitter)
	stake := missPrice * max(b.job.Committed+b.cost, b.rent*b.work)
	b.score += b.peril.chance * stake
	// The peril falls about exponentially with the time in hand.
	const tiny = 1e-9
	price := timePrice * b.rent * max(b.privateRate, b.work/(b.deadline-b.Now+1)/8)
	worthBuying := (b.peril.chance + tiny) / (b.peril.slope + tiny/b.jitter) * math.Log(stake*b.peril.slope/price+tiny)
	b.risk = max(b.risk, min(b.finish-b.Now, worthBuying))
}
