package workflow_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/workflow"
)

func TestOneNameWithSeveralWriters(t *testing.T) {
	fit := func(bytes int64) jobs.File { return jobs.File{Path: "fit.txt", Bytes: bytes} }
	g := build(t, &jobs.Job{Tasks: []jobs.Task{
		{ID: "a", Outputs: []jobs.File{fit(10), {Path: "log", Bytes: 99}}},
		{ID: "b", Outputs: []jobs.File{fit(20)}},
		{ID: "stranger", Outputs: []jobs.File{fit(30)}},
		{ID: "join", Needs: []string{"a", "b"}, Inputs: []jobs.File{fit(77), fit(77), {Path: "header", Bytes: 5}}},
	}})
	files := []workflow.File{{Bytes: 10}, {Bytes: 99, Result: true}, {Bytes: 20, Writer: 1}, {Bytes: 30, Writer: 2, Result: true}}
	for _, diff := range []string{
		cmp.Diff(files, g.Files()),
		cmp.Diff([]workflow.Edge{{Node: 0, Bytes: 10}, {Node: 1, Bytes: 20}}, g.Parents(3)),
		cmp.Diff([]workflow.Edge{{Node: 3, Bytes: 20}}, g.Children(1)),
		cmp.Diff([]int32{0, 2}, g.Reads(3)),
		cmp.Diff([]int32{0, 1}, g.Writes(0)),
		cmp.Diff(5.0, g.InputBytes(3)),
	} {
		if diff != "" {
			t.Error(diff)
		}
	}
}

func TestFilesThroughABarrierGoHome(t *testing.T) {
	for link, infer := range map[string]bool{"inputs: [out]": true, "needs: [a], inputs: [out/$i]": false} {
		job := readJob(t, "id: a, each: {i: 1..3}, outputs: [out/$i]", "id: b, each: {i: 1..3}, "+link)
		job.InferNeeds, job.Tasks[0].Outputs[0].Bytes = infer, 8
		g := build(t, job)
		if in, out := g.Children(0)[0], g.Parents(3)[0]; !g.IsBarrier(in.Node) || in.Bytes != 8 || out.Bytes != 0 || !g.Files()[0].Result {
			t.Errorf("%s: edge in %v, edge out %v, files %v", link, in, out, g.Files())
		}
	}
}

func TestInputsFromDisk(t *testing.T) {
	disk := workflow.WithDisk(func(path string) (int64, bool) { return 42, path == "here" })
	if g := build(t, readJob(t, "id: a, inputs: [here]"), disk); g.InputBytes(0) != 42 {
		t.Errorf("the input has %g bytes, want 42", g.InputBytes(0))
	}
	for name, change := range map[string]func(*jobs.Job){
		"has no command":  func(job *jobs.Job) { job.Tasks[0].Run = "" },
		"has an obstacle": func(job *jobs.Job) { job.Obstacles = []*jobs.Error{{}} },
		"infers no needs": func(job *jobs.Job) { job.InferNeeds = false },
	} {
		job := readJob(t, "id: a, inputs: [elsewhere]")
		change(job)
		if _, err := workflow.Build(job, disk); err != nil {
			t.Errorf("a job that %s is refused: %v", name, err)
		}
	}
}
