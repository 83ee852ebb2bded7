package simulator_test

import (
	"context"
	"flag"
	"math"
	"os"
	"reflect"
	"testing"

	"pgregory.net/rapid"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/autoscaler/trace"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/simulator"
	"github.com/spillway/spillway/workflow"
)

const (
	moment = 1e-4 // seconds
	penny  = 1e-6
	// The promises hold however short the search is.
	quick = 0.02
)

// TestMain fixes the seed, which -rapid.seed still overrides.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func drawJobs(t *rapid.T) (list []simulator.Job) {
	for range rapid.IntRange(1, 3).Draw(t, "jobs") {
		list = append(list, simulator.Job{Graph: link(drawJob(t)), Owner: oneOf(t, "owner", "", "other"), Arrival: oneOf(t, "submitted", 0.0, 100, 700)})
	}
	return list
}

func TestFaultsBreakNoRuleAndNoBudget(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cloud, list := drawCloud(t), drawJobs(t)
		options := simulator.Options{Faults: drawFaults(t), Seed: rapid.Uint64().Draw(t, "seed"), Effort: quick}
		options.Observe = func(now float64, a autoscaler.Action) {
			if c, ok := a.(autoscaler.Charged); ok {
				if budget := list[c.Job].Graph.Job().Terms.Budget; budget != nil && c.Total > *budget+penny {
					t.Fatalf("at %v job %d has committed %v of a budget of %v", now, c.Job, c.Total, *budget)
				}
			}
		}
		audit(t, cloud, list, run(t, cloud, list, options))
	})
}

func TestAcceptedJobsAreOnTimeIfEstimatesHold(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cloud, list := drawCloud(t), drawJobs(t)
		result := run(t, cloud, list, simulator.Options{TrustEstimates: true, Effort: quick})
		audit(t, cloud, list, result)
		for i, o := range result.Jobs {
			if o.Unmet == nil && !o.OnTime() {
				t.Fatalf("job %d was accepted, and ended %s at %v for a deadline of %v", i, o.State, o.Finish, o.Goal.Deadline)
			}
		}
	})
}

func TestASeedReplaysARun(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cloud, list := drawCloud(t), drawJobs(t)[:1]
		options := simulator.Options{Faults: drawFaults(t), Seed: 7, Effort: quick}
		if first, second := run(t, cloud, list, options), run(t, cloud, list, options); !reflect.DeepEqual(first.Trace, second.Trace) {
			t.Fatal("two runs differ")
		}
	})
}

