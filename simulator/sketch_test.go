package simulator_test

import (
	"testing"

	"github.com/spillway/spillway/simulator"
	"github.com/spillway/spillway/sla"
)

func TestALargeJobsOtherDeadlinesAreNeverBetterThanItsRuns(t *testing.T) {
	cloud, g := hybrid(), layered(20_020, 20)
	cloud.Pools[1].MaxVMs, g.Job().Terms.Policy = 8, sla.Performance
	price := func(job simulator.Job) []simulator.Alternative {
		list, err := simulator.Alternatives(t.Context(), cloud, job, simulator.Outcome{}, simulator.Options{})
		if err != nil {
			t.Fatal(err)
		}
		return list
	}
	read := price(simulator.Job{Graph: g})
	ran := price(simulator.Job{Graph: g, Actual: simulator.Expected(g, nil)}) // which might differ, so it is run
	if len(read) < 2 || len(read) != len(ran) {
		t.Fatalf("read %v, and ran %v", read, ran)
	}
	justAbove := func(a, b float64) bool { return b-1e-6 <= a && a <= 1.05*b }
	for i := range ran {
		if read[i].Deadline != ran[i].Deadline || !justAbove(read[i].Finish, ran[i].Finish) || !justAbove(read[i].Cost, ran[i].Cost) {
			t.Errorf("read %v, and ran %v", read[i], ran[i])
		}
	}
}
