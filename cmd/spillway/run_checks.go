package main

import (
	"strings"

	"github.com/spillway/spillway/internal/config"
	"github.com/spillway/spillway/internal/pools"
	"github.com/spillway/spillway/jobs"
)

// checkRunnable refuses a job that can be planned and simulated, but not run for real.
func checkRunnable(cfg *config.Config, job *jobs.Job, path string) error {
	if len(job.Obstacles) > 0 {
		return job.Obstacles[0]
	}
	for i := range job.Tasks {
		if t := &job.Tasks[i]; strings.TrimSpace(t.Run) == "" {
			return t.At.Errorf("task %q has no run command, so the job can only be inspected, planned and simulated", t.ID)
		}
	}
	if err := pools.Check(cfg); err != nil {
		return err
	}
	return pools.RequireBudget(&cfg.Cloud, job, path)
}
