package autoscaler

import (
	"math"
	"slices"
)

const (
	shortestCoolOff = 0.05 // seconds
	longestCoolOff  = 600
	// After this many rounds of failed boots in a row, plans do without the offer while it cools off.
	hopelessAfter = 8
	// A failed boot has already taken its time, so the wait after it starts at this share of one.
	bootCoolOff = 1.0 / 8
)

// A market remembers how an offer has let us down, and keeps us from asking again too soon.
type market struct {
	failures int // rounds in a row
	duds     int // those of them in which a boot failed, where the rest were turned down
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
		if m.failedAt = now; cause == BootFailed {
			m.duds++
		}
	}
	wait := max(v.offer.Pool.Boot, 1) * math.Exp2(float64(m.failures-1))
	if m.hopeless = cause == BootFailed && m.duds >= hopelessAfter; m.hopeless {
		wait = longestCoolOff
	} else if cause == BootFailed {
		wait = max(bootCoolOff*v.offer.Pool.Boot, shortestCoolOff) * (math.Exp2(float64(m.failures-1)) - 1)
	}
	m.reopens = max(m.reopens, now+min(wait, longestCoolOff))
}

// reopen forgets how a pool's offers have let us down.
func (s *Scaler) reopen(pool int) {
	for i, o := range s.offers {
		if o.PoolIndex == pool {
			s.markets[i] = market{}
		}
	}
}

// availability gives, by offer, when a plan may count on it. A deadline ends the wait for a spot
// market that keeps refusing. Where there is none, that market is given up like a hopeless one.
func (s *Scaler) availability() []float64 {
	timed := slices.ContainsFunc(s.active, func(j *job) bool { return j.goal.HasDeadline() })
	available := make([]float64, len(s.markets))
	for i, m := range s.markets {
		driedUp := s.offers[i].Spot && !timed && m.failures >= hopelessAfter
		if available[i] = m.reopens; (m.hopeless || driedUp) && s.now < m.reopens {
			available[i] = never
		}
	}
	return available
}
