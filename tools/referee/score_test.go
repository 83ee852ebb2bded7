package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

// smallCases takes one case of each family, and varies the cloud and the deadline among them.
func smallCases(t *testing.T, exact bool) (list []Case) {
	t.Helper()
	for i, w := range []*Workload{bag(60, 1500, 0.5, 1), mosaic(6, 1), pipelines(2, 14, 1), forkJoin(2, 40, 1), layered(3, 50, 1)} {
		all := cases([]*Workload{w}, exact, 1)
		if len(all) == 0 {
			t.Fatalf("%s does not need the public pool", w.Name)
		}
		list = append(list, all[i%len(all)])
	}
	return list
}

func TestPoliciesKeepDeadlinesCheaply(t *testing.T) {
	bin := filepath.Join(t.TempDir(), "spillway")
	if said, err := exec.Command("go", "build", "-o", bin, "../../cmd/spillway").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, said)
	}
	for _, c := range []struct {
		policy  string
		exact   bool
		late    int     // the most cases that may be
		ceiling float64 // of the cost over the bound
	}{
		{"cost", true, 0, 1.45}, {"performance", true, 0, 3}, {"workflow", true, 0, 3},
		{"cost", false, 1, 2.3}, {"performance", false, 1, 4}, {"workflow", false, 1, 4},
	} {
		t.Run(fmt.Sprintf("%s/exact=%t", c.policy, c.exact), func(t *testing.T) {
			t.Parallel()
			var table strings.Builder
			board := scoreboard{out: &table, product: product{bin, c.policy, t.TempDir()}, noBaselines: true}
			for n, k := range smallCases(t, c.exact) {
				if err := board.score(n, k); err != nil {
					t.Fatal(err)
				}
			}
			board.summarize()
			t.Log("\n" + table.String())
			if got := board.tallies[spillway]; board.invalid > 0 || got.cases-got.met > c.late || got.ratio() > c.ceiling {
				t.Errorf("want none invalid, at most %d late, and at most %g x bound", c.late, c.ceiling)
			}
		})
	}
}

func TestNoBaselineBeatsTheBound(t *testing.T) {
	for _, k := range append(smallCases(t, true), smallCases(t, false)...) {
		schedules, err := baselines(k)
		if err != nil {
			t.Fatal(err)
		}
		best, bound := schedules[len(schedules)-1], lowerBound(k.Actual, k.Cloud, k.Deadline)
		if best == nil || bound <= 0 || best.cost(k.Actual, k.Cloud) < bound {
			t.Errorf("%s: no baseline is on time, or the bound of %g is none", k.Name, bound)
		}
	}
}

func TestWorkflowsFollowTheirSeed(t *testing.T) {
	again, other := workflows(1), workflows(2)
	for i, w := range workflows(1) {
		if !reflect.DeepEqual(w, again[i]) || w.work() == other[i].work() {
			t.Errorf("%s does not follow from its seed", w.Name)
		}
		if len(w.Order) != len(w.Tasks) || len(w.Files) == 0 {
			t.Errorf("%s has a cycle, or no files", w.Name)
		}
	}
}
