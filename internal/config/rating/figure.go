package rating

import "math"

// memory is about how many of the latest samples a figure reflects.
const memory = 20

// A figure is the mean of what has been measured, until old samples begin to fade.
type figure struct {
	Mean    float64 `json:"mean"`
	Samples int     `json:"samples"`
}

func (f *figure) add(sample float64) {
	if sample > 0 && !math.IsInf(sample, 0) {
		f.Samples = min(f.Samples+1, memory)
		f.Mean += (sample - f.Mean) / float64(f.Samples)
	}
}

func (f figure) known() bool { return f.Samples > 0 && f.Mean > 0 }

// correct sets *value to what was measured, if one is more than tolerance times the other.
func correct(value *float64, measured, tolerance float64) bool {
	if max(*value, measured) <= tolerance*min(*value, measured) {
		return false
	}
	*value = measured
	return true
}
