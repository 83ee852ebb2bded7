package timeline_test

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/spillway/spillway/autoscaler/trace"
	"github.com/spillway/spillway/internal/display/report/timeline"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/simulator"
	"github.com/spillway/spillway/sla"
	"github.com/spillway/spillway/workflow"
)

var cloud = &providers.Cloud{WAN: 1e6, Pools: []providers.Pool{
	{Name: "lab", Bandwidth: 1e8, Types: []providers.Type{{Name: "m", Resources: jobs.Resources{CPUs: 2}, MIPS: 1000, Max: 1}}},
	{
		Name: "aws", Paid: true, Boot: 10, Bandwidth: 1e8, MaxVMs: 4, Billing: providers.Billing{Increment: 100, Minimum: 200},
		Types: []providers.Type{{Name: "m", Resources: jobs.Resources{CPUs: 4}, MIPS: 1000, Price: 36}},
	},
}}

func task(id string, needs ...string) jobs.Task {
	return jobs.Task{ID: id, Needs: needs, Resources: jobs.Resources{CPUs: 1}}
}

func sweep(id string, values ...string) jobs.Task {
	t := task(id)
	t.Each = &jobs.Sweep{Axes: []jobs.Axis{{Names: []string{"v"}, Cells: values}}}
	return t
}

func run(task, vm string, start, end float64) trace.Run {
	return trace.Run{Task: task, VM: vm, Start: start, End: end, Outcome: trace.Done}
}

// layOut draws runs on two VMs: home, which is ready at once, and away, which is ready at 10 s.
func layOut(t *testing.T, tasks []jobs.Task, runs ...trace.Run) *timeline.Timeline {
	t.Helper()
	g, err := workflow.Build(&jobs.Job{Tasks: tasks, InferNeeds: true})
	if err != nil {
		t.Fatal(err)
	}
	cost := 3.0
	for i := range runs {
		for g.ID(runs[i].Node) != runs[i].Task {
			runs[i].Node++
		}
		cost += runs[i].Egress
	}
	line, err := timeline.Of(&trace.Trace{Cost: cost, Jobs: []trace.Job{{}}, Runs: runs, VMs: []trace.VM{
		{ID: "away", Pool: "aws", Type: "m", Ready: 10, Released: 250, Cost: 3},
		{ID: "home", Pool: "lab", Type: "m", Released: 1000},
	}}, []*workflow.Graph{g}, cloud)
	if err != nil {
		t.Fatal(err)
	}
	return line
}

