package main

import (
	"cmp"
	"math"
	"slices"

	"github.com/spillway/spillway/autoscaler/cloudgc"
)

// plainRule is the paper's: every VM under 7% for 10 minutes is recycled.
func plainRule() policy {
	settings := cloudgc.DefaultSettings()
	settings.Horizon, settings.Grace = 0, 0
	return policy{settings: settings, wanted: math.MaxInt}
}

func defaults() policy { return policy{settings: cloudgc.DefaultSettings(), wanted: math.MaxInt} }

// A family is a way to recycle, with a dial that trades room for wakes.
type family struct {
	title string
	dial  []float64
	set   func(p *policy, dial float64)
}

// families gives the 7% rule three dials and the patterns three. The first three keep a steady
// number of VMs asleep, as a demand for room would. The others recycle all that they allow.
func families(plainRoom float64) []family {
	demands := []float64{2, 1.03, 1.01, 0.99, 0.97, 0.95, 0.9, 0.8, 0.7, 0.5, 0.45}
	minutes := []float64{10, 15, 20, 25, 30, 40, 50, 60, 90, 120, 180, 240, 480, 720, 1440, 2880, 5760, 11520}
	hours := []float64{0, 0.5, 1, 1.5, 2, 3, 5, 8, 16, 32, 64, 128, 256, 512, 1024}
	demand := func(p *policy, share float64) { p.wanted = int(share * plainRoom) }
	horizon := func(p *policy, h float64) { p.settings.Horizon = h * hour }
	return []family{
		{"7%, any order", demands, func(p *policy, share float64) { demand(p, share); p.unordered = true }},
		{"7%, idlest first", demands, demand},
		{"least risk first", demands, func(p *policy, share float64) { demand(p, share); horizon(p, 0.5) }},
		{"7%, longer wait", minutes, func(p *policy, m float64) { p.settings.IdleFor = m * 60 }},
		{"horizon", hours, horizon},
		{"horizon and timers", hours, func(p *policy, h float64) { horizon(p, h); p.timers = true }},
	}
}

// A curve is a family's outcomes, in order of room.
type curve []outcome

func (f family) curve(s subject) (curve, error) {
	var c curve
	for _, dial := range f.dial {
		p := plainRule()
		f.set(&p, dial)
		o, err := p.replay(s.trace, s.cores)
		if err != nil {
			return nil, err
		}
		c = append(c, o)
	}
	slices.SortStableFunc(c, func(a, b outcome) int { return cmp.Compare(a.room, b.room) })
	return c, nil
}

// at reads the curve between the two outcomes on either side of a mean room. Wakes grow ever faster
// with room, so they are read on a scale of logarithms.
func (c curve) at(room float64) (outcome, bool) {
	i := slices.IndexFunc(c, func(o outcome) bool { return o.room >= room })
	if i < 1 {
		return outcome{}, false
	}
	low, high := c[i-1], c[i]
	part := (room - low.room) / (high.room - low.room)
	between := func(a, b float64) float64 { return math.Expm1((1-part)*math.Log1p(a) + part*math.Log1p(b)) }
	return outcome{room: room, present: low.present, unwanted: between(low.unwanted, high.unwanted), timed: between(low.timed, high.timed)}, true
}
