package simulator_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/autoscaler/lease"
	"github.com/spillway/spillway/autoscaler/overbook"
	"github.com/spillway/spillway/autoscaler/steward"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/recycle"
	"github.com/spillway/spillway/providers/simulated"
)

func (c *campus) rungs() (rungs []steward.Rung) {
	for _, a := range c.started {
		rungs = append(rungs, steward.DecisionIn(a.Why).Rung)
	}
	slices.Sort(rungs)
	return slices.Compact(rungs)
}

func TestAJobClimbsNoHigherThanItMust(t *testing.T) {
	for _, test := range []struct {
		name       string
		overbooks  bool
		neighbours float64 // the load of each
		tasks      int
		recycles   int
		rungs      []steward.Rung
	}{
		{"free room will do", false, 0.01, 12, 0, []steward.Rung{steward.Free}},
		{"overbooking comes before recycling", true, 0.01, 40, 0, []steward.Rung{steward.Free, steward.Overbooked}},
		{"only as many are recycled as needed", false, 0.01, 28, 1, []steward.Rung{steward.Free, steward.Recycling}},
		{"idle VMs go before a cent is spent", false, 0.01, 72, 3, []steward.Rung{steward.Free, steward.Recycling}},
		{"busy neighbours leave the public cloud", true, 4, 40, 0, []steward.Rung{steward.Burst, steward.Free}},
	} {
		t.Run(test.name, func(t *testing.T) {
			c := newCampus(t, 2, recycle.ByShelving)
			if test.overbooks {
				c.private.Settings.Overbook.Strategy = overbook.Forecast
			}
			c.submit(2*day, bag(test.tasks, 1200, 2*hour))
			c.play(0, func() {
				for i := range 3 {
					c.add(fmt.Sprint("vm", i), machine(4).Size, providers.Active, simulated.Steady(test.neighbours))
				}
			})
			c.expect(c.result.Jobs[0].OnTime(), "the job ended as %+v", c.result.Jobs[0])
			c.expect(slices.Equal(c.rungs(), test.rungs) && len(c.recycled()) == test.recycles, "it took the rungs %q, and recycled %q", c.rungs(), c.recycled())
		})
	}
}

func TestWorkThatCanWaitSparesRunningVMsButNotStoppedOnes(t *testing.T) {
	c := newCampus(t, 2, recycle.ByShelving)
	c.submit(hour, bag(100, 600, 0))
	c.play(0, func() {
		c.idle("running", 8)
		c.add("stopped", machine(8).Size, providers.Stopped, nil)
	})
	c.expect(c.result.Jobs[0].OnTime() && slices.Equal(c.recycled(), []string{"stopped"}), "recycled %q", c.recycled())
}

func TestAJobWaitsForAFullCloud(t *testing.T) {
	c := newCampus(t, 1, recycle.ByShelving)
	c.submit(hour, bag(8, 600, 0))
	c.play(0, func() {
		busy := c.busy("busy", 8)
		c.At(3*day, func() { _ = busy.Do(recycle.Delete) })
	})
	job := c.result.Jobs[0]
	c.expect(job.OnTime() && job.Finish < 3*day+hour && job.Spent == 0, "the job ended as %+v", job)
}

func TestAJobIsNotPromisedAVMThatFitsNoHost(t *testing.T) {
	for _, deadline := range []float64{0, 3 * day} {
		c := newCampus(t, 1, recycle.ByShelving)
		c.private.Site.Hosts[0].Physical.CPUs = c.cloud.Pools[0].Types[0].CPUs - 1
		job := bag(8, 600, deadline)
		for i := range job.Tasks {
			job.Tasks[i].PrivateOnly = true
		}
		c.submit(hour, job)
		c.play(0, func() {})
		unmet := c.result.Jobs[0].Unmet
		c.expect(unmet != nil && strings.Contains(unmet.Error(), "large enough for "+c.cloud.Pools[0].Types[0].Name), "it was told %v", unmet)
	}
}

func TestThePlanCountsOnReservationsAhead(t *testing.T) {
	c := newCampus(t, 1, recycle.ByShelving)
	c.submit(minute, bag(48, 1200, 3*hour)) // two hours of the whole host
	var promised *steward.Answer
	c.play(4*hour, func() { promised = c.ask(1, leaseOf(2, 4, 1.5*hour, lease.Exact, hour)) })
	job, l := c.result.Jobs[0], c.lease(promised)
	c.expect(job.OnTime() && job.Spent > 0, "the job ended as %+v", job)
	c.expect(len(l.Ran) == 1 && l.Ran[0].From <= hour+1 && ran(l) >= 1.5*hour-1, "the lease ran %v", l.Ran)
	for _, run := range c.result.Trace.Runs {
		c.expect(run.Outcome == "done", "a task was cut short: %+v", run)
	}
}

