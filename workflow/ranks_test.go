package workflow_test

import (
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/spillway/spillway/workflow"
)

func TestTransfersMoveTheCriticalPath(t *testing.T) {
	job := readJob(t,
		"id: split, runtime: 1, outputs: [big]",
		"id: slow, runtime: 10, needs: [split]",
		"id: fed, runtime: 2, inputs: [big]",
		"id: minor, runtime: 1, needs: [fed]",
		"id: major, runtime: 3, needs: [fed]",
		"id: join, runtime: 1, needs: [slow, minor, major]")
	job.Tasks[0].Outputs[0].Bytes = 1000
	g := build(t, job)
	runtime := g.Runtimes()
	for _, diff := range []string{
		cmp.Diff(18.0, g.Work()),
		cmp.Diff([]float64{17, 11, 6, 2, 4, 1}, g.Tails(runtime, 100)),
		cmp.Diff([]float64{0, 1, 11, 13, 13, 16}, g.Heads(runtime, 100)),
		cmp.Diff([]workflow.Node{0, 2, 4, 5}, g.CriticalPath(runtime, 100)),
		cmp.Diff([][]workflow.Node{{0, 2, 4, 5}, {1}, {3}}, g.Clusters(runtime, 100)),
		cmp.Diff([][]workflow.Node{{0, 1, 5}, {2, 4}, {3}}, g.Clusters(runtime, math.Inf(1))),
	} {
		if diff != "" {
			t.Error(diff)
		}
	}
}

func TestClustersPassThroughABarrier(t *testing.T) {
	g := build(t, readJob(t, "id: a, each: {i: 1..3}", "id: b, each: {i: 1..3}, needs: [a]"))
	runtime := []float64{1, 3, 2, 6, 4, 5, 0}
	if diff := cmp.Diff([][]workflow.Node{{1, 3}, {2, 5}, {0, 4}}, g.Clusters(runtime, 1)); diff != "" {
		t.Error(diff)
	}
}
