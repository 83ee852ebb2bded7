package overbook

import "math"

const (
	hour = 3600
	day  = 24 * hour
)

// A Track is what is remembered of a series of samples.
type Track struct {
	At, Last       float64 // the time and value of the latest sample
	Seconds        float64 // how much has been seen
	Mean, Variance float64
}

func (t *Track) add(at, seconds, value float64) bool {
	if t.Seconds > 0 && at <= t.At {
		return false
	}
	t.At, t.Last, t.Seconds = at, value, t.Seconds+seconds
	weight, off := math.Min(seconds/min(t.Seconds, day), 1), value-t.Mean
	t.Mean += weight * off
	t.Variance = (1 - weight) * (t.Variance + weight*off*off)
	return true
}
