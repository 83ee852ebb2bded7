package soak_test

import (
	"bytes"
	"flag"
	"fmt"
	"maps"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spillway/spillway/simulator/soak"
)

var (
	from     = flag.Uint64("from", 1, "the first seed")
	seeds    = flag.Uint64("seeds", 300, "how many seeds to run")
	replay   = flag.Uint64("seed", 0, "run only this seed, and print its transcript")
	failures = flag.Int("failures", 1, "stop after so many seeds have failed")
)

func Example() {
	_, err := soak.Run(1, nil)
	fmt.Println(err)
	// Output: <nil>
}

// run names the seed even if one step of the core never returns.
func run(seed uint64) (soak.Tally, error) {
	defer time.AfterFunc(2*time.Minute, func() { panic(fmt.Sprintf("seed %d hangs; replay it with: make soak SEED=%[1]d", seed)) }).Stop()
	return soak.Run(seed, nil)
}

func TestSeeds(t *testing.T) {
	if *replay != 0 {
		if _, err := soak.Run(*replay, os.Stdout); err != nil {
			t.Fatal(err)
		}
		return
	}
	defer debug.SetGCPercent(debug.SetGCPercent(800)) // the heap is tiny, and would be collected all the time
	var (
		taken  atomic.Uint64
		group  sync.WaitGroup
		mu     sync.Mutex
		total  = soak.Tally{}
		failed int
	)
	note := func(seed uint64, tally soak.Tally, err error) (goOn bool) {
		mu.Lock()
		defer mu.Unlock()
		for name, count := range tally {
			total[name] += count
		}
		if err != nil {
			failed++
			t.Errorf("%v\nreplay it with: make soak SEED=%d", err, seed)
		}
		return failed < *failures
	}
	for range runtime.GOMAXPROCS(0) {
		group.Go(func() {
			for n := taken.Add(1); n <= *seeds; n = taken.Add(1) {
				if tally, err := run(*from + n - 1); !note(*from+n-1, tally, err) {
					return
				}
			}
		})
	}
	group.Wait()
	if !t.Failed() {
		checkBreadth(t, total)
	}
}

// checkBreadth keeps the seeds from passing because nothing happens in them.
func checkBreadth(t *testing.T, total soak.Tally) {
	for _, name := range slices.Sorted(maps.Keys(total)) {
		t.Logf("%9d %s", total[name], name)
	}
	for _, name := range []string{
		"crash", "crash midway", "attempt taken back", "partition", "self-destruct", "VM lost", "spot reclaim", "throttled", "outage",
		"late reply", "late plan", "duplicate", "clock jump", "closed host", "meddling", "stranger",
		"job done", "job failed", "job over budget", "worker in lab", "worker in rented",
		"vm.recycled", "vm.woken", "vm.wake_failed", "VM discarded", "lease held to its terms", "lease.at_risk", "rented node",
	} {
		if total[name] == 0 && *seeds >= 300 {
			t.Errorf("no seed had this: %s", name)
		}
	}
}

func TestASeedReplaysExactly(t *testing.T) {
	for seed := range uint64(10) {
		var first, second bytes.Buffer
		_, _ = soak.Run(seed, &first)
		_, _ = soak.Run(seed, &second)
		if !bytes.Equal(first.Bytes(), second.Bytes()) {
			t.Errorf("two runs of seed %d differ", seed)
		}
	}
}
