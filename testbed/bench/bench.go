// Package bench gives benchmarks the sizes and names from which tools/benchtable works out growth.
package bench

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Sizes runs a benchmark at a hundredth of a size, at a tenth and, unless -short is given, at all of it.
func Sizes(b *testing.B, largest int, run func(b *testing.B, n int)) {
	b.Helper()
	for _, n := range []int{largest / 100, largest / 10, largest} {
		if n < largest || !testing.Short() {
			b.Run(fmt.Sprint("n=", n), func(b *testing.B) { run(b, n) })
		}
	}
}

// Case is Sizes under a name.
func Case(b *testing.B, name string, largest int, run func(b *testing.B, n int)) {
	b.Helper()
	b.Run(name, func(b *testing.B) { Sizes(b, largest, run) })
}

// Loop times an operation. It also reports the processor time of this process, of the commands
// that it has waited for, and of any servers.
func Loop(b *testing.B, op func(), servers ...*os.Process) {
	b.Helper()
	before := processorTime(servers)
	for b.Loop() {
		op()
	}
	perOp(b, processorTime(servers)-before, "cpu-ns/op")
}

// Fresh is Loop for an operation that must be prepared anew each time.
func Fresh(b *testing.B, prepare func() (op func()), servers ...*os.Process) {
	b.Helper()
	var elapsed, used time.Duration
	for b.Loop() {
		op := prepare()
		before, began := processorTime(servers), time.Now()
		op()
		elapsed += time.Since(began)
		used += processorTime(servers) - before
	}
	perOp(b, elapsed, "ns/op")
	perOp(b, used, "cpu-ns/op")
}

func perOp(b *testing.B, total time.Duration, unit string) {
	b.ReportMetric(float64(total)/float64(b.N), unit)
}

// processorTime leaves out what the system does not tell.
func processorTime(servers []*os.Process) (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		_ = syscall.Getrusage(who, &usage)
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	for _, server := range servers {
		const user, system, tick = 13, 14, 10 * time.Millisecond
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", server.Pid))
		if fields := strings.Fields(string(stat)); len(fields) > system {
			for _, field := range fields[user : system+1] {
				ticks, _ := strconv.Atoi(field)
				total += time.Duration(ticks) * tick
			}
		}
	}
	return total
}

// Heap returns the megabytes that are in use after a collection.
func Heap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / 1e6
}