func TestOurWorkersLeaveAnOverloadedHostFirst(t *testing.T) {
	c := newCampus(t, 1, recycle.ByShelving)
	c.private.Settings.Overbook.Strategy = overbook.Forecast
	c.submit(2*day, bag(40, 600, 4*hour))
	c.play(0, func() {
		neighbour := c.add("neighbour", machine(8).Size, providers.Active, simulated.Steady(0.5))
		c.At(2*day+20*minute, func() { neighbour.SetLoad(simulated.Steady(8)) })
		c.At(2*day+50*minute, func() { c.expect(c.Cloud.HostLoads()[0] <= 8, "the host is still overloaded") })
	})
	c.expect(c.result.Jobs[0].OnTime() && len(c.times(steward.HostOverloaded)) == 1, "the job ended as %+v", c.result.Jobs[0])
	c.expect(slices.Equal(c.rungs(), []steward.Rung{steward.Burst, steward.Overbooked}), "it took the rungs %q", c.rungs())
}

func TestALeaseClimbsTheLadder(t *testing.T) {
	budget := 5.0
	for _, test := range []struct {
		rung    steward.Rung
		load    float64 // of a neighbour that fills one of two hosts
		ask     steward.AskLease
		prepare func(*campus, *steward.AskLease)
	}{
		{steward.Free, 8, leaseOf(2, 2, hour, lease.Now, 0), nil},
		{steward.Overbooked, 0.01, leaseOf(2, 4, hour, lease.Now, 0), func(c *campus, _ *steward.AskLease) { c.private.Settings.Overbook.Strategy = overbook.Forecast }},
		{steward.Recycling, 0.01, leaseOf(2, 4, hour, lease.ByDeadline, 2*day+90*minute), nil},
		{steward.Later, 0.01, leaseOf(2, 4, hour, lease.ByDeadline, 3*day), nil},
		{steward.Burst, 8, leaseOf(2, 4, hour, lease.Now, 0), func(_ *campus, l *steward.AskLease) { l.Budget, l.PublicImage = &budget, "public" }},
	} {
		t.Run(string(test.rung), func(t *testing.T) {
			c := newCampus(t, 2, recycle.ByShelving)
			if test.prepare != nil {
				test.prepare(c, &test.ask)
			}
			var answer *steward.Answer
			c.play(3*day, func() {
				c.add("neighbour", machine(8).Size, providers.Active, simulated.Steady(test.load))
				c.ask(2*day-hour, leaseOf(1, 4, 3*hour, lease.Now, 0))
				answer = c.ask(2*day, test.ask)
			})
			l := c.lease(answer)
			c.expect(l.Rung == test.rung && ran(l) >= hour-1 && l.State == steward.Removed && l.Spent <= budget, "the lease is %+v", l)
			c.expect(len(c.times(steward.LeaseEnding)) == 2 && len(c.times(steward.LeaseAtRisk)) == 0, "owners were not told just of the ends")
			loans, _ := c.Cloud.Loans(t.Context())
			c.expect(len(loans) == 0, "%q are left", loans)
		})
	}
}

func TestARefusedLeaseIsToldADeadlineThatWorks(t *testing.T) {
	c := newCampus(t, 1, recycle.ByShelving)
	c.submit(0, bag(16, 1200, hour))
	var again steward.Answer
	c.play(4*hour, func() {
		refused := c.ask(5*minute, leaseOf(2, 4, hour, lease.ByDeadline, 70*minute))
		c.At(5*minute, func() {
			c.expect(refusal(refused) != nil && strings.Contains(refused.Err.Error(), "a budget of"), "answered %v", refused.Err)
			again = c.Ask(leaseOf(2, 4, hour, lease.ByDeadline, refusal(refused).Earliest))
		})
	})
	l := c.lease(&again)
	c.expect(c.result.Jobs[0].OnTime() && c.result.Trace.Cost == 0 && ran(l) >= hour-1 && l.Ran[0].To <= l.When+1, "the lease is %+v", l)
}

