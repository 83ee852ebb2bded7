package jobfile_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/formats/jobfile"
	"github.com/spillway/spillway/jobs/source"
)

const manyParts = 40_000 // tasks

// readLong reads a job with task N on line N+2, and with more keys in some tasks.
func readLong(more map[int]string) (*jobs.Job, error) {
	text := []byte("tasks:\n")
	for i := range manyParts {
		text = fmt.Appendf(text, "- {id: t%d, %s}\n", i, more[i])
	}
	return jobfile.Read(&source.File{Path: "job.yaml", Text: append(text, "defaults: {retries: 3}\n"...)})
}

func TestALongListKeepsItsOrderAndWarnsOnce(t *testing.T) {
	job, err := readLong(map[int]string{16_000: "env: {A: ~/a}", 33_000: "env: {B: ~/b}"})
	if err != nil {
		t.Fatal(err)
	}
	if len(job.Tasks) != manyParts || len(job.Warnings) != 1 || !strings.HasPrefix(job.Warnings[0], "job.yaml:16002: A ") {
		t.Errorf("there are %d tasks, and the warnings %q", len(job.Tasks), job.Warnings)
	}
	for i, task := range job.Tasks {
		if task.ID != fmt.Sprint("t", i) || task.At.Line != i+2 || task.Retries != 3 {
			t.Fatalf("task %d is %+v", i, task)
		}
	}
}

func TestALongListIsRefused(t *testing.T) {
	const sweep = "each: {i: 1..6000000}"
	for want, more := range map[string]map[int]string{
		"job.yaml:16002: cpus":             {16_000: "cpus: 0", 16_400: "gpus: x"},
		"the limit of 10000000 tasks in a": {1: sweep, 39_000: sweep},
	} {
		if _, err := readLong(more); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
