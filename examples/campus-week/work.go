package main

import (
	"fmt"
	"math"
	"time"

	"github.com/spillway/spillway/autoscaler/lease"
	"github.com/spillway/spillway/autoscaler/steward"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/simulator"
	"github.com/spillway/spillway/sla"
	"github.com/spillway/spillway/workflow"
)

func duration(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }

// drawJobs gives each working day three jobs, each of which needs 60 to 140 cores until its deadline.
func (w *week) drawJobs() (work []simulator.Job, err error) {
	for morning := monday; morning < monday+5*day; morning += day {
		for _, at := range []float64{9 * hour, 14 * hour, 18 * hour} {
			span := (4 + 8*w.rng.Float64()) * hour
			job, err := w.drawJob(span, span*(60+80*w.rng.Float64()))
			if err != nil {
				return nil, err
			}
			job.Arrival = morning + at + hour*w.rng.Float64()
			work = append(work, job)
		}
	}
	return work, nil
}

// drawJob is a sweep of four-core tasks and one that gathers them. Real runtimes stray a fifth or so from the estimates.
func (w *week) drawJob(deadline, coreSeconds float64) (simulator.Job, error) {
	job := &jobs.Job{Name: "sweep", Terms: sla.Terms{Deadline: sla.Deadline{After: duration(deadline)}}}
	gather := jobs.Task{ID: "gather", Resources: cores(1), Runtime: duration(5 * minute), HasRuntime: true}
	for coreSeconds > 0 {
		runtime := (15 + 30*w.rng.Float64()) * minute
		task := jobs.Task{ID: fmt.Sprint("part-", len(job.Tasks)), Kind: "part", Resources: cores(4), Runtime: duration(runtime), HasRuntime: true}
		job.Tasks, gather.Needs, coreSeconds = append(job.Tasks, task), append(gather.Needs, task.ID), coreSeconds-4*runtime
	}
	job.Tasks = append(job.Tasks, gather)
	graph, err := workflow.Build(job)
	if err != nil {
		return simulator.Job{}, err
	}
	actual := simulator.Expected(graph, nil)
	for i := range actual {
		actual[i] *= math.Exp(0.2 * w.rng.NormFloat64())
	}
	return simulator.Job{Graph: graph, Actual: actual}, nil
}

// askForLeases gives each working day a class that was booked three days before, and an experiment
// that is asked for at eleven and due by the evening.
func (w *week) askForLeases() {
	ask := func(at float64, t steward.Terms, nodeCores int32) {
		t.Machine = steward.Machine{Flavor: flavor(nodeCores).Name, Image: "course", Key: "key", Size: cores(nodeCores)}
		t.Budget, t.PublicImage = new(20.0), "course"
		w.At(at, func() { w.leased = append(w.leased, w.Ask(steward.AskLease{Terms: t}).ID) })
	}
	for morning := monday; morning < monday+5*day; morning += day {
		ask(morning-3*day, steward.Terms{Nodes: 12, Kind: lease.Exact, When: morning + 10*hour, Duration: 3 * hour}, 2)
		ask(morning+11*hour, steward.Terms{Nodes: 4, Kind: lease.ByDeadline, When: morning + 20*hour, Duration: 6 * hour, Preemptible: true}, 4)
	}
}

// kept reports whether a lease was accepted, and had all its time when it was promised, to the minute.
func kept(l steward.LeaseStatus) bool {
	ran := 0.0
	for _, span := range l.Ran {
		ran += span.To - span.From
	}
	switch {
	case ran == 0 || ran < l.Duration-minute:
		return false
	case l.Kind == lease.Exact:
		return l.Ran[0].From <= l.When+minute
	default:
		return l.Ran[len(l.Ran)-1].To <= l.When+minute
	}
}
