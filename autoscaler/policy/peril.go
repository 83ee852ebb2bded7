package policy

import "math"

// Real tasks straggle far more often than a bell curve allows. So this share of their variance is
// put down to a few that take twice as long, and the rest to the scatter of all.
var stragglerShare = tune("straggle", 0.36)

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
	p := &b.peril
	length, spare := o.end-o.start, b.aim()-b.tail[b.node]-o.end
	own, path := b.wobbles(b.node, length)
	p.add(own.squared()/path.squared(), spare, path.deviation())
	stragglers := min(0.2, own.variance/(length*length)*stragglerShare/(1-stragglerShare)/(math.Ln2*math.Ln2))
	p.add(stragglers, spare-length*(1-2*stragglers), own.times(2*(1-stragglers)).plus(b.after[b.node]).deviation())
}
