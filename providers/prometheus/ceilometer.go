package prometheus

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/prometheus/common/model"

	"github.com/spillway/spillway/providers"
)

const cpuSeries = "ceilometer_cpu"

func (s Settings) withCeilometer() Settings {
	if s.CPU != "" {
		return s
	}
	bothWays := func(in, out string) string {
		const rate = "sum by (%s) (rate(ceilometer_%s_bytes[%s]))"
		return fmt.Sprintf(rate, s.Label, in, model.Duration(s.Window)) + " + " + fmt.Sprintf(rate, s.Label, out, model.Duration(s.Window))
	}
	s.Memory = cmp.Or(s.Memory, fmt.Sprintf("max by (%s) (last_over_time(ceilometer_memory_usage[%s])) * 2^20", s.Label, model.Duration(s.Window/2)))
	s.Disk = cmp.Or(s.Disk, bothWays("disk_device_read", "disk_device_write"))
	s.Network = cmp.Or(s.Network, bothWays("network_incoming", "network_outgoing"))
	return s
}

// A counter is a VM's nanoseconds of CPU, at each of the times when that was seen to change.
//
// Prometheus's own rate would not do. Scrapes repeat the last poll, even once the poller has died,
// and a rate over a series that is younger than the window comes out too low. Both look idle.
type counter []model.SamplePair

func changesOf(samples []model.SamplePair) (c counter) {
	for i := 1; i < len(samples); i++ {
		if samples[i].Value != samples[i-1].Value {
			c = append(c, samples[i])
		}
	}
	return c
}

func (c counter) at(i int) float64 { return seconds(c[i].Timestamp.Time()) }

func (c counter) end() float64 {
	if len(c) == 0 {
		return 0
	}
	return c.at(len(c) - 1)
}

// counters leaves out those that are stale. Of a VM that has migrated, it takes the newer series.
func (m *Meter) counters(ctx context.Context, at time.Time) (map[string]counter, error) {
	matrix, err := ask[model.Matrix](ctx, m, fmt.Sprintf("%s[%s]", cpuSeries, model.Duration(m.settings.Window)), at)
	found, stale := make(map[string]counter, len(matrix)), seconds(at.Add(-m.settings.Window/2))
	for _, series := range matrix {
		if vm, c := m.vmOf(series.Metric), changesOf(series.Values); c.end() > max(stale, found[vm].end()) {
			found[vm] = c
		}
	}
	return found, err
}

// usage covers the polls since a time or, given 0, the last two.
func (c counter) usage(since float64) providers.Usage {
	const nanosecond = 1e-9
	u := providers.Usage{To: c.end(), CPU: providers.Unknown}
	last := len(c) - 1
	first := last
	// It stops at a reset, and at a value that is not a number.
	for first > 0 && c[first-1].Value < c[first].Value && c.at(first-1) >= since && (since > 0 || first == last) {
		first--
	}
	if first < last {
		u.From = c.at(first)
		u.CPU = float64(c[last].Value-c[first].Value) * nanosecond / (u.To - u.From)
	}
	return u
}
