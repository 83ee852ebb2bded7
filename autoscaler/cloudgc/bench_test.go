package cloudgc_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/spillway/spillway/autoscaler/cloudgc"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/testbed/bench"
)

const fleetNow = monday + 22*day

// fleet has ten idle VMs on each host, each of which was busy some 20 times a week.
func fleet(vms int) (*cloudgc.Monitor, []string) {
	guests, hosts := make([]providers.Guest, vms), make([]string, vms/10)
	for i := range guests {
		guests[i] = guest(fmt.Sprintf("%036d", i))
		guests[i].Host = fmt.Sprint("host-", i/10)
		hosts[i/10] = guests[i].Host
	}
	m, random := watching(cloudgc.DefaultSettings(), guests...), rand.New(rand.NewPCG(1, 2))
	for _, g := range guests {
		for at := monday; at < fleetNow-hour; at += random.Float64() * 16 * hour {
			m.Observe(providers.Usage{VM: g.ID, From: at, To: at + minute, CPU: 1})
		}
		m.Observe(providers.Usage{VM: g.ID, From: fleetNow - 10*minute, To: fleetNow})
	}
	return m, hosts
}

func BenchmarkQueue(b *testing.B) {
	bench.Sizes(b, 10_000, func(b *testing.B, n int) {
		before := bench.Heap()
		m, _ := fleet(n)
		held := bench.Heap() - before
		bench.Loop(b, func() { m.Queue(fleetNow, nil) })
		b.ReportMetric(held, "MB-held")
	})
}

func BenchmarkChoose(b *testing.B) {
	bench.Sizes(b, 10_000, func(b *testing.B, n int) {
		m, hosts := fleet(n)
		queue := m.Queue(fleetNow, nil)
		bench.Loop(b, func() { cloudgc.Choose(hosts, queue, roomFor(small, nil)) })
	})
}

func BenchmarkObserve(b *testing.B) {
	bench.Sizes(b, 10_000, func(b *testing.B, n int) {
		m, _ := fleet(n)
		queue, at := m.Queue(fleetNow, nil), fleetNow
		bench.Loop(b, func() {
			for i := range queue {
				m.Observe(providers.Usage{VM: queue[i].ID, From: at, To: at + minute})
			}
			at += minute
		})
	})
}

func BenchmarkSuggest(b *testing.B) {
	m := lived(22, office)
	bench.Loop(b, func() { m.Suggest("a", time.UTC) })
}
