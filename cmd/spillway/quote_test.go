package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/spillway/spillway/internal/display/outlook"
)

// The paid pool bills by the hour, so a run's cost does not depend on how busy this machine is.
const quotedPools = `
pools:
  - {name: lab, provider: local, types: [{name: small, cpus: 2, max: 1}]}
  - {name: cloud, provider: local, boot: 0.3s, max_vms: 1, billing: {increment: 1h}, types: [{name: big, cpus: 6, price: 2}]}
`

func TestRealRunsKeepToTheirQuotes(t *testing.T) {
	for name, c := range map[string]struct {
		job  string
		cost float64
	}{
		"private": {`{deadline: 1h, budget: 10, tasks: [
			{id: fit, each: {n: 1..6}, run: sleep 0.5, runtime: 0.5s},
			{id: rank, needs: [fit], run: sleep 0.5, runtime: 0.5s}]}`, 0},
		"bursting": {`{deadline: 7s, budget: 10, tasks: [
			{id: fit, each: {n: 1..24}, run: sleep 1, runtime: 1s}]}`, 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			for file, text := range map[string]string{"job.yaml": c.job, "spillway.yaml": quotedPools} {
				if err := os.WriteFile(filepath.Join(dir, file), []byte(text), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			quote := resultOf[outlook.Quote](t, dir, "plan")
			run := resultOf[struct{ Makespan, Cost float64 }](t, dir, "run")
			t.Logf("finish %.2f s, quoted %.2f; cost %.2f, quoted %.2f", run.Makespan, quote.FinishRange, run.Cost, quote.CostRange)
			if quote.Cost != c.cost || run.Cost != c.cost {
				t.Errorf("want a cost of %g from both", c.cost)
			}
			// A busy machine can make a run as slow as it likes, but never quicker.
			if run.Makespan < 0.8*quote.FinishRange.Low {
				t.Error("the run was much quicker than its quote")
			}
		})
	}
}

func resultOf[T any](t *testing.T, dir, command string) (result T) {
	t.Helper()
	cmd := exec.Command("spillway", command, "job.yaml", "--json")
	cmd.Dir, cmd.Stderr = dir, t.Output()
	out, err := cmd.Output()
	if err == nil {
		err = json.Unmarshal(out, &result)
	}
	if err != nil {
		t.Fatalf("%s: %v", command, err)
	}
	return result
}
