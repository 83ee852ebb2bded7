package autoscaler

import "math"

const (
	shortestCoolOff = 0.05 // seconds
	longestCoolOff  = 600
	// After this many rounds of failed boots in a row, plans do without the offer while it cools off.
	hopelessAfter = 8
)

// A market remembers how an offer has let us down, and keeps us from asking again too soon.
type market struct {
	failures int // rounds in a row
	failedAt float64
	reopens  float64
	hopeless bool
}

func (m *market) fail(now float64, v *vm, cause Loss) {
	if cause == Vanished {
		return
	}
	// VMs that were requested together fail together, and count once.
	if m.failures == 0 || v.requested >= m.failedAt {
		m.failures++
		m.failedAt = now
	}
	wait := max(v.offer.Pool.Boot, 1) * math.Exp2(float64(m.failures-1))
	if m.hopeless = cause == BootFailed && m.failures >= hopelessAfter; m.hopeless {
		wait = longestCoolOff
	} else if cause == BootFailed {
		wait = max(v.offer.Pool.Boot/8, shortestCoolOff) * (math.Exp2(float64(m.failures-1)) - 1)
	}
	m.reopens = max(m.reopens, now+min(wait, longestCoolOff))
}

// available is when a plan may count on the offer.
func (m *market) available(now float64) float64 {
	if m.hopeless && now < m.reopens {
		return never
	}
	return m.reopens
}