func run(t rapid.TB, cloud *providers.Cloud, list []simulator.Job, options simulator.Options) *simulator.Result {
	t.Helper()
	result, err := simulator.Run(context.Background(), cloud, list, options)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// An auditor checks a trace against the cloud model, with none of the loop's code.
type auditor struct {
	rapid.TB
	*simulator.Result
	cloud  *providers.Cloud
	vms    map[string]trace.VM
	offers map[string]providers.Offer // by VM
}

func audit(t rapid.TB, cloud *providers.Cloud, list []simulator.Job, r *simulator.Result) {
	t.Helper()
	a := auditor{t, r, cloud, map[string]trace.VM{}, map[string]providers.Offer{}}
	for _, vm := range r.Trace.VMs {
		for _, o := range cloud.Offers() {
			if o.Pool.Name == vm.Pool && o.Type.Name == vm.Type && o.Spot == vm.Spot {
				a.vms[vm.ID], a.offers[vm.ID] = vm, o
			}
		}
	}
	a.checkFleet()
	a.checkRoom()
	a.checkOwners(list)
	for job, g := range r.Graphs {
		a.checkJob(job, g)
	}
}

func (a auditor) checkFleet() {
	rent, billed := 0.0, 0.0
	for _, vm := range a.Trace.VMs {
		o, ofType, inPool := a.offers[vm.ID], 0, 0
		for _, other := range a.Trace.VMs {
			if other.Pool == vm.Pool && other.Requested <= vm.Requested && vm.Requested < other.Released {
				if inPool++; other.Type == vm.Type {
					ofType++
				}
			}
		}
		if o.Type.Max > 0 && ofType > o.Type.Max || o.Pool.MaxVMs > 0 && inPool > o.Pool.MaxVMs {
			a.Fatalf("%s is over a limit: %d of its type and %d in its pool", vm.ID, ofType, inPool)
		}
		if want := o.Bill(vm.Released - vm.Requested); vm.Released > vm.Requested && math.Abs(vm.Cost-want) > penny {
			a.Fatalf("%+v should cost %v", vm, want)
		}
		rent += vm.Cost
	}
	for _, job := range a.Trace.Jobs {
		if billed += job.Cost - job.Egress; job.Budget != nil && job.Cost > *job.Budget+penny {
			a.Fatalf("a job cost %v, over its budget of %v", job.Cost, *job.Budget)
		}
	}
	if math.Abs(rent-billed) > penny {
		a.Fatalf("the VMs cost %v and the jobs were billed %v", rent, billed)
	}
}

func (a auditor) checkRoom() {
	for _, r := range a.Trace.Runs {
		vm, o, spec := a.vms[r.VM], a.offers[r.VM], a.Graphs[r.Job].Spec(r.Node)
		if r.Start < vm.Requested+o.Pool.Boot-moment || r.End > vm.Released+moment || spec.PrivateOnly && o.Pool.Paid {
			a.Fatalf("%+v may not run on %+v", r, vm)
		}
		var used jobs.Resources
		inGroup := 0
		for _, other := range a.Trace.Runs {
			if otherSpec := a.Graphs[other.Job].Spec(other.Node); other.Start <= r.Start && r.Start < other.End {
				if other.VM == r.VM {
					used = used.Plus(otherSpec.Resources)
				}
				if other.Job == r.Job && otherSpec.Group != "" {
					inGroup++
				}
			}
		}
		if !o.Type.Covers(used) || inGroup > 2 {
			a.Fatalf("at %v, %s holds %+v and the group has %d tasks running", r.Start, r.VM, used, inGroup)
		}
	}
}

func (a auditor) checkOwners(list []simulator.Job) {
	ownerOf, served := map[*workflow.Graph]string{}, map[string]string{}
	for _, job := range list {
		ownerOf[job.Graph] = job.Owner
	}
	for _, r := range a.Trace.Runs {
		owner := ownerOf[a.Graphs[r.Job]]
		if before, used := served[r.VM]; used && before != owner {
			a.Fatalf("%s served both %q and %q", r.VM, before, owner)
		}
		served[r.VM] = owner
	}
}

func (a auditor) checkJob(job int, g *workflow.Graph) {
	done := map[workflow.Node]trace.Run{}
	failures := map[workflow.Node]int{}
	for _, r := range a.Trace.Runs {
		if r.Job != job {
			continue
		}
		if _, twice := done[r.Node]; twice || failures[r.Node] > g.Spec(r.Node).Retries {
			a.Fatalf("%s ran again after its last word", r.Task)
		}
		if r.Start < a.Trace.Jobs[job].Submitted+g.Spec(r.Node).Arrival.Seconds()-moment {
			a.Fatalf("%s started before it arrived", r.Task)
		}
		for _, e := range g.Parents(r.Node) {
			if parent, ok := done[e.Node]; !ok || r.Start < parent.End+a.transfer(parent, r, e.Bytes)-moment {
				a.Fatalf("%+v started before the files of %+v were there", r, parent)
			}
		}
		switch r.Outcome {
		case trace.Done:
			done[r.Node] = r
		case trace.Failed:
			failures[r.Node]++
		}
	}
}

func (a auditor) transfer(from, to trace.Run, bytes float64) float64 {
	switch pool := a.offers[from.VM].Pool; {
	case from.VM == to.VM:
		return 0
	case pool == a.offers[to.VM].Pool:
		return bytes / pool.Bandwidth
	default:
		return bytes / a.cloud.WAN
	}
}
