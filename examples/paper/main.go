// Command paper repeats the experiments of the hybrid autoscaling paper in the simulator.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"strings"
	"time"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/simulator"
	"github.com/spillway/spillway/sla"
	"github.com/spillway/spillway/workflow"
)

const (
	tasks, delayed    = 1000, 30
	shortest, longest = 600, 6000 // seconds at 1000 MIPS
)

var deadlines = []int{15_000, 30_000, 45_000, 100_000, 200_000, 400_000}

func hybridCloud() *providers.Cloud {
	core := jobs.Resources{CPUs: 1}
	return &providers.Cloud{WAN: 50e6, Pools: []providers.Pool{
		{Name: "private", Boot: 90, Bandwidth: 125e6, Types: []providers.Type{
			{Name: "slow", Resources: core, MIPS: 1000, Max: 2},
			{Name: "fast", Resources: core, MIPS: 2000, Max: 2},
		}},
		{Name: "public", Paid: true, Boot: 90, Bandwidth: 125e6, MaxVMs: 1000, Billing: providers.Billing{Increment: 3600}, Types: []providers.Type{
			{Name: "small", Resources: core, MIPS: 600, Price: 0.04},
			{Name: "large", Resources: core, MIPS: 2400, Price: 0.20},
		}},
	}}
}

// delayedBag draws the tasks, and makes the first few take 1.5 to 3 times their estimate.
// Estimates are drawn independently, so those are as good as any.
func delayedBag() (simulator.Job, error) {
	rng := rand.New(rand.NewPCG(1, 1))
	bag := &jobs.Job{Name: "variable-index"}
	for i := range tasks {
		bag.Tasks = append(bag.Tasks, jobs.Task{
			ID: fmt.Sprint("index-", i), Kind: "index", Resources: jobs.Resources{CPUs: 1},
			Runtime: time.Duration(shortest+rng.IntN(longest-shortest+1)) * time.Second, HasRuntime: true,
		})
	}
	graph, err := workflow.Build(bag)
	if err != nil {
		return simulator.Job{}, err
	}
	actual := simulator.Expected(graph, nil)
	for i := range delayed {
		actual[i] *= 1.5 + 1.5*rng.Float64()
	}
	return simulator.Job{Graph: graph, Actual: actual}, nil
}

// A result is how one run went.
type result struct {
	late, peak int
	cost       float64
}

func (r result) String() string { return fmt.Sprintf("%d | %d | %.2f", r.late, r.peak, r.cost) }

// A row compares the ways of meeting one deadline.
type row struct {
	deadline                       int
	initial, monitored, withMargin result
}

func experiment(ctx context.Context, deadline int) (row, error) {
	r := row{deadline: deadline}
	job, err := delayedBag()
	if err != nil {
		return r, err
	}
	job.Terms = &sla.Terms{Policy: sla.Performance, Deadline: sla.Deadline{After: time.Duration(deadline) * time.Second}}
	for cell, options := range map[*result]simulator.Options{
		&r.initial:    {TrustEstimates: true, NoMonitor: true},
		&r.monitored:  {TrustEstimates: true},
		&r.withMargin: {},
	} {
		run, err := simulator.Run(ctx, hybridCloud(), []simulator.Job{job}, options)
		if err != nil {
			return r, err
		}
		*cell = result{run.Jobs[0].LateTasks, peak(run), run.Trace.Cost}
	}
	return r, nil
}

// peak is the most VMs that existed at once.
func peak(run *simulator.Result) (most int) {
	for _, newest := range run.Trace.VMs {
		alive := 0
		for _, vm := range run.Trace.VMs {
			if vm.Requested <= newest.Requested && newest.Requested < vm.Released {
				alive++
			}
		}
		most = max(most, alive)
	}
	return most
}

func printTable(ctx context.Context, w io.Writer) error {
	fmt.Fprintln(w, "| Deadline (s) | Initial: late | VMs | cost | Monitor: late | VMs | cost | With margin: late | VMs | cost |")
	fmt.Fprintln(w, strings.Repeat("| ---: ", 10)+"|")
	for _, deadline := range deadlines {
		r, err := experiment(ctx, deadline)
		if err != nil {
			return err
		}
		fmt.Fprintf(w, "| %d | %s | %s | %s |\n", r.deadline, r.initial, r.monitored, r.withMargin)
	}
	return nil
}

func main() {
	if err := printTable(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}
