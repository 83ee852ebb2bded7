package simulator_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/autoscaler/policy"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/simulator"
	"github.com/spillway/spillway/sla"
	"github.com/spillway/spillway/testbed/bench"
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

// chain has n tasks in a row, and time for them only on the faster VMs.
func chain(n int) *workflow.Graph {
	job := bag(n, 100, 90*float64(n)+600)
	for i := 1; i < n; i++ {
		job.Tasks[i].Needs = []string{job.Tasks[i-1].ID}
	}
	return link(job)
}

// barrier has n tasks that each need all of n others.
func barrier(n int) *workflow.Graph {
	job := bag(0, 0, 1800)
	job.Tasks = []jobs.Task{task("map", 100), task("reduce", 100, "map")}
	for i := range job.Tasks {
		job.Tasks[i].Each = &jobs.Sweep{Axes: []jobs.Axis{{Names: []string{"i"}}}}
		for cell := range n {
			job.Tasks[i].Each.Axes[0].Cells = append(job.Tasks[i].Each.Axes[0].Cells, fmt.Sprint(cell))
		}
	}
	return link(job)
}

// batchLog is like a cluster's log in SWF: n tasks of many widths and lengths arrive over time, far
// too fast for the private VMs, and the deadline is soon after the last could end.
func batchLog(n int) *workflow.Graph {
	rng, job, at := rand.New(rand.NewPCG(1, 2)), bag(n, 0, 0), 0.0
	for i := range job.Tasks {
		at += 300 * rng.ExpFloat64()
		t := &job.Tasks[i]
		t.Arrival, t.Runtime, t.CPUs = seconds(at), seconds(min(600*math.Exp(1.5*rng.NormFloat64()), 36_000)), 1<<rng.IntN(5)
	}
	job.Terms.Deadline.After = seconds(at + 2*36_000)
	return link(job)
}

var shapes = []struct {
	name    string
	largest int
	of      func(n int) *workflow.Graph
}{
	{"bag", 1_000_000, func(n int) *workflow.Graph { return layered(n, 1) }},
	{"dag", 100_000, func(n int) *workflow.Graph { return layered(n, 20) }},
	{"chain", 100_000, chain}, {"barrier", 3000, barrier}, {"log", 100_000, batchLog},
}

// eachPolicy submits a bag and a DAG of n tasks under each.
func eachPolicy(b *testing.B, most int, measure func(*testing.B, autoscaler.Submit)) {
	for _, shape := range shapes[:2] {
		graphs := map[int]*workflow.Graph{}
		for _, rule := range []sla.Policy{sla.Cost, sla.Performance, sla.Workflow} {
			bench.Case(b, shape.name+"/"+string(rule), min(shape.largest, most), func(b *testing.B, n int) {
				if graphs[n] == nil {
					graphs[n] = shape.of(n)
				}
				submit := autoscaler.Submit{Graph: graphs[n], Goal: graphs[n].Job().Terms.Goal(simulator.Options{}.Start, 0)}
				submit.Goal.Policy = rule
				measure(b, submit)
			})
		}
	}
}

// BenchmarkPlan times a job's first plan, from its submission until the plan has been applied.
func BenchmarkPlan(b *testing.B) {
	eachPolicy(b, 1_000_000, func(b *testing.B, submit autoscaler.Submit) {
		bench.Loop(b, func() { planAfter(b, autoscaler.New(hybrid()), submit) })
	})
}

// BenchmarkReplan times a later plan, which starts from the last.
func BenchmarkReplan(b *testing.B) {
	eachPolicy(b, 100_000, func(b *testing.B, submit autoscaler.Submit) {
		scaler := autoscaler.New(hybrid())
		planAfter(b, scaler, submit)
		bench.Loop(b, func() { planAfter(b, scaler, autoscaler.Recalibrate{Cloud: hybrid()}) })
	})
}

func planAfter(b *testing.B, scaler *autoscaler.Scaler, e autoscaler.Event) {
	for _, action := range scaler.Step(0, e) {
		if ask, ok := action.(autoscaler.MakePlan); ok {
			made := policy.Plan(ask.Snapshot)
			if refusal := made.Jobs[0].Refusal; refusal != nil {
				b.Fatal(refusal)
			}
			scaler.Step(0, autoscaler.Planned{Plan: made})
			return
		}
	}
	b.Fatal("no plan was asked for")
}

// BenchmarkSimulate times whole runs, with margins and the monitor.
func BenchmarkSimulate(b *testing.B) {
	for _, shape := range shapes {
		bench.Case(b, shape.name, min(shape.largest, 100_000), func(b *testing.B, n int) {
			simulate(b, hybrid(), []simulator.Job{{Graph: shape.of(n)}})
		})
	}
}

// BenchmarkSmallJobs has n jobs of four tasks arrive from ten users. In all but the first case
// they come ten times faster than the private VMs can do them. With two VMs the users take turns.
func BenchmarkSmallJobs(b *testing.B) {
	for _, c := range []struct {
		name               string
		largest, vms       int
		interval, deadline float64
	}{{"steady", 10_000, 20, 20, 0}, {"bursting", 3000, 2, 10, 900}, {"backlog", 10_000, 20, 0.5, 0}, {"turns", 1000, 2, 10, 0}} {
		bench.Case(b, c.name, c.largest, func(b *testing.B, n int) {
			cloud, g, all := hybrid(), link(bag(4, 100, c.deadline)), make([]simulator.Job, n)
			cloud.Pools[0].Types[0].Max = c.vms
			for i := range all {
				all[i] = simulator.Job{Graph: g, Owner: fmt.Sprint("user", i%10), Arrival: c.interval * float64(i)}
			}
			simulate(b, cloud, all)
		})
	}
}

func simulate(b *testing.B, cloud *providers.Cloud, all []simulator.Job) {
	var result *simulator.Result
	var plans, late float64
	bench.Loop(b, func() {
		plans = 0
		result = run(b, cloud, all, simulator.Options{NoTrace: true, Observe: func(_ float64, a autoscaler.Action) {
			if _, asks := a.(autoscaler.MakePlan); asks {
				plans++
			}
		}})
	})
	for _, o := range result.Jobs {
		if !o.OnTime() {
			late++
		}
	}
	b.ReportMetric(plans, "plans")
	b.ReportMetric(late, "late")
	b.ReportMetric(result.Trace.Cost, "cost")
	b.ReportMetric(result.Trace.Makespan/3600, "hours")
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
