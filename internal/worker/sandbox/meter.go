package sandbox

import (
	"sync"
	"time"

	"github.com/spillway/spillway/internal/staging/wire"
)

// leastTimed is the smallest file whose time says more about bandwidth than about latency.
const leastTimed = 8 << 20

// A meter times an attempt's transfers.
type meter struct {
	mu      sync.Mutex
	traffic wire.Traffic
}

// time adds a transfer to one of the meter's flows, if it succeeds.
func (m *meter) time(flow *wire.Flow, bytes int64, transfer func() error) error {
	began := time.Now()
	err := transfer()
	if err == nil && bytes >= leastTimed {
		m.mu.Lock()
		defer m.mu.Unlock()
		flow.Bytes, flow.Took = flow.Bytes+bytes, flow.Took+time.Since(began)
	}
	return err
}

// Traffic returns the large transfers so far.
func (m *meter) Traffic() wire.Traffic {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.traffic
}
