package simulator_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers/simulated"
	"github.com/spillway/spillway/simulator"
	"github.com/spillway/spillway/sla"
)

func Example() {
	job := simulator.Job{Graph: link(bag(100, 600, 3600))}
	result, err := simulator.Run(context.Background(), hybrid(), []simulator.Job{job}, simulator.Options{TrustEstimates: true})
	if err != nil {
		panic(err)
	}
	fmt.Printf("on time: %v, for %.2f\n", result.Jobs[0].OnTime(), result.Trace.Cost)
	// Output: on time: true, for 0.36
}

var policies = []sla.Policy{sla.Cost, sla.Performance, sla.Workflow}

func one(t *testing.T, job simulator.Job, options simulator.Options) simulator.Outcome {
	t.Helper()
	return run(t, hybrid(), []simulator.Job{job}, options).Jobs[0]
}

func TestTheMonitorScalesOutWhenTasksTakeTwiceTheirEstimate(t *testing.T) {
	for _, rule := range policies {
		spec := bag(200, 100, 3600)
		spec.Terms.Policy = rule
		job := simulator.Job{Graph: link(spec), Actual: slices.Repeat([]float64{200}, 200)}
		unwatched, watched := one(t, job, simulator.Options{NoMonitor: true}), one(t, job, simulator.Options{})
		if unwatched.OnTime() || !watched.OnTime() || watched.Spent == 0 {
			t.Errorf("%s ends at %v without the monitor, and at %v for %v with it", rule, unwatched.Finish, watched.Finish, watched.Spent)
		}
	}
}

func TestTheMonitorScalesInWhenTasksTakeHalf(t *testing.T) {
	job := simulator.Job{Graph: link(bag(600, 100, 3600)), Actual: slices.Repeat([]float64{50}, 600)}
	unwatched, watched := one(t, job, simulator.Options{NoMonitor: true}), one(t, job, simulator.Options{})
	if !watched.OnTime() || watched.Spent > unwatched.Spent/3 {
		t.Errorf("it costs %v without the monitor, and %v with it, ending at %v", unwatched.Spent, watched.Spent, watched.Finish)
	}
}

func TestAJobWithNoEstimatesRentsOnEvidence(t *testing.T) {
	spec := bag(400, 0, 3600)
	for i := range spec.Tasks {
		spec.Tasks[i].HasRuntime = false
	}
	firstRental := func(job simulator.Job) (at float64, o simulator.Outcome) {
		at = -1
		o = one(t, job, simulator.Options{Observe: func(now float64, a autoscaler.Action) {
			if start, ok := a.(autoscaler.StartVM); ok && start.Offer.Pool.Paid && at < 0 {
				at = now
			}
		}})
		return at, o
	}
	if _, short := firstRental(simulator.Job{Graph: link(spec), Actual: slices.Repeat([]float64{20}, 400)}); short.Spent > 0 || !short.OnTime() {
		t.Errorf("short tasks cost %v and end at %v", short.Spent, short.Finish)
	}
	job := simulator.Job{Graph: link(spec), Actual: slices.Repeat([]float64{300}, 400)}
	at, first := firstRental(job)
	if at < 60 || !first.OnTime() {
		t.Errorf("long tasks rent at %v and end at %v", at, first.Finish)
	}
	job.Lessons = first.Lessons
	if quoted := simulator.Expected(job.Graph, job.Lessons)[0]; quoted < 280 || quoted > 360 {
		t.Errorf("the next run expects %v seconds of a task that took 300", quoted)
	}
}

func TestEveryPolicyPacksByCoresMemoryAndGPUs(t *testing.T) {
	cloud := hybrid()
	cloud.Pools[0].Types[0].Resources, cloud.Pools[0].Types[0].Max = size(8, 2, 16), 1
	for _, rule := range policies {
		for need, atOnce := range map[jobs.Resources]float64{size(1, 0, 0): 8, size(3, 0, 0): 2, size(1, 0, 4): 4, size(1, 1, 0): 2} {
			spec := bag(16, 100, 100_000)
			spec.Terms.Policy = rule
			for i := range spec.Tasks {
				spec.Tasks[i].Resources = need
			}
			o := run(t, cloud, []simulator.Job{{Graph: link(spec)}}, simulator.Options{TrustEstimates: true}).Jobs[0]
			if want := 60 + 16/atOnce*100; o.Finish != want || o.Spent > 0 {
				t.Errorf("%s, tasks of %+v: ends at %v for %v, want %v for nothing", rule, need, o.Finish, o.Spent, want)
			}
		}
	}
}

