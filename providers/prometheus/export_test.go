package prometheus

import "time"

func (m *Meter) SetClock(now func() time.Time) { m.now = now }
