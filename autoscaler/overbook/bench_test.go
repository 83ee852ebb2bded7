package overbook

import (
	"testing"

	"github.com/spillway/spillway/testbed/bench"
)

// BenchmarkAdmit chooses among n hosts, of 20 VMs each.
func BenchmarkAdmit(b *testing.B) {
	for _, strategy := range []Strategy{Forecast, Paper} {
		bench.Case(b, string(strategy), 1000, func(b *testing.B, n int) {
			l := populated(b, Settings{Strategy: strategy}, n, 20)
			l.run(hour)
			vm := sized(4)
			vm.Application = "image1"
			l.expect(vm, Overbooked, "")
			bench.Loop(b, func() { l.Admit(l.now, vm) })
		})
	}
}

// BenchmarkRound samples and reviews n VMs, and reports the heap that a day of that holds.
func BenchmarkRound(b *testing.B) {
	bench.Sizes(b, 2000, func(b *testing.B, n int) {
		before := bench.Heap()
		l := populated(b, Settings{}, n/20, 20)
		l.run(day + hour)
		held := bench.Heap() - before
		bench.Loop(b, func() { l.run(300) })
		b.ReportMetric(held, "MB-held")
	})
}
