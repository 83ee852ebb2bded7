package wire

import "time"

// Traffic sums up an attempt's large transfers, by who was at the other end.
type Traffic struct{ Service, Store Flow }

// A Flow is some transfers. Each counts its own time, however many ran at once.
type Flow struct {
	Bytes int64
	Took  time.Duration
}

// Pace is the seconds that a byte took, or zero if none moved.
func (f Flow) Pace() float64 {
	if f.Bytes <= 0 {
		return 0
	}
	return f.Took.Seconds() / float64(f.Bytes)
}
