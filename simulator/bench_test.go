package simulator_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/autoscaler/policy"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/simulator"
	"github.com/spillway/spillway/sla"
	"github.com/spillway/spillway/workflow"
)

// layered is a DAG of so many layers, each task reading the files of three in the layer before.
// One layer makes a bag. Its deadline is four times its longest path, or what 2,000 cores need.
func layered(tasks, layers int) *workflow.Graph {
	rng, width := rand.New(rand.NewPCG(1, 2)), tasks/layers
	job := &jobs.Job{Name: "layered", Tasks: make([]jobs.Task, tasks)}
	for i := range job.Tasks {
		t := task(fmt.Sprint("t", i), 20+rng.ExpFloat64()*100)
		if i < tasks-width {
			t.Outputs = []jobs.File{{Path: t.ID, Bytes: rng.Int64N(20e6)}}
		}
		for k := 0; k < 3 && i >= width; k++ {
			parent := &job.Tasks[(i/width-1)*width+rng.IntN(width)]
			t.Needs, t.Inputs = append(t.Needs, parent.ID), append(t.Inputs, parent.Outputs...)
		}
		job.Tasks[i] = t
	}
	g := link(job)
	job.Terms.Deadline.After = seconds(max(4*g.Span(g.Runtimes(), 50e6), g.Work()/2000))
	return g
}

var shapes = []struct {
	name          string
	tasks, layers int
}{{"dag-1k", 1000, 10}, {"dag-10k", 10_000, 20}, {"dag-100k", 100_000, 50}, {"bag-1M", 1_000_000, 1}}

// BenchmarkPlan times a job's first plan, from its submission.
func BenchmarkPlan(b *testing.B) {
	for _, shape := range shapes {
		b.Run(shape.name, func(b *testing.B) {
			g := layered(shape.tasks, shape.layers)
			for _, rule := range []string{"cost", "cost-trusted", "performance", "workflow"} {
				b.Run(rule, func(b *testing.B) {
					submit := autoscaler.Submit{Graph: g, Goal: g.Job().Terms.Goal(simulator.Options{}.Start, 0)}
					if submit.TrustEstimates = rule == "cost-trusted"; !submit.TrustEstimates {
						submit.Goal.Policy = sla.Policy(rule)
					}
					var schedule plan.Schedule
					for b.Loop() {
						schedule = firstPlan(b, submit)
					}
					b.ReportMetric(schedule.Cost, "cost")
				})
			}
		})
	}
}

func firstPlan(b *testing.B, submit autoscaler.Submit) plan.Schedule {
	b.Helper()
	for _, action := range autoscaler.New(hybrid()).Step(0, submit) {
		if ask, ok := action.(autoscaler.MakePlan); ok {
			schedule := policy.Plan(ask.Snapshot).Jobs[0]
			if schedule.Refusal != nil {
				b.Fatal(schedule.Refusal)
			}
			return schedule
		}
	}
	b.Fatal("no plan was asked for")
	return plan.Schedule{}
}

// BenchmarkSimulate times whole runs, with margins and the monitor.
func BenchmarkSimulate(b *testing.B) {
	for _, shape := range shapes {
		b.Run(shape.name, func(b *testing.B) {
			job := simulator.Job{Graph: layered(shape.tasks, shape.layers)}
			for b.Loop() {
				o := run(b, hybrid(), []simulator.Job{job}, simulator.Options{NoTrace: true}).Jobs[0]
				b.ReportMetric(o.Spent, "cost")
				b.ReportMetric(float64(o.Replans), "replans")
			}
		})
	}
}

// BenchmarkFixedFleet runs a million tasks on 100 single-core VMs of four speeds.
func BenchmarkFixedFleet(b *testing.B) {
	cloud := hybrid()
	cloud.Pools = cloud.Pools[:1]
	cloud.Pools[0].Types = nil
	for speed := range 4 {
		t := providers.Type{Name: fmt.Sprint("x", speed+1), Resources: size(1, 0, 1), MIPS: 1000 * float64(speed+1), Max: 25}
		cloud.Pools[0].Types = append(cloud.Pools[0].Types, t)
	}
	job := bag(1_000_000, 0, 0)
	for i := range job.Tasks {
		job.Tasks[i].Runtime = seconds(float64(60 + i*7919%541))
	}
	g := link(job)
	for b.Loop() {
		run(b, cloud, []simulator.Job{{Graph: g}}, simulator.Options{NoTrace: true, TrustEstimates: true})
	}
}
