package benchmark

import (
	"slices"
	"testing"
)

func TestARoundDoesItsWork(t *testing.T) {
	w := &workload{random: 1}
	for range 50 {
		w.round()
	}
	// Numbers that overflowed or dwindled would be slow on some processors and not on others.
	if cell := w.a[1][2]; !slices.IsSorted(w.numbers[:]) || !(cell > 1e-3 && cell < 1) || slices.Max(w.table[:]) == 0 {
		t.Errorf("sorted: %v, cell: %v", slices.IsSorted(w.numbers[:]), cell)
	}
}

func TestAnyNumberOfCoresGetsARating(t *testing.T) {
	for _, cores := range []int{0, 1 << 20} {
		if mips := MIPS(cores); mips <= 0 {
			t.Errorf("%d cores are rated at %v", cores, mips)
		}
	}
}

func BenchmarkMIPS(b *testing.B) {
	for b.Loop() {
		b.ReportMetric(MIPS(2), "MIPS")
	}
}
