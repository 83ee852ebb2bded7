// Package benchmark rates the cores of the machine that it runs on.
package benchmark

import (
	"math"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/spillway/spillway/providers"
)

const (
	// reference is the time of a round at providers.ReferenceMIPS. Ratings and learned runtimes are
	// kept, so neither it nor the round may change.
	reference = 550 * time.Microsecond
	span      = 100 * time.Millisecond
	side      = 64
)

// MIPS returns the speed of one core while that many are busy, as they are under tasks: two of a
// VM's are often the threads of one. It takes a tenth of a second of each, and counts only
// processor time, so tasks need not wait for it.
func MIPS(cores int) float64 {
	times := make([]time.Duration, max(1, min(cores, runtime.GOMAXPROCS(0))))
	var threads sync.WaitGroup
	for i := range times {
		threads.Go(func() { times[i] = timeRounds() })
	}
	threads.Wait()
	if round := median(times); round > 0 {
		return providers.ReferenceMIPS * float64(reference) / float64(round)
	}
	return 0
}

// timeRounds returns zero if the system cannot time a thread.
func timeRounds() time.Duration {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	w := &workload{random: 1}
	var rounds []time.Duration
	began := threadTime()
	for last := began; last-began < span; {
		w.round()
		now := threadTime()
		if now == 0 {
			return 0
		}
		rounds, last = append(rounds, now-last), now
	}
	return median(rounds)
}

func threadTime() time.Duration {
	var t unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &t) // a failure leaves it zero
	return time.Duration(t.Nano())
}

func median(times []time.Duration) time.Duration {
	slices.Sort(times)
	return times[len(times)/2]
}

// A workload mixes what scientific programs do: arithmetic, branches that cannot be predicted,
// and scattered reads and writes. It calls no library, whose speed would change with its version.
type workload struct {
	random  uint64
	a, b    [side][side]float64
	numbers [4096]uint64
	table   [1 << 17]uint64
}

func (w *workload) round() {
	w.multiply()
	w.sort()
	w.scatter()
}

func (w *workload) next() uint64 {
	w.random ^= w.random << 13
	w.random ^= w.random >> 7
	w.random ^= w.random << 17
	return w.random
}

func (w *workload) multiply() {
	for i := range side {
		for j := range side {
			sum := float64(w.next() % side)
			for k := range side {
				sum += w.a[i][k] * w.a[k][j]
			}
			w.b[i][j] = math.Sqrt(sum) / side
		}
	}
	w.a = w.b
}

// sort is Shell's.
func (w *workload) sort() {
	n := &w.numbers
	for i := range n {
		n[i] = w.next()
	}
	for gap := len(n) / 3; gap > 0; gap = (gap + 1) / 3 {
		for i := gap; i < len(n); i++ {
			for j := i; j >= gap && n[j-gap] > n[j]; j -= gap {
				n[j-gap], n[j] = n[j], n[j-gap]
			}
		}
	}
}

func (w *workload) scatter() {
	at := uint64(0)
	for range len(w.table) / 8 {
		at = (w.table[at] ^ w.next()) % uint64(len(w.table))
		w.table[at]++
	}
}
