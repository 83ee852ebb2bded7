//go:build services

package prometheus_test

import (
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/prometheus"
	"github.com/spillway/spillway/providers/prometheus/prometheustest"
)

// The samples are of half an hour. Scrapes come every 30 s, and repeat a poll made every 300 s.
const begin, length, scrape, poll = 1_700_000_400, 1800, 30, 300

func id(n int) string { return fmt.Sprintf("%08d-aaaa-bbbb-cccc-0123456789ab", n) }

const (
	idle = iota
	busy
	frozen   // its poller dies, and the last value is served for ever
	vanished // its samples end
	young
	rebooted
	migrated
	absent
)

func samples() string {
	var text strings.Builder
	series := func(name, resource, host string, from, to int, value func(polled float64) float64) {
		for t := from; t <= to; t += scrape {
			fmt.Fprintf(&text, "ceilometer_%s{resource=%q,vm_instance=%q} %f %d\n", name, resource, host, value(float64(t/poll*poll)), begin+t)
		}
	}
	cpu := func(vm int, host string, from, to int, seconds func(float64) float64) {
		series("cpu", id(vm), host, from, to, func(t float64) float64 { return 1e9 * seconds(t) })
	}
	times := func(rate float64) func(float64) float64 { return func(t float64) float64 { return rate * t } }
	cpu(idle, "a", 0, length, times(0.01))
	cpu(busy, "a", 0, length, times(2))
	cpu(frozen, "a", 0, length, func(t float64) float64 { return min(t, 600) })
	cpu(vanished, "a", 0, 600, times(1))
	cpu(young, "a", 1440, length, times(1))
	cpu(rebooted, "a", 0, length, func(t float64) float64 { return math.Mod(t, 1400) })
	cpu(migrated, "a", 0, 1100, times(0.01))
	cpu(migrated, "b", 1110, length, func(t float64) float64 { return t - 900 })
	series("memory_usage", id(busy), "a", 0, length, func(float64) float64 { return 512 })
	for _, way := range []string{"disk_device_read", "disk_device_write"} {
		series(way+"_bytes", id(busy)+"-vda", "a", 0, length, times(100))
		series(way+"_bytes", id(busy)+"-vdb", "a", 0, length, times(400))
	}
	for _, way := range []string{"network_incoming", "network_outgoing"} {
		series(way+"_bytes", "instance-0000002a-"+id(busy)+"-tap1", "a", 0, length, times(25))
	}
	return text.String() + "# EOF\n"
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// serve starts a Prometheus that holds the samples, and returns its URL.
func serve(t *testing.T) string {
	dir := t.TempDir()
	at := func(name string) string { return filepath.Join(dir, name) }
	must(t, os.WriteFile(at("samples"), []byte(samples()), 0o600))
	if out, err := exec.Command("promtool", "tsdb", "create-blocks-from", "openmetrics", at("samples"), at("data")).CombinedOutput(); err != nil {
		t.Fatalf("promtool: %v\n%s", err, out)
	}
	return prometheustest.Start(t, "", at("data"))
}

func TestAgainstPrometheus(t *testing.T) {
	url := serve(t)
	var guests []providers.Guest
	for n := range absent + 1 {
		guests = append(guests, providers.Guest{ID: id(n), State: providers.Active})
	}
	open := func(s prometheus.Settings) *prometheus.Meter {
		s.URL = url
		m, err := prometheus.New(s)
		must(t, err)
		m.SetClock(func() time.Time { return time.Unix(begin+length, 0) })
		return m
	}
	expect := func(m *prometheus.Meter, at int64, want ...string) {
		t.Helper()
		m.SetClock(func() time.Time { return time.Unix(begin+at, 0) })
		usage, err := m.Measure(t.Context(), guests)
		must(t, err)
		var got []string
		for _, u := range usage {
			got = append(got, fmt.Sprintf("%s %v-%v %.2f %.0f %.0f %.0f", u.VM[7:8], u.From-begin, u.To-begin, u.CPU, u.Memory, u.Disk, u.Network))
		}
		if fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("at %d s:\n got %q\nwant %q", at, got, want)
		}
	}

	m := open(prometheus.Settings{})
	expect(m, 1510, "0 1200-1500 0.01 -1 -1 -1", "1 1200-1500 2.00 536870912 1026 51", "6 1200-1500 1.00 -1 -1 -1")
	expect(m, 1600)
	expect(m, 1810, "0 1500-1800 0.01 -1 -1 -1", "1 1500-1800 2.00 536870912 1026 51",
		"4 1500-1800 1.00 -1 -1 -1", "5 1500-1800 1.00 -1 -1 -1", "6 1500-1800 1.00 -1 -1 -1")
	expect(open(prometheus.Settings{}), length+660)

	m = open(prometheus.Settings{Label: "vm", CPU: `label_replace(ceilometer_memory_usage / 1024, "vm", "$1", "resource", "(.*)")`})
	expect(m, 1700)
	expect(m, 1760, "1 1700-1760 0.50 -1 -1 -1")
	expect(m, length+360)

	if f := open(prometheus.Settings{}).Check(t.Context(), guests); f.Detail != "knows the load of 5 of 8 running VMs" {
		t.Errorf("the check found %+v", f)
	}
	for _, s := range []prometheus.Settings{{Label: "uuid"}, {CPU: "rate("}, {CPU: "1"}, {Disk: "up[5m]"}} {
		if f := open(s).Check(t.Context(), guests); !errors.Is(f.Err, providers.ErrConfig) {
			t.Errorf("%+v gave %+v", s, f)
		}
	}
}
