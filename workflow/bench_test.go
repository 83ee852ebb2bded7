package workflow_test

import (
	"testing"

	"github.com/spillway/spillway/jobs"
)

func eachLargeJob(b *testing.B, measure func(*testing.B, *jobs.Job)) {
	for _, c := range []struct {
		name string
		job  *jobs.Job
	}{
		{"sweep-1000000", readJob(b, "id: a, each: {i: 1..1000000}, runtime: 1, outputs: [out/$i.csv]")},
		{"chain-100000", chain(100_000)},
		{"barrier-3000x3000", readJob(b, "id: a, each: {i: 1..3000}", "id: b, each: {i: 1..3000}, needs: [a]")},
		{"pattern-3000x3000", readJob(b, "id: a, each: {i: 1..3000}, outputs: [d/$i.x]", "id: b, each: {i: 1..3000}, inputs: [d/*.x]")},
	} {
		b.Run(c.name, func(b *testing.B) { measure(b, c.job) })
	}
}

func BenchmarkBuild(b *testing.B) {
	eachLargeJob(b, func(b *testing.B, job *jobs.Job) {
		for b.Loop() {
			build(b, job).Edges()
		}
	})
}

func BenchmarkClusters(b *testing.B) {
	eachLargeJob(b, func(b *testing.B, job *jobs.Job) {
		g := build(b, job)
		runtime := g.Runtimes()
		for b.Loop() {
			g.Clusters(runtime, 1)
		}
	})
}
