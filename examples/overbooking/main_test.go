package main

import (
	"math"
	"testing"

	"github.com/spillway/spillway/autoscaler/overbook"
)

func run(t *testing.T, strategy overbook.Strategy, risk float64) result {
	r, err := simulate(strategy, risk, submissions(1))
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestSection33Table3(t *testing.T) {
	paper := run(t, overbook.Paper, 0)
	if math.Abs(paper.mean-0.867) > 0.015 || paper.highest > 1 {
		t.Errorf("the paper's algorithms: %+v", paper)
	}
	for strategy, want := range map[overbook.Strategy]float64{overbook.Min: 3.3, overbook.Avg: 3.5, overbook.Max: 6.3} {
		if times := float64(paper.accepted) / float64(run(t, strategy, 0).accepted); math.Abs(times-want) > 0.4 {
			t.Errorf("%.2f times the jobs of %s, where the paper has %v", times, strategy, want)
		}
	}
	if bold := run(t, overbook.Forecast, boldRisk); bold.mean < 0.93 || bold.highest > 1 || bold.hostOverload > paper.hostOverload {
		t.Errorf("the forecast does not halve the idle share safely: %+v", bold)
	}
}
