package simulator_test

import (
	"fmt"
	"math"
	"time"

	"pgregory.net/rapid"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/simulated"
	"github.com/spillway/spillway/simulator"
	"github.com/spillway/spillway/sla"
	"github.com/spillway/spillway/workflow"
)

const gib = 1 << 30

func size(cpus, gpus int32, memory int64) jobs.Resources {
	return jobs.Resources{CPUs: cpus, GPUs: gpus, Memory: memory * gib}
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// hybrid is two private VMs of four cores, and a paid pool that bills by the second.
func hybrid() *providers.Cloud {
	return &providers.Cloud{WAN: 50e6, Pools: []providers.Pool{
		{Name: "lab", Boot: 60, Bandwidth: 125e6, Types: []providers.Type{{Name: "node", Resources: size(4, 0, 16), MIPS: 1000, Max: 2}}},
		{
			Name: "rented", Paid: true, Boot: 60, Bandwidth: 125e6, MaxVMs: 10_000, KeepsFiles: true, EgressPerGB: 0.09,
			Billing: providers.Billing{Increment: 1, Minimum: 60},
			Types: []providers.Type{
				{Name: "small", Resources: size(2, 0, 8), MIPS: 1200, Price: 0.085},
				{Name: "large", Resources: size(16, 0, 64), MIPS: 1200, Price: 0.68},
				{Name: "quick", Resources: size(1, 0, 4), MIPS: 1800, Price: 0.08},
			},
		},
	}}
}

func link(job *jobs.Job) *workflow.Graph {
	g, err := workflow.Build(job)
	if err != nil {
		panic(err)
	}
	return g
}

func task(id string, runtime float64, needs ...string) jobs.Task {
	return jobs.Task{ID: id, Needs: needs, Runtime: seconds(runtime), HasRuntime: true, Resources: jobs.Resources{CPUs: 1}}
}

func bag(n int, runtime, deadline float64) *jobs.Job {
	job := &jobs.Job{Name: "bag", Terms: sla.Terms{Deadline: sla.Deadline{After: seconds(deadline)}}}
	for i := range n {
		job.Tasks = append(job.Tasks, task(fmt.Sprint("t", i), runtime))
	}
	return job
}

func oneOf[T comparable](t *rapid.T, label string, values ...T) T {
	return rapid.SampledFrom(values).Draw(t, label)
}

func drawCloud(t *rapid.T) *providers.Cloud {
	cloud := hybrid()
	lab, rented := &cloud.Pools[0], &cloud.Pools[1]
	lab.Boot, rented.Boot = oneOf(t, "lab boot", 0.0, 30, 90), oneOf(t, "rented boot", 0.0, 60)
	lab.Types = append(lab.Types, providers.Type{Name: "fat", Resources: size(2, 0, 32), MIPS: 2000, Max: 1})
	lab.MaxVMs, rented.MaxVMs = oneOf(t, "lab limit", 0, 1, 2), oneOf(t, "rented limit", 1, 3, 100)
	rented.Types = append(rented.Types, providers.Type{Name: "gpu", Resources: size(4, 2, 16), MIPS: 1000, Price: 1, Max: oneOf(t, "gpus", 0, 1)})
	rented.Billing = oneOf(t, "billing", providers.Billing{Increment: 1, Minimum: 60}, providers.Billing{Increment: 600, Minimum: 600})
	rented.SelfDestruct, rented.KeepsFiles = oneOf(t, "self-destruct", 0.0, 120), rapid.Bool().Draw(t, "store")
	rented.Types[0].SpotPrice = oneOf(t, "spot", 0, 0.03)
	return cloud
}

func drawJob(t *rapid.T) *jobs.Job {
	job := &jobs.Job{Name: "drawn", Limits: map[string]int{"few": 2}}
	job.Terms.Policy = oneOf(t, "policy", sla.Cost, sla.Performance, sla.Workflow)
	job.Terms.Deadline.After = seconds(oneOf(t, "deadline", 0.0, 200, 900, 2000, 6000))
	if budget := oneOf(t, "budget", math.Inf(1), 0, 0.02, 0.2, 2); !math.IsInf(budget, 1) {
		job.Terms.Budget = &budget
	}
	for i := range rapid.IntRange(1, 40).Draw(t, "tasks") {
		next := task(fmt.Sprint("t", i), oneOf(t, "runtime", 100.0, 0, 7, 250, 600))
		next.Resources = oneOf(t, "size", size(1, 0, 0), size(1, 0, 0), size(1, 0, 3), size(3, 0, 9), size(2, 0, 30), size(1, 1, 1))
		next.PrivateOnly = next.GPUs == 0 && rapid.IntRange(0, 9).Draw(t, "private") == 9
		next.Group, next.Retries = oneOf(t, "group", "", "", "", "few"), oneOf(t, "retries", 0, 3)
		next.Arrival, next.Priority = seconds(oneOf(t, "arrival", 0.0, 0, 0, 150)), oneOf(t, "priority", 0, 0, 0, 5)
		next.Outputs = []jobs.File{{Path: next.ID + ".out", Bytes: oneOf[int64](t, "bytes", 0, 1e6, 1e9)}}
		for range min(i, rapid.IntRange(0, 2).Draw(t, "parents")) {
			parent := &job.Tasks[rapid.IntRange(0, i-1).Draw(t, "parent")]
			next.Needs, next.Inputs = append(next.Needs, parent.ID), append(next.Inputs, parent.Outputs...)
		}
		job.Tasks = append(job.Tasks, next)
	}
	return job
}

func drawFaults(t *rapid.T) simulator.Faults {
	chance := func(label string) float64 { return oneOf(t, label, 0, 0.1, 0.4) }
	spot, err := simulated.ParseSpotTrace([]byte(`{"metadata": {"gap_seconds": 200}, "data": [4, 4, 0, 4, 1, 0, 0, 4]}`))
	if err != nil {
		t.Fatal(err)
	}
	return simulator.Faults{
		Faults: simulated.Faults{
			SlowBoot: chance("slow boot"), FailedBoot: chance("failed boot"), NoCapacity: chance("no capacity"),
			Loss: oneOf(t, "loss", 0.0, 3), Spot: spot,
		},
		TaskFailure: chance("task failure"), Straggler: chance("straggler"), Noise: chance("noise"),
	}
}
