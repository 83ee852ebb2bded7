package overbook

import "math"

const (
	hour = 3600
	day  = 24 * hour
	week = 7 * day
)

// An Average weighs each value by the seconds that it lasted, and lets old ones fade.
type Average struct{ Mean, Seconds float64 }

func (a *Average) add(value, seconds float64) {
	a.Seconds += seconds
	a.Mean += (value - a.Mean) * seconds / a.Seconds
}

// fade lets time pass, in which an average with a memory of so many seconds forgets.
func (a *Average) fade(elapsed, memory float64) { a.Seconds *= memory / (memory + elapsed) }

// leaning is the mean if a prior had also been seen for some seconds.
func (a Average) leaning(prior, seconds float64) float64 {
	return (a.Mean*a.Seconds + prior*seconds) / (a.Seconds + seconds)
}

// A Track is the history of one dimension of a VM, or of all the VMs of an application.
// Its size is fixed.
type Track struct {
	At, Last float64 // the time and value of the latest sample
	Seconds  float64 // how long it has been watched in all
	// Level is of the last few steps, and Usual of the last days.
	Level, Usual Average
	// Noise is the square of how far samples fall from what was expected of them.
	Noise Average
	// Peak is the highest sample, which sinks back over weeks.
	Peak float64
	// Hours are the means by time of day.
	Hours [24]struct{ Mean, Seconds float32 }
}

// add takes a sample. levelMemory is the seconds over which Level forgets.
func (t *Track) add(at, seconds, value, levelMemory float64) {
	elapsed := max(at-t.At, 0)
	t.At, t.Last, t.Seconds = max(at, t.At), value, t.Seconds+seconds
	t.Level.fade(elapsed, levelMemory)
	t.Level.add(value, seconds)
	t.Usual.fade(elapsed, 2*day)
	t.Usual.add(value, seconds)
	t.Peak = max(value, t.Peak-(t.Peak-value)*min(elapsed/(2*week), 1))

	h := &t.Hours[hourOf(at-seconds/2)]
	h.Seconds = min(h.Seconds, float32(max(t.Usual.Seconds/24, hour))) + float32(seconds)
	h.Mean += (float32(value) - h.Mean) * float32(seconds) / h.Seconds
}

// missedBy notes the error in what was expected of the sample that is about to be added.
func (t *Track) missedBy(at, seconds, miss float64) {
	t.Noise.fade(max(at-t.At, 0), day)
	t.Noise.add(miss*miss, seconds)
}

func (t *Track) fresh(now, stale float64) bool { return t.Seconds > 0 && now <= t.At+stale }

// atHour is the mean at an hour of the day, or otherwise if that was never seen.
func (t *Track) atHour(h int, otherwise float64) float64 {
	if seen := t.Hours[h]; seen.Seconds > 0 {
		return float64(seen.Mean)
	}
	return otherwise
}

func hourOf(at float64) int { return (int(math.Floor(at/hour))%24 + 24) % 24 }
