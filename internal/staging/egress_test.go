package staging_test

import (
	"math"
	"path/filepath"
	"testing"

	"github.com/spillway/spillway/internal/controller"
	"github.com/spillway/spillway/internal/staging"
	"github.com/spillway/spillway/jobs/formats"
	"github.com/spillway/spillway/workflow"
)

func TestDeliveringKeepsToTheBudget(t *testing.T) {
	const dear = "pools: [{name: cloud, provider: local, max_vms: 1, egress_per_gb: 1e6, types: [{name: one, cpus: 1, price: 0.001}]}]"
	b := newBed(t, dear, staging.Options{Pools: map[string]string{"cloud": "file://" + t.TempDir()}})
	dir := folder(t, "-- job.yaml --\nbudget: 1\ntasks: [{id: a, run: 'head -c 2000 /dev/zero > out'}]\n")
	written, err := formats.Read(filepath.Join(dir, "job.yaml"), "")
	check(t, err)
	g, err := workflow.Build(written)
	check(t, err)
	job, err := b.controller.Submit(t.Context(), controller.Submission{Source: "job", Graph: g, Depot: b.depot})
	check(t, err)
	<-job.Ended()
	if _, err := job.Folder().Deliver(t.Context(), 1); !staging.IsShortfall(err) || contents(t, dir)["out"] != "" {
		t.Fatalf("a file that costs 2.00 within a budget of 1.00: %v", err)
	}
	_, err = job.Folder().Deliver(t.Context(), 3)
	check(t, err)
	spent, err := job.Folder().Spent()
	if check(t, err); math.Abs(spent-2) > 0.01 || len(contents(t, dir)["out"]) != 2000 {
		t.Errorf("%v was spent, and %d bytes came", spent, len(contents(t, dir)["out"]))
	}
}
