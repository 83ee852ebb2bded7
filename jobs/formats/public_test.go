package formats_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/formats"
)

// TestPublicWorkflows checks real files against counts that were taken with other parsers.
func TestPublicWorkflows(t *testing.T) {
	data := os.Getenv("SPILLWAY_DATA")
	if data == "" {
		t.Skip("set SPILLWAY_DATA to the folder of public workflows")
	}
	table, err := os.ReadFile("testdata/public-counts.tsv")
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range strings.Split(strings.TrimSpace(string(table)), "\n")[1:] {
		name, want, _ := strings.Cut(row, "\t")
		t.Run(name, func(t *testing.T) {
			job, err := formats.Read(filepath.Join(data, name), "")
			if err != nil {
				t.Fatal(err)
			}
			if got := totals(job); got != want {
				t.Errorf("tasks, edges, work and bytes are %s, want %s", got, want)
			}
			if len(job.Obstacles) == 0 || len(job.Warnings) > 1 {
				t.Errorf("want an obstacle and at most one warning, got %v and %q", job.Obstacles, job.Warnings)
			}
		})
	}
}

func totals(job *jobs.Job) string {
	edges, work, written := 0, time.Duration(0), int64(0)
	for _, task := range job.Tasks {
		edges, work = edges+len(task.Needs), work+task.Runtime
		for _, f := range task.Outputs {
			written += f.Bytes
		}
	}
	seconds := strconv.FormatFloat(float64(work)/1e9, 'f', -1, 64)
	return fmt.Sprintf("%d\t%d\t%s\t%d", len(job.Tasks), edges, seconds, written)
}
