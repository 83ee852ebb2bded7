package search

import (
	"math"
	"slices"
)

type indexed struct {
	Star int     `csv:"star"`
	J    float64 `csv:"stetson_j"`
}

// indexStars computes the variability index of each star. A star's visits must be consecutive.
func indexStars(visits []visit) []indexed {
	var stars []indexed
	for len(visits) > 0 {
		n := 1
		for n < len(visits) && visits[n].Star == visits[0].Star {
			n++
		}
		stars = append(stars, indexed{visits[0].Star, round(stetsonJ(visits[:n]))})
		visits = visits[n:]
	}
	return stars
}

// stetsonJ measures how far the two bands stray from their means together. Noise moves them
// independently, so a constant star scores about zero.
func stetsonJ(curve []visit) float64 {
	if len(curve) < 2 {
		return 0
	}
	n := float64(len(curve))
	meanG, meanR := means(curve)
	var sum float64
	for _, v := range curve {
		product := n / (n - 1) * (v.G - meanG) * (v.R - meanR) / (v.Error * v.Error)
		sum += math.Copysign(math.Sqrt(math.Abs(product)), product)
	}
	return sum / n
}

// means weighs each visit by its precision.
func means(curve []visit) (g, r float64) {
	var total float64
	for _, v := range curve {
		weight := 1 / (v.Error * v.Error)
		g, r, total = g+weight*v.G, r+weight*v.R, total+weight
	}
	return g / total, r / total
}

// selectCandidates keeps the stars whose index is six standard deviations above the survey's.
// Medians keep the variables themselves from raising that bar.
func selectCandidates(stars []indexed) []indexed {
	if len(stars) == 0 {
		return nil
	}
	const sigmaPerMedianDeviation = 1.4826
	centre := median(stars, func(s indexed) float64 { return s.J })
	sigma := sigmaPerMedianDeviation * median(stars, func(s indexed) float64 { return math.Abs(s.J - centre) })
	return slices.DeleteFunc(stars, func(s indexed) bool { return s.J < centre+6*sigma })
}

func median(stars []indexed, of func(indexed) float64) float64 {
	values := make([]float64, len(stars))
	for i, s := range stars {
		values[i] = of(s)
	}
	slices.Sort(values)
	return values[len(values)/2]
}
