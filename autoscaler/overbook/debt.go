package overbook

import "math"

// A Debt is how far the overload seen is ahead of the aim, in the seconds that the risk takes to allow
// as much. It guards against what no forecast sees: a meter cannot show more than a host has, nor a
// level a spike that is over in minutes.
type Debt float64

const (
	// Chance alone runs up a small debt. The largest stops all overbooking, and is small again in five days.
	smallDebt, largestDebt Debt = 2 * day, 6 * day
	mostCredit             Debt = crowdMemory
)

// after some seconds in which the overload was so many times the risk.
func (d Debt) after(seconds, overload float64) Debt {
	return min(max(d+Debt((overload-aim)*seconds), -mostCredit), largestDebt)
}

// raise moves a forecast of cores toward all that are booked, as the debt grows.
func (d Debt) raise(forecast, booked float64) float64 {
	if d <= smallDebt || forecast <= 0 || forecast >= booked {
		return forecast
	}
	return forecast * math.Pow(booked/forecast, float64((d-smallDebt)/(largestDebt-smallDebt)))
}
