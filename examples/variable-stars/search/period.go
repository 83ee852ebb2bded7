package search

import (
	"cmp"
	"math"
	"slices"
)

// The periodogram is sampled eight times across a peak, and a little beyond the planted periods.
const (
	frequencyStep    = 1.0 / (8 * seasonDays)
	lowestFrequency  = 0.8 / longestPeriod
	highestFrequency = 1.2 / shortestPeriod
)

type periodic struct {
	indexed
	Period float64 `csv:"period_days"`
	Power  float64 `csv:"power"` // the share of the variance that the period explains
}

// searchShare finds the best period of each star in one share of the candidates.
func searchShare(candidates []indexed, part, parts int) []periodic {
	var found []periodic
	for i := part - 1; i < len(candidates); i += parts {
		period, power := bestPeriod(planted(candidates[i].Star).observe(followUpVisits))
		found = append(found, periodic{candidates[i], round(period), round(power)})
	}
	return found
}

func bestPeriod(curve []visit) (period, power float64) {
	mean, _ := means(curve)
	for f := lowestFrequency; f <= highestFrequency; f += frequencyStep {
		if p := lombScargle(curve, mean, f); p > power {
			period, power = 1/f, p
		}
	}
	return period, power
}

// lombScargle is the share of the g band's variance that the best sinusoid of a frequency
// explains. It solves the least-squares fit directly, which equals Scargle's time-shifted form.
func lombScargle(curve []visit, mean, frequency float64) float64 {
	var yy, yc, ys, cc, ss, cs float64
	for _, v := range curve {
		y := v.G - mean
		s, c := math.Sincos(2 * math.Pi * frequency * v.Day)
		yy, yc, ys = yy+y*y, yc+y*c, ys+y*s
		cc, ss, cs = cc+c*c, ss+s*s, cs+c*s
	}
	return (ss*yc*yc + cc*ys*ys - 2*cs*yc*ys) / (yy * (cc*ss - cs*cs))
}

// rank keeps the stars whose peak noise is unlikely to have made, strongest first.
func rank(stars []periodic) []periodic {
	stars = slices.DeleteFunc(stars, func(s periodic) bool { return falseAlarm(s.Power) > 1e-6 })
	slices.SortFunc(stars, func(a, b periodic) int {
		return cmp.Or(cmp.Compare(b.Power, a.Power), cmp.Compare(a.Star, b.Star))
	})
	return stars
}

// falseAlarm bounds the chance that noise reaches a power at any of the frequencies tried.
func falseAlarm(power float64) float64 {
	const trials = (highestFrequency - lowestFrequency) / frequencyStep
	return trials * math.Pow(1-power, (followUpVisits-3)/2.0)
}
