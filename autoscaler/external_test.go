package autoscaler_test

import (
	"math"
	"testing"
	"time"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/autoscaler/policy"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/sla"
	"github.com/spillway/spillway/workflow"
)

// An inn has VMs that join at once and cost 1 a second, for tasks that should take 10 s and may take 100.
type inn struct {
	scaler  *autoscaler.Scaler
	now     float64
	started []autoscaler.Attempt
	charged map[plan.JobID]float64
}

func newInn() *inn {
	one := providers.Type{Name: "one", Resources: jobs.Resources{CPUs: 1}, MIPS: 1000, Price: 3600}
	pool := providers.Pool{Name: "paid", Paid: true, MaxVMs: 9, Bandwidth: 1, Billing: providers.Billing{Increment: 1}, Types: []providers.Type{one}}
	return &inn{scaler: autoscaler.New(&providers.Cloud{Pools: []providers.Pool{pool}, WAN: 1}), charged: map[plan.JobID]float64{}}
}

func (i *inn) step(at float64, e autoscaler.Event) {
	for i.scaler.NextWake() < at {
		i.step(i.scaler.NextWake(), autoscaler.Tick{})
	}
	i.now = at
	for events := []autoscaler.Event{e}; len(events) > 0; events = events[1:] {
		for _, action := range i.scaler.Step(at, events[0]) {
			switch a := action.(type) {
			case autoscaler.MakePlan:
				events = append(events, autoscaler.Planned{Plan: policy.Plan(a.Snapshot)})
			case autoscaler.StartVM:
				events = append(events, autoscaler.VMJoined{VM: a.VM})
			case autoscaler.StopVM:
				events = append(events, autoscaler.VMStopped{VM: a.VM})
			case autoscaler.RunTask:
				i.started = append(i.started, a.Attempt)
			case autoscaler.Charged:
				i.charged[a.Job] = a.Total
			}
		}
	}
}

func (i *inn) submit(id plan.JobID, budget float64, arrival time.Duration) {
	g := must(workflow.Build(&jobs.Job{Tasks: []jobs.Task{{
		ID: "guest", Run: "7", External: true, Resources: jobs.Resources{CPUs: 1},
		Runtime: 10 * time.Second, HasRuntime: true, Timeout: 100 * time.Second, Arrival: arrival,
	}}}))
	goal := sla.Goal{Policy: sla.Performance, Deadline: math.Inf(1), Budget: budget}
	i.step(i.now, autoscaler.Submit{Job: id, Graph: g, Goal: goal, Purse: "shared", BestEffort: true})
}

func (i *inn) expect(t *testing.T, started int, charged float64) {
	t.Helper()
	total := 0.0
	for _, amount := range i.charged {
		total += amount
	}
	if len(i.started) != started || math.Abs(total-charged) > 1e-6 {
		t.Errorf("at %g s, %d tasks have started and %g is charged; want %d and %g", i.now, len(i.started), total, started, charged)
	}
}

func TestAnExternalTaskIsFundedForItsWholeTimeout(t *testing.T) {
	i := newInn()
	i.submit(1, 150, 0)
	i.expect(t, 1, 100)
	i.submit(2, 150, 0) // what the first has left of the purse would cover its runtime, but not its timeout
	i.step(5, autoscaler.Cancel{Job: 2})
	i.step(30, autoscaler.Tick{})
	i.expect(t, 1, 100)
	i.step(30, autoscaler.TaskEnded{Attempt: i.started[0]})
	i.step(40, autoscaler.Forget{Job: 1})
	i.expect(t, 1, 30)
	i.submit(3, 150, 0)
	i.expect(t, 2, 130)
	i.step(70, autoscaler.TaskEnded{Attempt: i.started[1]})
	i.step(80, autoscaler.Tick{})
	i.submit(4, 150, 0) // the forgotten job still counts
	i.expect(t, 2, 60)
}

func TestAShutdownRefundsNothingThatAnExternalTaskMayUse(t *testing.T) {
	i := newInn()
	i.submit(1, 150, 0)
	i.step(5, autoscaler.Shutdown{})
	i.expect(t, 1, 100)
}

func TestNothingIsRentedForAWithdrawnTask(t *testing.T) {
	i := newInn()
	i.submit(1, 150, time.Minute)
	i.step(5, autoscaler.Withdraw{Job: 1, Tasks: []workflow.Node{0}})
	i.step(500, autoscaler.Tick{})
	i.expect(t, 0, 0)
	if state := i.scaler.Job(1).State; state != autoscaler.JobDone {
		t.Errorf("the job is %s", state)
	}
}

func TestALostAttemptUsesUpNoRetry(t *testing.T) {
	i := newInn()
	i.submit(1, 500, 0)
	i.step(5, autoscaler.TaskEnded{Attempt: i.started[0], Failed: true, Lost: true})
	if len(i.started) != 2 || i.started[1].Number != 2 {
		t.Errorf("the attempts are %v", i.started)
	}
}