func TestCriticalPath(t *testing.T) {
	writer, reader := task("big"), task("c", "b")
	writer.Outputs, reader.Inputs = []jobs.File{{Path: "f", Bytes: 30e6}}, []jobs.File{{Path: "f"}}
	joined := sweep("t", "1", "2", "3")
	joined.Needs = []string{"s"}
	failed := trace.Run{Task: "a", VM: "home", End: 4, Outcome: trace.Failed}
	for name, c := range map[string]struct {
		tasks []jobs.Task
		runs  []trace.Run
		want  []string
	}{
		"nothing ran": {tasks: []jobs.Task{task("a")}},
		"the parent that ended last": {
			[]jobs.Task{task("a"), task("b"), task("c", "a", "b")},
			[]trace.Run{run("a", "home", 0, 5), run("b", "home", 0, 9), run("c", "home", 9, 20)},
			[]string{"b submission 0", "c parent 0"},
		},
		"the parent whose file came last": {
			[]jobs.Task{writer, task("b"), reader},
			[]trace.Run{run("big", "home", 0, 5), run("b", "home", 0, 9), run("c", "away", 35, 40)},
			[]string{"big submission 0", "c parent 30"},
		},
		"an unrelated task that held the core": {
			[]jobs.Task{task("a"), task("b"), task("c")},
			[]trace.Run{run("a", "home", 0, 5), run("b", "home", 0, 9), run("c", "home", 5, 20)},
			[]string{"a submission 0", "c core 0"},
		},
		"a boot": {
			[]jobs.Task{task("a"), task("b", "a")},
			[]trace.Run{run("a", "home", 0, 3), run("b", "away", 10, 20)},
			[]string{"a submission 0", "b boot 7"},
		},
		"a retry": {
			[]jobs.Task{task("a")},
			[]trace.Run{failed, run("a", "home", 6, 20)},
			[]string{"a submission 0", "a retry 2"},
		},
		"through a barrier": {
			[]jobs.Task{sweep("s", "1", "2", "3"), joined},
			[]trace.Run{run("s[1]", "home", 0, 3), run("s[3]", "home", 3, 4), run("s[2]", "home", 0, 12), run("t[2]", "away", 12, 20)},
			[]string{"s[2] submission 0", "t[2] parent 0"},
		},
		"tasks that take no time": {
			[]jobs.Task{task("a"), task("b", "a")},
			[]trace.Run{run("a", "home", 0, 0), run("b", "home", 0, 0)},
			[]string{"a submission 0", "b parent 0"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			line := layOut(t, c.tasks, c.runs...)
			var got []string
			for _, link := range line.Critical {
				got = append(got, fmt.Sprintf("%s %s %g", line.Attempts.Task[link.Attempt], link.Cause, link.Wait))
			}
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestSpendingFollowsBillingSteps(t *testing.T) {
	sender := run("a", "away", 10, 50)
	sender.Egress = 0.5
	spending := layOut(t, []jobs.Task{task("a")}, sender).Spending // a step is a second
	for second, want := range map[int]float64{0: 2, 49: 2, 51: 2.5, 199: 2.5, 201: 3.5, 999: 3.5, 1000: 3.5} {
		if got := spending[second]; math.Abs(got-want) > 1e-9 {
			t.Errorf("spent %g at %d s, want %g", got, second, want)
		}
	}
}

func TestListsAreNeverNull(t *testing.T) {
	line, err := timeline.Of(&trace.Trace{}, nil, &providers.Cloud{})
	if err != nil {
		t.Fatal(err)
	}
	if text, err := json.Marshal(line); err != nil || strings.Contains(string(text), "null") {
		t.Errorf("got %s, %v", text, err)
	}
}

func TestRefusesPartsThatDoNotMatch(t *testing.T) {
	for want, mismatched := range map[string]*trace.Trace{
		"0 graphs":      {Jobs: []trace.Job{{}}},
		"in no pool":    {VMs: []trace.VM{{Pool: "elsewhere"}}},
		"does not list": {Runs: []trace.Run{{VM: "vm-1"}}},
	} {
		if _, err := timeline.Of(mismatched, nil, cloud); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func simulate(t *rapid.T) (*trace.Trace, *workflow.Graph) {
	job := &jobs.Job{Terms: sla.Terms{Deadline: sla.Deadline{After: 10 * time.Minute}}}
	for i := range rapid.IntRange(1, 40).Draw(t, "tasks") {
		next := task(fmt.Sprint("t", i))
		next.Runtime, next.HasRuntime = time.Duration(rapid.IntRange(0, 200).Draw(t, "runtime"))*time.Second, true
		next.CPUs, next.Retries = rapid.Int32Range(1, 3).Draw(t, "cpus"), 2
		if parent := rapid.IntRange(-20, i-1).Draw(t, "parent"); parent >= 0 {
			next.Needs = []string{job.Tasks[parent].ID}
		}
		job.Tasks = append(job.Tasks, next)
	}
	g, err := workflow.Build(job)
	if err != nil {
		t.Fatal(err)
	}
	options := simulator.Options{Effort: 0.01, Faults: simulator.Faults{TaskFailure: 0.1, Noise: 0.3}}
	result, err := simulator.Run(t.Context(), cloud, []simulator.Job{{Graph: g}}, options)
	if err != nil {
		t.Fatal(err)
	}
	return result.Trace, g
}

func TestSimulatedRuns(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		simulated, g := simulate(t)
		line, err := timeline.Of(simulated, []*workflow.Graph{g}, cloud)
		if err != nil {
			t.Fatal(err)
		}
		a := line.Attempts
		for i := range a.Task {
			vm := line.VMs[a.VM[i]]
			if a.Lane[i]+a.CPUs[i] > vm.Lanes || a.Start[i] < vm.Ready-1e-3 {
				t.Fatalf("%s is outside its VM", a.Task[i])
			}
			for j := vm.First; j < i; j++ {
				if a.Start[i] < a.End[j] && a.Lane[i] < a.Lane[j]+a.CPUs[j] && a.Lane[j] < a.Lane[i]+a.CPUs[i] {
					t.Fatalf("%s covers %s", a.Task[i], a.Task[j])
				}
			}
		}
		length := 0.0
		for _, link := range line.Critical {
			length += link.Wait + a.End[link.Attempt] - a.Start[link.Attempt]
		}
		if end := slices.Max(a.End); math.Abs(length-end) > 0.05 {
			t.Errorf("the critical path takes %g s, but the last attempt ends at %g s", length, end)
		}
		for i, spent := range line.Spending[1:] {
			if spent < line.Spending[i]-1e-9 {
				t.Fatalf("spending falls at step %d", i)
			}
		}
		if last := line.Spending[len(line.Spending)-1]; last != simulated.Cost {
			t.Errorf("spending ends at %g, but the bill is %g", last, simulated.Cost)
		}
	})
}
