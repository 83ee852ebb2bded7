package overbook

import "math"

// A Debt is how far the overload seen is ahead of the aim. It guards against what no forecast sees:
// a meter cannot show more than a host has, nor a level a spike that is over in minutes.
type Debt struct {
	Seconds float64 // that the risk takes to allow as much
	// Stood is set if much was owed already when the present spell of overload began.
	Stood bool
}

// Chance alone runs up a small debt, and a large one stops all overbooking.
const smallDebt, largeDebt = 2 * day, 6 * day

// after some seconds in which the overload was so many times the risk.
func (d Debt) after(seconds, overload float64) Debt {
	allowed := aim
	if d.Seconds > smallDebt { // it stands for as long as its cause, and must fit within the risk too
		allowed = aim / 2
	}
	d.Seconds = min(max(d.Seconds+(overload-allowed)*seconds, -crowdMemory), crowdMemory)
	switch {
	case overload <= aim:
		d.Stood = d.Seconds > smallDebt/2
	case !d.Stood: // the forecast learns from a surprise, so only what comes again needs more
		d.Seconds = min(d.Seconds, smallDebt)
	}
	return d
}

// raise moves a forecast of cores toward all that are booked, as the debt grows.
func (d Debt) raise(forecast, booked float64) float64 {
	if d.Seconds <= smallDebt || forecast <= 0 || forecast >= booked {
		return forecast
	}
	return forecast * math.Pow(booked/forecast, min((d.Seconds-smallDebt)/(largeDebt-smallDebt), 1))
}
