package lease_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/spillway/spillway/autoscaler/lease"
)

// crowded returns 50 hosts that are booked up with some hundreds of leases.
func crowded() *lease.Scheduler {
	hosts := site(50)
	for i := range hosts {
		hosts[i].Capacity = cpus(16)
	}
	s, random := lease.New(hosts, lease.Options{}), rand.New(rand.NewPCG(1, 1))
	for i := range 260 {
		duration := float64(3600 * (1 + random.IntN(8)))
		r := preemptible(byDeadline(fmt.Sprint(i), 1+random.IntN(16), duration, duration*float64(2+random.IntN(12))))
		r.Size = cpus(2 << random.IntN(3))
		_, _ = s.TryAdmit(0, r)
	}
	s.Advance(0)
	return s
}

func BenchmarkRefusalWithAdvice(b *testing.B) {
	s := crowded()
	for b.Loop() {
		if _, err := s.Admit(1, byDeadline("wide", 700, 36*3600, 37*3600)); err == nil {
			b.Fatal("accepted")
		}
	}
}

func BenchmarkMoveHold(b *testing.B) {
	s := crowded()
	from, host := s.Earliest(0, never, cpus(2))
	for i := 0; b.Loop(); i++ {
		if err := s.Hold(0, lease.Hold{ID: "vm", Host: host, Size: cpus(2), From: from, Until: from + float64(1+i%100)}); err != nil {
			b.Fatal(err)
		}
	}
}
