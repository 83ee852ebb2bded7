package simulator_test

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/simulator"
	"github.com/spillway/spillway/sla"
)

// sharing is one private VM of two cores that may be shared, and a paid pool.
func sharing() *providers.Cloud {
	cloud := hybrid()
	lab := &cloud.Pools[0]
	lab.Boot, lab.SharesCores, lab.Types[0].Resources, lab.Types[0].Max = 0, true, size(2, 3, 16), 1
	cloud.Pools[1].Boot = 5
	return cloud
}

// naps is 64 tasks of 2 s, which use a share of their cores.
func naps(busy, deadline float64, change func(*jobs.Task)) simulator.Job {
	job := bag(64, 2, deadline)
	for i := range job.Tasks {
		if change != nil {
			change(&job.Tasks[i])
		}
	}
	return simulator.Job{Graph: link(job), Busy: slices.Repeat([]float64{busy}, 64)}
}

// runShared also tells how many tasks were running as each one started.
func runShared(t *testing.T, cloud *providers.Cloud, job simulator.Job) (o simulator.Outcome, atOnce []int) {
	t.Helper()
	running := 0
	result, err := simulator.Run(t.Context(), cloud, []simulator.Job{job}, simulator.Options{Observe: func(_ float64, a autoscaler.Action) {
		switch a.(type) {
		case autoscaler.RunTask:
			running++
			atOnce = append(atOnce, running)
		case autoscaler.AttemptEnded:
			running--
		}
	}})
	if err != nil {
		t.Fatal(err)
	}
	return result.Jobs[0], atOnce
}

func idleLessons(t *testing.T) []sla.Lesson {
	t.Helper()
	o, _ := runShared(t, sharing(), naps(0, 0, nil))
	return o.Lessons
}

func TestCoresAreSharedAsFarAsProfilesAllow(t *testing.T) {
	for name, c := range map[string]struct {
		job  simulator.Job
		most int
	}{
		"asleep":      {naps(0, 0, nil), 8},
		"partly busy": {naps(0.3, 0, nil), 4},
		"busy":        {naps(1, 0, nil), 2},
		"unmeasured":  {simulator.Job{Graph: naps(0, 0, nil).Graph}, 2},
		"memory":      {naps(0, 0, func(t *jobs.Task) { t.Memory = 3 * gib }), 5},
		"GPUs":        {naps(0, 0, func(t *jobs.Task) { t.GPUs = 1 }), 3},
		"two cores":   {naps(0, 0, func(t *jobs.Task) { t.CPUs = 2 }), 4},
	} {
		if o, atOnce := runShared(t, sharing(), c.job); o.State != autoscaler.JobDone || slices.Max(atOnce) != c.most || atOnce[2] > 2 {
			t.Errorf("%s: %s with %v at once, want up to %d", name, o.State, atOnce, c.most)
		}
	}
}

func TestAPoolThatDoesNotShareStillLearns(t *testing.T) {
	cloud := sharing()
	cloud.Pools[0].SharesCores = false
	if o, atOnce := runShared(t, cloud, naps(0, 0, nil)); slices.Max(atOnce) != 2 || !o.Lessons[0].Profile.Known() {
		t.Errorf("%v at once, and learned %+v", atOnce, o.Lessons)
	}
}

func TestMemoryThatWasNotAskedForIsNotShared(t *testing.T) {
	job := naps(0, 0, nil)
	job.Busy, job.Lessons = nil, idleLessons(t)
	for peak, want := range map[float64]int{3 * gib: 4, 12 * gib: 2} {
		job.Lessons[0].Profile.Memory = peak
		if _, atOnce := runShared(t, sharing(), job); slices.Max(atOnce) != want {
			t.Errorf("tasks that use %v GiB of 16 ran %d at once, want %d", peak/gib, slices.Max(atOnce), want)
		}
	}
}

func TestTasksThatTurnBusyStopSharing(t *testing.T) {
	job := naps(1, 0, nil)
	job.Lessons = idleLessons(t)
	o, atOnce := runShared(t, sharing(), job)
	if atOnce[7] != 8 || slices.Max(atOnce[24:]) != 2 || o.Finish > 66 {
		t.Errorf("done after %v s with %v at once", o.Finish, atOnce)
	}
}

func TestNothingIsRentedIfSharingSuffices(t *testing.T) {
	for _, policy := range []sla.Policy{sla.Cost, sla.Performance, sla.Workflow} {
		job := naps(0, 30, nil)
		job.Graph.Job().Terms.Policy, job.Lessons = policy, idleLessons(t)
		if o, _ := runShared(t, sharing(), job); !o.OnTime() || o.Spent > 0 {
			t.Errorf("%s: done after %v s for %v", policy, o.Finish, o.Spent)
		}
		job.Busy = nil
		quote, err := simulator.MakeQuote(t.Context(), sharing(), job, simulator.Options{})
		if err != nil || quote.Cost.High > 0 || math.Abs(quote.Finish.Expected-16) > 1 {
			t.Errorf("%s: quoted %+v, %v", policy, quote, err)
		}
	}
}

func TestAFirstRunStopsRentingOnceItsTasksProveIdle(t *testing.T) {
	cloud := sharing()
	cloud.Pools[1].Billing.Minimum = 0
	idle, _ := runShared(t, cloud, naps(0, 40, nil))
	busy, _ := runShared(t, cloud, naps(1, 40, nil))
	if !idle.OnTime() || !busy.OnTime() || idle.Spent > busy.Spent/4 {
		t.Errorf("idle tasks took %v s for %v, and busy ones %v s for %v", idle.Finish, idle.Spent, busy.Finish, busy.Spent)
	}
}

func TestSharedCoresBreakNoOtherRule(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cloud, list := drawCloud(t), drawJobs(t)
		cloud.Pools[0].SharesCores, cloud.Pools[1].SharesCores = true, rapid.Bool().Draw(t, "rented too")
		for i := range list {
			list[i].Busy = rapid.SliceOfN(rapid.Float64Range(0, oneOf(t, "busy", 0.01, 0.4, 1)), 40, 40).Draw(t, "shares")
		}
		result := run(t, cloud, list, simulator.Options{Faults: drawFaults(t), Effort: quick})
		for _, o := range cloud.Offers() {
			if o.Pool.SharesCores && !o.Spot {
				o.Type.CPUs *= 4
			}
		}
		audit(t, cloud, list, result)
	})
}
