package policy_test

import (
	"fmt"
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

var none, core = math.Inf(1), jobs.Resources{CPUs: 1}

// paperCloud has the VMs of the paper's section IV, at our prices.
func paperCloud() *providers.Cloud {
	return &providers.Cloud{WAN: 50e6, Pools: []providers.Pool{
		{Name: "private", Bandwidth: 125e6, Types: []providers.Type{
			{Name: "slow", Resources: core, MIPS: 1000, Max: 2}, {Name: "fast", Resources: core, MIPS: 2000, Max: 2},
		}},
		{Name: "public", Paid: true, Bandwidth: 125e6, MaxVMs: 100, KeepsFiles: true, EgressPerGB: 0.09,
			Billing: providers.Billing{Increment: 3600}, Types: []providers.Type{
				{Name: "small", Resources: core, MIPS: 600, Price: 0.04}, {Name: "large", Resources: core, MIPS: 2400, Price: 0.2},
			}},
	}}
}

func task(id string, seconds int, needs ...string) jobs.Task {
	return jobs.Task{ID: id, Needs: needs, Resources: core, Runtime: time.Duration(seconds) * time.Second, HasRuntime: true}
}

func bag(n, seconds int) (tasks []jobs.Task) {
	for i := range n {
		tasks = append(tasks, task(fmt.Sprint("t", i), seconds))
	}
	return tasks
}

type planned struct {
	plan.Schedule
	leases []plan.Lease
	offers []providers.Offer
}

func (p planned) typeOf(n int) string { return p.offers[p.leases[p.Slots[n].Lease].Offer].Type.Name }

func (p planned) rented() (count int) {
	for _, l := range p.leases {
		if p.offers[l.Offer].Pool.Paid {
			count++
		}
	}
	return count
}

func firstPlan(goal sla.Goal, tasks []jobs.Task) planned {
	g, err := workflow.Build(&jobs.Job{Tasks: tasks})
	if err != nil {
		panic(err)
	}
	ask, _ := autoscaler.New(paperCloud()).Step(0, autoscaler.Submit{Graph: g, Goal: goal, TrustEstimates: true, BestEffort: true})[0].(autoscaler.MakePlan)
	p := policy.Plan(ask.Snapshot)
	return planned{p.Jobs[0], p.VMs, ask.Snapshot.Offers}
}

func ExamplePlan() {
	// The private pool gets through 36 of these 40 tasks in an hour.
	p := firstPlan(sla.Goal{Policy: sla.Cost, Deadline: 3600, Budget: 1}, bag(40, 600))
	fmt.Printf("%d VMs are rented, for %.2f\n", p.rented(), p.Cost)
	// Output: 2 VMs are rented, for 0.08
}

var policies = []sla.Policy{sla.Cost, sla.Performance, sla.Workflow}

func TestNothingIsRentedThatTheDeadlineDoesNotNeed(t *testing.T) {
	for _, rule := range policies {
		if p := firstPlan(sla.Goal{Policy: rule, Deadline: 3600, Budget: none}, bag(36, 600)); p.Cost != 0 || p.Refusal != nil {
			t.Errorf("%s costs %v, and is refused for %v", rule, p.Cost, p.Refusal)
		}
	}
}

func TestSmallVMsOfTheLastPlanLeaveAPlaceForTheLargeOneThatTheyWaitFor(t *testing.T) {
	large := jobs.Resources{CPUs: 4}
	tasks := []jobs.Task{task("first", 600), task("a", 600, "first"), task("b", 600, "first")}
	tasks[0].Resources = large
	g, err := workflow.Build(&jobs.Job{Tasks: tasks})
	if err != nil {
		t.Fatal(err)
	}
	cloud := &providers.Cloud{WAN: 50e6, Pools: []providers.Pool{{Name: "lab", Bandwidth: 125e6, MaxVMs: 2, Types: []providers.Type{
		{Name: "large", Resources: large, MIPS: 1000}, {Name: "small", Resources: core, MIPS: 1000},
	}}}}
	ask, _ := autoscaler.New(cloud).Step(0, autoscaler.Submit{Graph: g, Goal: sla.Goal{Policy: sla.Cost, Deadline: none, Budget: none}, TrustEstimates: true})[0].(autoscaler.MakePlan)
	host := jobs.Resources{CPUs: 8}
	ask.Snapshot.Floor = &plan.Floor{
		Hosts: []plan.Bay{{Host: "host", Physical: host, Room: plan.Timeline{{Free: host}}, AtOnce: host}},
		Quota: plan.Allowance{Resources: host, Servers: 8},
	}
	ask.Snapshot.VMs = []plan.VM{{ID: 1, Offer: 1, Requested: 600}, {ID: 2, Offer: 1, Requested: 600}, {ID: 3, Offer: 0, Requested: 900}}
	if finish := policy.Plan(ask.Snapshot).Jobs[0].Finish; finish > 1200 {
		t.Errorf("the job is to end at %v", finish)
	}
}

// Otherwise the same plan would be made and refused for ever.
func TestAPromisedPlanThatTheLedgerKeepsRefusingIsGivenUp(t *testing.T) {
	g, err := workflow.Build(&jobs.Job{Tasks: bag(3, 600)})
	if err != nil {
		t.Fatal(err)
	}
	scaler := autoscaler.New(paperCloud())
	ask := func(e autoscaler.Event) *plan.Snapshot {
		actions := scaler.Step(0, e)
		request, _ := actions[len(actions)-1].(autoscaler.MakePlan)
		return request.Snapshot
	}
	goal := sla.Goal{Policy: sla.Performance, Deadline: 3600, Budget: 10, MinMIPS: 2400} // which only paid VMs have
	for id := range plan.JobID(2) {
		scaler.Step(0, autoscaler.Planned{Plan: policy.Plan(ask(autoscaler.Submit{Job: id, Graph: g, Goal: goal, TrustEstimates: true}))})
	}
	snapshot := ask(autoscaler.Recalibrate{Cloud: paperCloud()})
	snapshot.Jobs[1].Starved = 100
	for _, schedule := range policy.Plan(snapshot).Jobs {
		if starved := schedule.Job == snapshot.Jobs[1].ID; (len(schedule.Order) == 0) != starved {
			t.Errorf("job %d has %d tasks on paid VMs", schedule.Job, len(schedule.Order))
		}
	}
}

// The last plan is kept since its VM takes one billing step, where the rule's choice would take five.
func TestAKeptPlanDoesNotWaitForWhatHasAlreadyCome(t *testing.T) {
	const day, large = 24 * 3600, 3
	g, err := workflow.Build(&jobs.Job{Tasks: bag(1, 8650)})
	if err != nil {
		t.Fatal(err)
	}
	cloud := paperCloud()
	cloud.Pools[1].Types[1] = providers.Type{Name: "large", Resources: core, MIPS: 2500, Price: 0.17}
	goal := sla.Goal{Policy: sla.Workflow, Deadline: none, Budget: 0.1}
	ask, _ := autoscaler.New(cloud).Step(0, autoscaler.Submit{Graph: g, Goal: goal, Barred: []bool{true, false}, TrustEstimates: true})[0].(autoscaler.MakePlan)
	job := &ask.Snapshot.Jobs[0]
	job.Accepted, job.HasPlan, job.Tasks[0].VM, job.Tasks[0].Start = true, true, 1, day
	ask.Snapshot.VMs = []plan.VM{{ID: 1, Offer: large, Requested: day, Ready: day, Until: day + 3600}}
	if got := policy.Plan(ask.Snapshot).Jobs[0]; got.Finish > 3600 || got.Cost > 0.17+1e-9 {
		t.Errorf("it finishes at %v, for %v", got.Finish, got.Cost)
	}
}

func TestWithNoDeadline(t *testing.T) {
	for _, rule := range []sla.Policy{sla.Cost, sla.Workflow} {
		if p := firstPlan(sla.Goal{Policy: rule, Deadline: none, Budget: 100}, bag(60, 600)); p.Cost != 0 {
			t.Errorf("%s costs %v", rule, p.Cost)
		}
	}
	finish := none
	for _, budget := range []float64{0, 0.5, 2, 100} {
		p := firstPlan(sla.Goal{Policy: sla.Performance, Deadline: none, Budget: budget}, bag(60, 600))
		if p.Cost > budget || p.Finish >= finish || p.Refusal != nil {
			t.Errorf("performance with %v costs %v and ends at %v, after %v with less", budget, p.Cost, p.Finish, finish)
		}
		finish = p.Finish
	}
}

func TestMinimumPerformance(t *testing.T) {
	for _, rule := range policies {
		p := firstPlan(sla.Goal{Policy: rule, Deadline: 1800, Budget: none, MinMIPS: 1500}, bag(30, 600))
		for n := range 30 {
			if name := p.typeOf(n); name != "fast" && name != "large" {
				t.Errorf("%s puts a task on a %s VM", rule, name)
			}
		}
	}
}

func TestAlgorithm2TakesTheLongestFirstAndReusesARunningVM(t *testing.T) {
	tasks := append([]jobs.Task{task("short", 100), task("short too", 100)}, bag(6, 1000)...)
	p := firstPlan(sla.Goal{Policy: sla.Performance, Deadline: 1000, Budget: none}, tasks)
	if p.typeOf(0) != "small" || p.Slots[0].Lease != p.Slots[1].Lease || p.rented() != 1 {
		t.Errorf("the short tasks are on %s and %s, of %d rented VMs", p.typeOf(0), p.typeOf(1), p.rented())
	}
}

func TestAlgorithm3KeepsEachClusterOnOneVM(t *testing.T) {
	tasks := []jobs.Task{task("split", 100)}
	var ends []string
	for lane := range 8 {
		a, b := fmt.Sprint("a", lane), fmt.Sprint("b", lane)
		tasks, ends = append(tasks, task(a, 600-lane, "split"), task(b, 600, a)), append(ends, b)
	}
	p := firstPlan(sla.Goal{Policy: sla.Workflow, Deadline: 1000, Budget: none}, append(tasks, task("merge", 100, ends...)))
	on := func(n int) int32 { return p.Slots[n].Lease }
	if p.Refusal != nil || on(0) != on(1) || on(0) != on(17) || p.typeOf(0) != "fast" {
		t.Errorf("the critical path is on %d (%s), %d and %d; refusal: %v", on(0), p.typeOf(0), on(1), on(17), p.Refusal)
	}
	for lane := range 8 {
		if on(1+2*lane) != on(2+2*lane) {
			t.Errorf("lane %d is split", lane)
		}
	}
}

func TestCostKeepsALargeFileOnOneSide(t *testing.T) {
	var tasks []jobs.Task
	for lane := range 12 {
		maker, reader := task(fmt.Sprint("make", lane), 1500), task(fmt.Sprint("read", lane), 500, fmt.Sprint("make", lane))
		maker.Outputs = []jobs.File{{Path: maker.ID, Bytes: 5e9}}
		reader.Inputs = maker.Outputs
		tasks = append(tasks, maker, reader)
	}
	p := firstPlan(sla.Goal{Policy: sla.Cost, Deadline: 3500, Budget: none}, tasks)
	for lane := range 12 {
		if from, to := p.Slots[2*lane].Pool, p.Slots[2*lane+1].Pool; from == 1 && to == 0 {
			t.Errorf("lane %d pays for 5 GB of egress", lane)
		}
	}
	if p.Cost == 0 || p.Cost > 0.2 || p.Refusal != nil {
		t.Errorf("it costs %v; refusal: %v", p.Cost, p.Refusal)
	}
}
