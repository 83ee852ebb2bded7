package autoscaler_test

import (
	"fmt"
	"time"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/autoscaler/policy"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/workflow"
)

// The smallest shell answers each action at once with the event that it leads to.
func Example() {
	core := jobs.Resources{CPUs: 1}
	scaler := autoscaler.New(&providers.Cloud{WAN: 50e6, Pools: []providers.Pool{
		{Name: "lab", Bandwidth: 125e6, Types: []providers.Type{{Name: "small", Resources: core, MIPS: 1000, Max: 1}}},
	}})
	job := &jobs.Job{Tasks: []jobs.Task{{ID: "hello", Resources: core}}}
	g, _ := workflow.Build(job)

	events := []autoscaler.Event{autoscaler.Submit{Graph: g, Goal: job.Terms.Goal(time.Time{}, 0)}}
	for ; len(events) > 0; events = events[1:] {
		for _, action := range scaler.Step(0, events[0]) {
			switch a := action.(type) {
			case autoscaler.MakePlan:
				events = append(events, autoscaler.Planned{Plan: policy.Plan(a.Snapshot)})
			case autoscaler.StartVM:
				fmt.Println("start a VM:", a.Why)
				events = append(events, autoscaler.VMJoined{VM: a.VM})
			case autoscaler.RunTask:
				fmt.Println("run", g.ID(a.Task))
				events = append(events, autoscaler.TaskEnded{Attempt: a.Attempt})
			case autoscaler.JobEnded:
				events = append(events, autoscaler.Shutdown{})
			case autoscaler.StopVM:
				fmt.Println("stop it:", a.Why)
			}
		}
	}
	// Output:
	// start a VM: private capacity is free
	// run hello
	// stop it: the work has ended
}
