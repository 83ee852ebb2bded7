package cloudgc_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"
	"time"

	"github.com/spillway/spillway/autoscaler/cloudgc"
	"github.com/spillway/spillway/providers"
)

const fleetNow = monday + 22*day

// fleet has ten idle VMs on each host, each of which was busy some 20 times a week.
func fleet(vms int) (*cloudgc.Monitor, []cloudgc.Room) {
	guests, rooms := make([]providers.Guest, vms), make([]cloudgc.Room, vms/10)
	for i := range guests {
		guests[i] = guest(fmt.Sprintf("%036d", i))
		guests[i].Host = fmt.Sprint("host-", i/10)
		rooms[i/10].Host = guests[i].Host
	}
	m, random := watching(cloudgc.DefaultSettings(), guests...), rand.New(rand.NewPCG(1, 2))
	for _, g := range guests {
		for at := monday; at < fleetNow-hour; at += random.Float64() * 16 * hour {
			m.Observe(providers.Usage{VM: g.ID, From: at, To: at + minute, CPU: 1})
		}
		m.Observe(providers.Usage{VM: g.ID, From: fleetNow - 10*minute, To: fleetNow})
	}
	return m, rooms
}

func heap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

func BenchmarkFleet(b *testing.B) {
	for _, vms := range []int{100, 1000, 10_000} {
		before := heap()
		m, rooms := fleet(vms)
		held, queue := heap()-before, m.Queue(fleetNow, nil)
		b.Run(fmt.Sprint("queue/", vms), func(b *testing.B) {
			for b.Loop() {
				m.Queue(fleetNow, nil)
			}
			b.ReportMetric(held/1e6, "MB-held")
		})
		b.Run(fmt.Sprint("choose/", vms), func(b *testing.B) {
			for b.Loop() {
				cloudgc.Choose(cloudgc.Request{Need: small, Hosts: rooms}, queue)
			}
		})
		b.Run(fmt.Sprint("observe/", vms), func(b *testing.B) {
			for at := fleetNow; b.Loop(); at += minute {
				for i := range queue {
					m.Observe(providers.Usage{VM: queue[i].ID, From: at, To: at + minute})
				}
			}
		})
	}
}

func BenchmarkSuggest(b *testing.B) {
	m := lived(22, office)
	for b.Loop() {
		m.Suggest("a", time.UTC)
	}
}
