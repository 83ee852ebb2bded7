package main

import (
	"fmt"
	"time"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/sla"
	"github.com/spillway/spillway/workflow"
)

// Hourly prices of a c6i.2xlarge in us-east-1, July 2026. The spot price is an average.
const onDemandPrice, averageSpotPrice = 0.34, 0.16162

// cloud is eight private cores and EC2. A spot price of zero forbids spot VMs.
func cloud(spotPrice float64) *providers.Cloud {
	return &providers.Cloud{WAN: 50e6, Pools: []providers.Pool{
		{Name: "lab", Boot: 60, Bandwidth: 125e6, Types: []providers.Type{
			{Name: "node", Resources: jobs.Resources{CPUs: 4}, MIPS: 1000, Max: 2},
		}},
		{
			Name: "aws", Paid: true, Boot: 60, Bandwidth: 125e6, MaxVMs: 50, KeepsFiles: true,
			Billing: providers.Billing{Increment: 1, Minimum: 60},
			Types: []providers.Type{
				{Name: "c6i.2xlarge", Resources: jobs.Resources{CPUs: 8}, MIPS: 1200, Price: onDemandPrice, SpotPrice: spotPrice},
			},
		},
	}}
}

// A builder writes a job.
type builder struct{ jobs.Job }

func within(name string, deadline time.Duration) *builder {
	return &builder{jobs.Job{Name: name, Terms: sla.Terms{Deadline: sla.Deadline{After: deadline}}}}
}

// add makes n tasks of one kind, and returns their ids.
func (b *builder) add(n int, kind string, runtime time.Duration, needs ...string) (ids []string) {
	for range n {
		id := fmt.Sprint(kind, "-", len(b.Tasks))
		ids = append(ids, id)
		b.Tasks = append(b.Tasks, jobs.Task{
			ID: id, Kind: kind, Needs: needs, Runtime: runtime, HasRuntime: true, Resources: jobs.Resources{CPUs: 1},
		})
	}
	return ids
}

// workloads are a bag and two workflows, each about four times what the private pool can do in time.
func workloads() ([]*workflow.Graph, error) {
	bag := within("bag", 4*time.Hour)
	bag.add(240, "fit", 30*time.Minute)

	pipelines := within("pipelines", 5*time.Hour)
	var called []string
	for range 100 {
		trimmed := pipelines.add(1, "trim", 10*time.Minute)
		aligned := pipelines.add(1, "align", time.Hour, trimmed...)
		called = append(called, pipelines.add(1, "call", 20*time.Minute, aligned...)...)
	}
	pipelines.add(1, "merge", 10*time.Minute, called...)

	ensemble := within("ensemble", 6*time.Hour)
	var analysed []string
	for range 3 {
		analysed = ensemble.add(1, "analyse", 5*time.Minute, ensemble.add(80, "member", 45*time.Minute, analysed...)...)
	}

	var graphs []*workflow.Graph
	for _, b := range []*builder{bag, pipelines, ensemble} {
		g, err := workflow.Build(&b.Job)
		if err != nil {
			return nil, err
		}
		graphs = append(graphs, g)
	}
	return graphs, nil
}
