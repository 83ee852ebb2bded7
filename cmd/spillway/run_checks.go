package main

import (
	"github.com/spillway/spillway/client/manifest"
	"github.com/spillway/spillway/internal/config"
	"github.com/spillway/spillway/internal/pools"
	"github.com/spillway/spillway/workflow"
)

// checkRunnable refuses a job that can be planned and simulated, but not run for real.
func checkRunnable(cfg *config.Config, g *workflow.Graph, path string) error {
	if obstacles := g.Obstacles(); len(obstacles) > 0 {
		return obstacles[0]
	}
	if pools.Stages(cfg) {
		if err := manifest.CheckPaths(g.Job()); err != nil {
			return err
		}
	}
	return pools.RequireBudget(&cfg.Cloud, g.Job(), path)
}
