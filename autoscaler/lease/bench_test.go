package lease_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/spillway/spillway/autoscaler/lease"
	"github.com/spillway/spillway/testbed/bench"
)

// crowded returns hosts that are booked up, since five leases have been asked for on each.
func crowded(count int) *lease.Scheduler {
	hosts := site(count)
	for i := range hosts {
		hosts[i].Capacity = cpus(16)
	}
	s, random := lease.New(hosts, lease.Options{}), rand.New(rand.NewPCG(1, 1))
	for i := range 5 * count {
		duration := float64(3600 * (1 + random.IntN(8)))
		r := preemptible(byDeadline(fmt.Sprint(i), 1+random.IntN(16), duration, duration*float64(2+random.IntN(12))))
		r.Size = cpus(2 << random.IntN(3))
		_, _ = s.TryAdmit(0, r)
	}
	s.Advance(0)
	return s
}

// BenchmarkRefuseWithAdvice asks n hosts for nearly all their cores.
func BenchmarkRefuseWithAdvice(b *testing.B) {
	bench.Sizes(b, 500, func(b *testing.B, n int) {
		s := crowded(n)
		bench.Loop(b, func() {
			if _, err := s.Admit(1, byDeadline("wide", 15*n, 36*3600, 36*3600+60)); err == nil {
				b.Fatal("accepted")
			}
		})
	})
}

func BenchmarkMoveHold(b *testing.B) {
	bench.Sizes(b, 500, func(b *testing.B, n int) {
		s, moves := crowded(n), 0
		from, host := s.Earliest(0, never, cpus(2))
		bench.Loop(b, func() {
			moves++
			if err := s.Hold(0, lease.Hold{ID: "vm", Host: host, Size: cpus(2), From: from, Until: from + float64(1+moves%100)}); err != nil {
				b.Fatal(err)
			}
		})
	})
}
