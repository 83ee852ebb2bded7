package workflow_test

import (
	"fmt"
	"testing"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/testbed/bench"
)

// eachShape has n tasks in a sweep and in a chain, and n on each side of a barrier.
func eachShape(b *testing.B, measure func(*testing.B, *jobs.Job)) {
	sweeps := func(name string, largest int, tasks ...string) {
		bench.Case(b, name, largest, func(b *testing.B, n int) {
			var sized []string
			for _, task := range tasks {
				sized = append(sized, fmt.Sprintf("each: {i: 1..%d}, %s", n, task))
			}
			measure(b, readJob(b, sized...))
		})
	}
	sweeps("sweep", 1_000_000, "id: a, runtime: 1, outputs: [out/$i.csv]")
	sweeps("barrier", 3000, "id: a", "id: b, needs: [a]")
	sweeps("pattern", 3000, "id: a, outputs: [d/$i.x]", "id: b, inputs: [d/*.x]")
	bench.Case(b, "chain", 100_000, func(b *testing.B, n int) { measure(b, chain(n)) })
}

func BenchmarkBuild(b *testing.B) {
	eachShape(b, func(b *testing.B, job *jobs.Job) { bench.Loop(b, func() { build(b, job).Edges() }) })
}
