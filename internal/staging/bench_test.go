package staging_test

import (
	"fmt"
	"testing"

	"github.com/spillway/spillway/internal/controller"
	"github.com/spillway/spillway/internal/staging"
	"github.com/spillway/spillway/testbed/bench"
)

// BenchmarkTasks takes n tasks from dispatch to their stored results.
func BenchmarkTasks(b *testing.B) {
	const sweep = "{id: a, each: {i: 1..%[1]d}, "
	for _, c := range []struct{ name, tasks string }{
		{"no-files", sweep + "run: /bin/true}"},
		{"program", sweep + "run: ./tool}"},
		{"output", sweep + "run: 'echo $i > out/$i', outputs: [out/$i]}"},
		{"all-read-all", sweep + "run: 'echo $i > out/$i', outputs: [out/$i]}, {id: b, each: {i: 1..%[1]d}, needs: [a], run: /bin/true}"},
		{"all-read-100MB", sweep + "needs: [w], run: /bin/true}, {id: w, outputs: [large], run: 'head -c 100000000 /dev/zero > large'}"},
	} {
		bench.Case(b, c.name, 1000, func(b *testing.B, n int) {
			file := jobFile(b, fmt.Sprintf(" ["+c.tasks+"]\n-- tool --\n#!/bin/true\n", n))
			timeJob(b, newBed(b, oneWorker, staging.Options{}), file)
		})
	}
}

// BenchmarkWorkers has n workers connect, run five tasks each and leave. They share the controller's
// process, so each task's start copies the open files of them all, as it would not on real VMs.
func BenchmarkWorkers(b *testing.B) {
	bench.Sizes(b, 1000, func(b *testing.B, n int) {
		bed := newBed(b, fmt.Sprintf("pools: [{name: lab, provider: local, types: [{name: one, cpus: 1, max: %d}]}]", n), staging.Options{})
		status := timeJob(b, bed, jobFile(b, fmt.Sprintf(" [{id: a, each: {i: 1..%d}, runtime: 1h, run: /bin/true}]\n", 5*n)))
		b.ReportMetric(float64(status.Pools[0].Started), "workers")
	})
}

func timeJob(b *testing.B, bed *bed, file string) (status controller.Status) {
	bench.Fresh(b, func() func() {
		entry := bed.prepare(file)
		return func() {
			if status = bed.start(entry)(); status.Done != status.Tasks {
				b.Fatal(bed.failures)
			}
		}
	})
	return status
}
