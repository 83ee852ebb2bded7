package main

import (
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/jobs"
)

func TestCompare(t *testing.T) {
	task := func(arrival, runtime time.Duration) jobs.Task {
		return jobs.Task{Arrival: arrival, Runtime: runtime, Resources: jobs.Resources{CPUs: 4}}
	}
	// The short job can be on time only if the long one is suspended.
	log := []jobs.Task{task(0, 100*time.Hour), task(0, 0), task(time.Hour, 10*time.Minute)}
	w := recipe{nodes: 4, slack: 4, limit: 10, seed: 1}.workload(log)
	var out strings.Builder
	if err := compare(t.Context(), &out, w); err != nil {
		t.Fatal(err)
	}
	table := strings.Join(strings.Fields(out.String()), " ")
	if len(w.Leases) != 2 || !strings.Contains(table, "first served 1 1.00") || !strings.Contains(table, "all preemptible 0 0.00") {
		t.Errorf("%d leases:\n%s", len(w.Leases), &out)
	}
}
