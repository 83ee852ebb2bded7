package staging_test

import (
	"fmt"
	"net/http"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/staging"
	"github.com/spillway/spillway/internal/staging/wire"
)

// BenchmarkTasks gives the time for one task of a sweep, from dispatch to its stored result.
func BenchmarkTasks(b *testing.B) {
	for _, c := range []struct{ name, task string }{
		{"InPlace", "run: /bin/true"},
		{"NoFiles", "run: /bin/true"},
		{"Program", "run: ./tool"},
		{"Output", "run: 'echo $i > out/$i', outputs: [out/$i]"},
	} {
		b.Run(c.name, func(b *testing.B) {
			bed := newBed(b, oneWorker, staging.Options{})
			file := jobFile(b, fmt.Sprintf(" [{id: a, each: {i: 1..%d}, %s}]\n-- tool --\n#!/bin/true\n", b.N, c.task))
			if c.name == "InPlace" {
				bed.runInPlace(file)
			} else if status := bed.start(bed.prepare(file))(); status.Done != b.N {
				b.Fatal(bed.failures)
			}
		})
	}
}

// BenchmarkReaders gives the time for one task of a sweep that all read the same inputs.
func BenchmarkReaders(b *testing.B) {
	for _, c := range []struct{ name, writers string }{
		{"ManyFiles", "each: {i: 1..3000}, outputs: [out/$i], run: 'echo $i > out/$i'"},
		{"LargeFile", "outputs: [out/large], run: 'head -c 200000000 /dev/zero > out/large'"},
	} {
		b.Run(c.name, func(b *testing.B) {
			bed := newBed(b, oneWorker, staging.Options{})
			var once sync.Once
			var began time.Duration
			bed.meddle = func(_ http.ResponseWriter, r *http.Request) bool {
				if r.URL.Path == wire.Inputs {
					once.Do(func() { b.ResetTimer(); began = cpuTime() })
				}
				return false
			}
			file := jobFile(b, fmt.Sprintf(" [{id: w, %s}, {id: r, each: {i: 1..%d}, needs: [w], run: /bin/true}]\n", c.writers, b.N))
			if status := bed.start(bed.prepare(file))(); status.Done != status.Tasks {
				b.Fatal(bed.failures)
			}
			b.ReportMetric((cpuTime()-began).Seconds()*1000/float64(b.N), "cpu-ms/op")
		})
	}
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // a failure leaves it zero
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