func TestOwnersTakeTurnsOnOneVM(t *testing.T) {
	cloud := hybrid()
	cloud.Pools[0].Types[0].Max = 1
	list := []simulator.Job{{Graph: link(bag(4000, 60, 0)), Owner: "long"}, {Graph: link(bag(40, 60, 0)), Owner: "short", Arrival: 500}}
	r := run(t, cloud, list, simulator.Options{TrustEstimates: true})
	if long, short := r.Jobs[0].Finish, r.Jobs[1].Finish; short > 4000 || long > 63_000 {
		t.Errorf("the long job ends at %v and the short one at %v", long, short)
	}
}

func TestPlansKnowHowFastVMsCanStart(t *testing.T) {
	for _, rule := range policies {
		cloud, spec := hybrid(), bag(200, 600, 1000)
		cloud.Pools[1].StartBurst, cloud.Pools[1].StartRate, spec.Terms.Policy = 2, 0.5, rule
		r := run(t, cloud, []simulator.Job{{Graph: link(spec)}}, simulator.Options{TrustEstimates: true})
		rented := 0
		for _, vm := range r.Trace.VMs {
			if vm.Cost == 0 {
				continue
			}
			if rented++; vm.Requested < float64(rented-2)/0.5-moment {
				t.Fatalf("%s requests VM %d at %v", rule, rented, vm.Requested)
			}
		}
		if !r.Jobs[0].OnTime() || rented < 3 {
			t.Errorf("%s rents %d VMs and ends at %v", rule, rented, r.Jobs[0].Finish)
		}
	}
}

func TestTheBudgetThatARefusalNamesIsEnough(t *testing.T) {
	for _, deadline := range []float64{400, 600} {
		spec := bag(48, 0, deadline)
		for i := range spec.Tasks {
			spec.Tasks[i].Runtime = seconds([]float64{100, 250, 600}[i%3])
		}
		spec.Terms.Budget = new(0.0)
		options := simulator.Options{Effort: quick}
		*spec.Terms.Budget = one(t, simulator.Job{Graph: link(spec)}, options).Unmet.Cost
		if o := one(t, simulator.Job{Graph: link(spec)}, options); o.Unmet != nil || !o.OnTime() {
			t.Errorf("with %v for a deadline of %v, it is %s at %v (%v)", o.Goal.Budget, deadline, o.State, o.Finish, o.Unmet)
		}
	}
}

func TestAJobWithNoDeadlineDoesNotWaitForSpotVMsForEver(t *testing.T) {
	cloud := hybrid()
	cloud.Pools = cloud.Pools[1:]
	cloud.Pools[0].Types[0].SpotPrice = 0.03
	dry, err := simulated.ParseSpotTrace([]byte(`{"metadata": {"gap_seconds": 86400}, "data": [0, 4]}`))
	if err != nil {
		t.Fatal(err)
	}
	options := simulator.Options{Effort: quick, Faults: simulator.Faults{Faults: simulated.Faults{Spot: dry}}}
	if o := run(t, cloud, []simulator.Job{{Graph: link(bag(8, 300, 0))}}, options).Jobs[0]; !o.OnTime() || o.Finish > 3*3600 {
		t.Errorf("it is %s at %v", o.State, o.Finish)
	}
}

func TestAQuickJobPassesItsOwnersLongOne(t *testing.T) {
	list := []simulator.Job{{Graph: link(bag(4000, 60, 0))}, {Graph: link(bag(1, 60, 0)), Arrival: 500}}
	if quick := run(t, hybrid(), list, simulator.Options{TrustEstimates: true}).Jobs[1]; quick.Finish > 620 {
		t.Errorf("it ends at %v", quick.Finish)
	}
}

func TestManyJobsAreNotPromisedMoreVMsThanThePoolAllows(t *testing.T) {
	cloud := hybrid()
	cloud.Pools[1].MaxVMs = 2
	list := slices.Repeat([]simulator.Job{{Graph: link(bag(10, 300, 3600))}}, 24)
	for i, o := range run(t, cloud, list, simulator.Options{TrustEstimates: true}).Jobs {
		if o.Unmet == nil && !o.OnTime() {
			t.Errorf("job %d was accepted, and ended at %v", i, o.Finish)
		}
	}
}
