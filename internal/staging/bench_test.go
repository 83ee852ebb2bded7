package staging_test

import (
	"fmt"
	"testing"

	"github.com/spillway/spillway/internal/staging"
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