func TestALeaseDisplacesWorkWithNoDeadline(t *testing.T) {
	c := newCampus(t, 1, recycle.ByShelving)
	c.submit(0, bag(8, 10*hour, 0))
	var answer *steward.Answer
	c.play(0, func() { answer = c.ask(hour, leaseOf(1, 4, hour, lease.Now, 0)) })
	l := c.lease(answer)
	c.expect(c.result.Jobs[0].State == autoscaler.JobDone && len(l.Ran) == 1 && l.Ran[0].From < hour+minute, "the lease is %+v", l)
}

func TestAPreemptibleLeaseIsShelvedAndGetsItsWholeDuration(t *testing.T) {
	c := newCampus(t, 1, recycle.ByShelving)
	var long, urgent *steward.Answer
	c.play(10*hour, func() {
		ask := leaseOf(2, 4, 4*hour, lease.ByDeadline, 8*hour)
		ask.Preemptible = true
		long = c.ask(1, ask)
		urgent = c.ask(hour, leaseOf(1, 8, hour, lease.ByDeadline, 3*hour))
	})
	first, second := c.lease(long), c.lease(urgent)
	c.expect(len(first.Ran) == 2 && ran(first) >= 4*hour-1 && first.Ran[1].To <= 8*hour, "the long lease ran %v", first.Ran)
	c.expect(ran(second) >= hour-1 && second.Ran[0].To <= 3*hour, "the urgent lease ran %v", second.Ran)
}

func TestALeaseHasAllItsNodesOrNone(t *testing.T) {
	c := newCampus(t, 2, recycle.ByShelving)
	var answer *steward.Answer
	c.play(hour, func() {
		c.At(20, func() { c.Cloud.SetClosed("host2", true) }) // since the last survey
		answer = c.ask(30, leaseOf(2, 8, hour, lease.Now, 0))
	})
	loans, _ := c.Cloud.Loans(t.Context())
	l := c.lease(answer)
	c.expect(len(loans) == 0 && len(l.Ran) == 0 && len(c.times(steward.LeaseAtRisk)) == 1, "%q exist of %+v", loans, l)
}

func TestExtendingAndReleasingALease(t *testing.T) {
	c := newCampus(t, 1, recycle.ByShelving)
	var first, second, tooLong, longer *steward.Answer
	c.play(8*hour, func() {
		first = c.ask(1, leaseOf(1, 8, hour, lease.Now, 0))
		second = c.ask(2, leaseOf(1, 8, hour, lease.ByDeadline, 4*hour))
		tooLong = c.ask(10*minute, steward.ExtendLease{ID: "1", By: 3 * hour})
		longer = c.ask(10*minute, steward.ExtendLease{ID: "1", By: hour})
		c.ask(90*minute, steward.ReleaseLease{ID: "1"})
		c.At(2*hour, func() {
			loans, _ := c.Cloud.Loans(t.Context())
			c.expect(c.lease(first).State == steward.Ended && len(loans) == 2, "the disks of the first were not kept: %q", loans)
		})
	})
	c.expect(refusal(tooLong) != nil && longer.Err == nil, "the extensions were answered %v and %v", tooLong.Err, longer.Err)
	c.expect(c.lease(second).Ran[0].From < 100*minute, "the second lease ran %v", c.lease(second).Ran)
}

func TestAWakeupALeaseAndAJobShareJustEnoughIdleRoom(t *testing.T) {
	for _, gap := range []float64{10, 200, 500} { // from the requests to the wake
		for _, jobFirst := range []bool{false, true} {
			c, at := newCampus(t, 2, recycle.ByShelving), 2*hour-5*minute-gap
			if c.submit(at+1, bag(4, 300, 3*hour)); jobFirst {
				c.jobs[0].Arrival = at - 1
			}
			var nightly tenant
			var answer *steward.Answer
			c.play(4*hour, func() {
				c.busy("busy", 4)
				for i := range 3 {
					c.idle(fmt.Sprint("desk", i), 4)
				}
				nightly = c.add("nightly", machine(4).Size, providers.Shelved, simulated.Steady(1), "nightly")
				c.ask(at, wakeup("0 2 * * *", hour, "nightly"))
				answer = c.ask(at, leaseOf(1, 4, hour, lease.Now, 0))
				c.At(2*hour, func() { c.expect(nightly.running(), "the wake was late") })
			})
			troubles := len(c.times(steward.WakeFailed)) + len(c.times(steward.LeaseAtRisk))
			c.expect(troubles == 0 && ran(c.lease(answer)) >= hour-1 && c.result.Jobs[0].OnTime() && c.result.Trace.Cost == 0, "with a gap of %v s, the job first %v:", gap, jobFirst)
		}
	}
}
