package simulator_test

import (
	"fmt"
	"testing"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/simulator"
)

// backlog has jobs of 100 s on four cores arrive a second apart, from some users in turn.
func backlog(count, users int) []simulator.Job {
	g, all := link(bag(4, 100, 0)), make([]simulator.Job, count)
	for i := range all {
		all[i] = simulator.Job{Graph: g, Owner: fmt.Sprint("user", i%users), Arrival: float64(i)}
	}
	return all
}

func TestABacklogIsNotPlannedAnewForEachArrival(t *testing.T) {
	const count = 400
	for users, longest := range map[int]float64{1: 60 + count*100/2, 2: 1.05 * count * 100 / 2} {
		planned := 0
		r := run(t, hybrid(), backlog(count, users), simulator.Options{Observe: func(_ float64, a autoscaler.Action) {
			if ask, ok := a.(autoscaler.MakePlan); ok {
				planned += len(ask.Snapshot.Jobs)
			}
		}})
		if planned > count*count/8 || r.Trace.Makespan > longest+1 || r.Trace.Cost > 0 {
			t.Errorf("%d users: %d jobs were planned, and the last ends at %v for %v", users, planned, r.Trace.Makespan, r.Trace.Cost)
		}
	}
}

func TestABacklogHoldsUpNoJobThatShouldPassIt(t *testing.T) {
	const arrival = 300
	cloud := hybrid()
	cloud.Pools[1].Types[0].Memory = 100 * gib
	large := bag(4, 100, 0)
	for i := range large.Tasks {
		large.Tasks[i].Memory = 90 * gib
	}
	for name, job := range map[string]simulator.Job{
		"that is quick":     {Graph: link(bag(1, 5, 0)), Owner: "user0"},
		"with a deadline":   {Graph: link(bag(4, 100, 600)), Owner: "user0"},
		"of another user":   {Graph: link(bag(4, 100, 0)), Owner: "other"},
		"for paid VMs only": {Graph: link(large), Owner: "user0"},
	} {
		job.Arrival = arrival
		all := append(backlog(150, 1), job)
		if o := run(t, cloud, all, simulator.Options{}).Jobs[len(all)-1]; o.State != autoscaler.JobDone || o.Finish > arrival+1000 {
			t.Errorf("the job %s is %s at %v", name, o.State, o.Finish)
		}
	}
}
