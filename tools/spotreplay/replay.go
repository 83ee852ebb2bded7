package main

import (
	"context"
	"fmt"

	"github.com/spillway/spillway/autoscaler/trace"
	"github.com/spillway/spillway/providers/simulated"
	"github.com/spillway/spillway/simulator"
	"github.com/spillway/spillway/workflow"
)

// A tally sums runs.
type tally struct {
	runs, onTime, lost int // lost counts attempts
	cost               float64
}

func (t tally) plus(o tally) tally {
	return tally{t.runs + o.runs, t.onTime + o.onTime, t.lost + o.lost, t.cost + o.cost}
}

func (t tally) punctuality() string {
	return fmt.Sprintf("%d (%.1f%%)", t.onTime, 100*float64(t.onTime)/float64(t.runs))
}

// A comparison holds the same runs with and without spot VMs.
type comparison struct{ spot, onDemand tally }

func (c comparison) plus(o comparison) comparison {
	return comparison{c.spot.plus(o.spot), c.onDemand.plus(o.onDemand)}
}

func (c comparison) saving() float64 { return 1 - c.spot.cost/c.onDemand.cost }

// A trial is a job with the seed of its runtimes, and how it goes on demand.
type trial struct {
	graph    *workflow.Graph
	options  simulator.Options
	onDemand tally
}

// newTrials gives each job several seeds. They are its runs against any one recording.
func newTrials(ctx context.Context, seeds int, effort float64) ([]trial, error) {
	graphs, err := workloads()
	if err != nil {
		return nil, err
	}
	var trials []trial
	for range seeds {
		for _, g := range graphs {
			t := trial{graph: g, options: simulator.Options{
				Seed: uint64(len(trials)), Effort: effort, Faults: simulator.Faults{Noise: 0.2},
			}}
			if t.onDemand, err = t.run(ctx, 0); err != nil {
				return nil, err
			}
			trials = append(trials, t)
		}
	}
	return trials, nil
}

func (t trial) run(ctx context.Context, spotPrice float64) (tally, error) {
	result, err := simulator.Run(ctx, cloud(spotPrice), []simulator.Job{{Graph: t.graph}}, t.options)
	if err != nil {
		return tally{}, fmt.Errorf("%s, seed %d: %w", t.graph.Job().Name, t.options.Seed, err)
	}
	sum := tally{runs: 1, cost: result.Trace.Cost}
	if result.Jobs[0].OnTime() {
		sum.onTime++
	}
	for _, r := range result.Trace.Runs {
		if r.Outcome == trace.Lost {
			sum.lost++
		}
	}
	return sum, nil
}

// replay starts the trials at even steps through a recording.
func replay(ctx context.Context, trials []trial, market simulated.SpotTrace) (sum comparison, err error) {
	for i, t := range trials {
		market.Offset = market.Length() * (float64(i) + 0.5) / float64(len(trials))
		t.options.Faults.Spot = &market
		spot, err := t.run(ctx, averageSpotPrice)
		if err != nil {
			return sum, err
		}
		sum = sum.plus(comparison{spot, t.onDemand})
	}
	return sum, nil
}
