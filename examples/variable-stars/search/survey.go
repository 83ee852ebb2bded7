package search

import (
	"math"
	"math/rand/v2"
)

const (
	starsPerField  = 100
	surveyVisits   = 40  // what every star has
	followUpVisits = 200 // what the archive holds for a star that is asked for by name
	seasonDays     = 240

	shortestPeriod = 0.3 // days
	longestPeriod  = 20.0
)

// A visit is a pair of exposures of one star, in the g and r bands. Brightness is in magnitudes.
type visit struct {
	Star  int     `csv:"star"`
	Day   float64 `csv:"day"`
	G     float64 `csv:"g"`
	R     float64 `csv:"r"`
	Error float64 `csv:"error"`
}

// A star is the truth behind a light curve. It follows from the star's number alone.
type star struct {
	id        int
	magnitude float64
	amplitude float64
	period    float64 // days; zero unless it is a planted variable
	flicker   float64 // the scatter of a star that varies with no period
}

// planted returns a star. One in a hundred pulsates. One in two hundred flickers, which fools
// the variability index but not the period search.
func planted(id int) star {
	rng := rand.New(rand.NewPCG(uint64(id), 0))
	s := star{id: id, magnitude: 14 + 4*rng.Float64()}
	switch lot := rng.Float64(); {
	case lot < 0.01:
		s.amplitude = 0.15 + 0.35*rng.Float64()
		s.period = shortestPeriod * math.Pow(longestPeriod/shortestPeriod, rng.Float64())
	case lot < 0.015:
		s.flicker = 0.1 + 0.1*rng.Float64()
	}
	return s
}

func starsOf(field int) []star {
	stars := make([]star, starsPerField)
	for i := range stars {
		stars[i] = planted(field*1000 + i)
	}
	return stars
}

// observe draws a light curve, at night only, with more noise the fainter the star is.
func (s star) observe(visits int) []visit {
	rng := rand.New(rand.NewPCG(uint64(s.id), 1))
	noise := 0.01 * math.Pow(10, 0.15*(s.magnitude-14))
	curve := make([]visit, visits)
	for i := range curve {
		day := float64(rng.IntN(seasonDays)) + 0.4*rng.Float64()
		change := s.flicker * rng.NormFloat64()
		if s.period > 0 {
			phase := 2 * math.Pi * day / s.period
			change = s.amplitude * (math.Sin(phase) + 0.3*math.Sin(2*phase)) // a pulsator's sawtooth
		}
		g := s.magnitude + change + noise*rng.NormFloat64()
		r := s.magnitude - 0.4 + 0.7*change + noise*rng.NormFloat64()
		curve[i] = visit{s.id, round(day), round(g), round(r), round(noise)}
	}
	return curve
}

// fetch returns the light curves of a field, star after star.
func fetch(field int) []visit {
	var visits []visit
	for _, s := range starsOf(field) {
		visits = append(visits, s.observe(surveyVisits)...)
	}
	return visits
}

func round(x float64) float64 { return math.Round(x*1e4) / 1e4 }
