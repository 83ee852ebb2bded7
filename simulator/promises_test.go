package simulator_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spillway/spillway/autoscaler/lease"
	"github.com/spillway/spillway/autoscaler/overbook"
	"github.com/spillway/spillway/autoscaler/steward"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/recycle"
	"github.com/spillway/spillway/providers/simulated"
)

func TestNoWorkerStartsBeforeTheFirstSurvey(t *testing.T) {
	c := newCampus(t, 1, recycle.ByShelving)
	c.submit(0, bag(8, 600, 0))
	c.play(0, func() {
		c.Cloud.SetMishaps(simulated.Mishaps{FailedCall: 1})
		c.At(hour-1, func() {
			c.expect(len(c.started) == 0, "%d VMs were started blind", len(c.started))
			c.Cloud.SetMishaps(simulated.Mishaps{})
		})
	})
	c.expect(c.result.Jobs[0].OnTime() && c.result.Jobs[0].Finish < hour+13*minute, "the job ended as %+v", c.result.Jobs[0])
}

func TestAVMDoesNotBootWhereAStrangerHasTakenItsRoom(t *testing.T) {
	c := newCampus(t, 1, recycle.ByShelving)
	c.play(2*hour, func() {
		c.add("stopped", machine(8).Size, providers.Stopped, nil)
		c.ask(hour, steward.Create{Name: "new", Machine: machine(8)})
		c.At(hour+10, func() { c.busy("stranger", 4) })
	})
	c.expect(c.Cloud.HostLoads()[0] == 4, "the host bears %v", c.Cloud.HostLoads())
}

func TestALeaseIsNotPromisedRoomSoonerThanItCanBeCleared(t *testing.T) {
	c := newCampus(t, 1, recycle.ByShelving)
	var tight, loose *steward.Answer
	c.play(3*hour, func() {
		c.add("stopped", machine(8).Size, providers.Stopped, nil)
		tight = c.ask(hour, leaseOf(1, 8, hour, lease.ByDeadline, 2*hour+minute))
		loose = c.ask(hour, leaseOf(1, 8, hour, lease.ByDeadline, 2*hour+5*minute))
	})
	l := c.lease(loose)
	c.expect(refusal(tight) != nil && ran(l) >= hour-1 && l.Ran[0].To <= l.When, "the first was answered %v, and the second ran %v", tight.Err, l.Ran)
}

func TestALeaseThatRecyclesLeavesFreeRoomToTheOneItWasPromisedTo(t *testing.T) {
	c := newCampus(t, 1, recycle.ByShelving)
	var exact *steward.Answer
	c.play(3*hour, func() {
		c.add("stopped", machine(4).Size, providers.Stopped, nil)
		exact = c.ask(hour, leaseOf(1, 4, hour, lease.Exact, hour+2*minute))
		c.ask(hour+10, leaseOf(1, 4, hour, lease.Now, 0))
	})
	l := c.lease(exact)
	c.expect(len(l.Ran) == 1 && l.Ran[0].From <= l.When+1, "the exact lease ran %v", l.Ran)
}

func TestALargeWorkerGetsThePlaceThatSmallOnesGiveUp(t *testing.T) {
	c := newCampus(t, 1, recycle.ByShelving)
	lab := &c.cloud.Pools[0]
	lab.MaxVMs, lab.Types = 1, append(lab.Types, providers.Type{Name: "fat", Resources: size(2, 0, 32), MIPS: 1000})
	large := bag(1, 600, 0)
	large.Tasks[0].Resources, large.Tasks[0].PrivateOnly = size(1, 0, 30), true
	c.submit(0, bag(4, 600, 0))
	c.submit(5*minute, large)
	c.play(0, func() {})
	c.expect(c.result.Jobs[1].Finish < hour, "the job ended as %+v", c.result.Jobs[1])
}

func TestAPinCallsOffARecyclingUnderWay(t *testing.T) {
	c := newCampus(t, 1, recycle.BySnapshot)
	var vm tenant
	c.play(2*hour, func() {
		vm = c.idle("notebook", 8)
		c.ask(hour, steward.Create{Name: "new", Machine: machine(8)})
		c.ask(hour+minute, steward.Pin{VM: vm.id, Pinned: true})
	})
	c.expect(vm.running() && len(c.recycled()) == 0 && c.Cloud.HostLoads()[0] < 1, "the host bears %v", c.Cloud.HostLoads())
	c.expect(len(c.Cloud.Strays()) == 0, "it left %q", c.Cloud.Strays())
}

func TestALeaseWithNoSlackDoesNotWaitForARecycling(t *testing.T) {
	c := newCampus(t, 1, recycle.ByShelving)
	var tight *steward.Answer
	c.submit(50*minute, bag(40, 700, 0))
	c.play(2*hour, func() {
		c.idle("idle", 2)
		c.busy("busy", 2)
		tight = c.ask(hour, leaseOf(2, 1, 600, lease.ByDeadline, hour+790))
	})
	l := c.lease(tight)
	c.expect(len(l.Ran) == 1 && l.Ran[0].To <= l.When+1, "it ran %v", l.Ran)
}

// twoSizes is a job whose small tasks follow a large one, on a pool with a type for each.
func (c *campus) twoSizes(at float64) {
	lab := &c.cloud.Pools[0]
	lab.Types = append(lab.Types, providers.Type{Name: "half", Resources: size(2, 0, 8), MIPS: 1000})
	job := bag(1, 600, 0)
	job.Tasks = append(job.Tasks, task("large", 600, "t0"))
	for i := range 6 {
		job.Tasks = append(job.Tasks, task(fmt.Sprint("last", i), 600, "large"))
	}
	job.Tasks[1].Resources, job.Terms.Budget = size(4, 0, 1), new(0.0)
	c.submit(at, job)
}

func TestALargeWorkerStartsOnceKeptDisksHaveLeftItQuota(t *testing.T) {
	c := newCampus(t, 1, recycle.ByShelving)
	c.quota(6)
	c.twoSizes(30 * minute)
	c.play(0, func() { c.ask(minute, leaseOf(1, 4, 10*minute, lease.Now, 0)) })
	c.expect(c.result.Jobs[0].Finish < 2*hour, "the job ended as %+v", c.result.Jobs[0])
}

func TestASmallWorkerDoesNotKeepTheRoomOfALargeOneThatItWaitsFor(t *testing.T) {
	c := newCampus(t, 1, recycle.ByShelving)
	c.twoSizes(minute)
	c.play(0, func() {
		c.busy("stays", 4)
		leaves := c.busy("leaves", 2)
		c.At(hour, func() { _ = leaves.Do(recycle.Delete) })
	})
	c.expect(c.result.Jobs[0].Finish < 2*hour, "the job ended as %+v", c.result.Jobs[0])
}

func (c *campus) quota(cores int32) {
	c.private.Site.Quotas = []providers.Quota{{Project: "lab", Left: size(cores, 0, 1000), Servers: 10}}
}

func (c *campus) expectOnTime(a *steward.Answer) {
	c.t.Helper()
	l := c.lease(a)
	c.expect(len(l.Ran) == 1 && l.Ran[0].From <= l.When+1 && ran(l) >= l.Duration-1, "the lease for %v ran %v", l.When, l.Ran)
}

func TestLeasesShareTheQuotaWithEachOtherAndTheirKeptDisks(t *testing.T) {
	c := newCampus(t, 2, recycle.ByShelving)
	c.quota(8)
	var first, beside, onDisks, flexible *steward.Answer
	c.play(8*hour, func() {
		first = c.ask(minute, leaseOf(2, 4, hour, lease.Exact, 2*hour))
		beside = c.ask(minute, leaseOf(1, 4, hour, lease.Exact, 2*hour))
		onDisks = c.ask(minute, leaseOf(1, 4, hour, lease.Exact, 3.5*hour))
		flexible = c.ask(minute, leaseOf(1, 4, 2*hour, lease.ByDeadline, 7*hour))
	})
	c.expectOnTime(first)
	for _, a := range []*steward.Answer{beside, onDisks} {
		r := refusal(a)
		c.expect(r != nil && strings.Contains(r.Reason, "quota") && r.Earliest > 4*hour && r.Earliest < 4.2*hour, "it was answered with %v", a.Err)
	}
	l := c.lease(flexible)
	c.expect(len(l.Ran) == 1 && l.Ran[0].From > 4*hour && !l.AtRisk && ran(l) >= 2*hour-1, "the flexible one ran %v", l.Ran)
}

func TestANewVMLeavesALeaseItsQuota(t *testing.T) {
	c := newCampus(t, 2, recycle.ByShelving)
	c.quota(8)
	var exact, large, small *steward.Answer
	c.play(4*hour, func() {
		exact = c.ask(minute, leaseOf(3, 2, hour, lease.Exact, 2*hour))
		large = c.ask(hour, steward.Create{Name: "large", Machine: machine(4)})
		small = c.ask(hour, steward.Create{Name: "small", Machine: machine(2)})
	})
	c.expectOnTime(exact)
	c.expect(refusal(large) != nil && strings.Contains(large.Err.Error(), "quota") && small.Err == nil, "they were answered with %v and %v", large.Err, small.Err)
}

func TestWorkersOnOtherHostsGiveALeaseItsQuota(t *testing.T) {
	c := newCampus(t, 3, recycle.ByShelving)
	c.quota(16)
	c.submit(30*minute, bag(200, 700, 0))
	var exact *steward.Answer
	c.play(4*hour, func() { exact = c.ask(minute, leaseOf(3, 4, hour, lease.Exact, 2*hour)) })
	c.expectOnTime(exact)
	c.expect(c.result.Jobs[0].Finish < 6*hour, "the job ended as %+v", c.result.Jobs[0])
}

func TestAVMThatALeaseCountsOnGoesBeforeItIsUsedAgain(t *testing.T) {
	c := newCampus(t, 1, recycle.ByShelving)
	var exact *steward.Answer
	c.play(6*hour, func() {
		c.add("nightly", machine(8).Size, providers.Active, func(t float64) simulated.Load {
			if t > 3.5*hour {
				return simulated.Load{CPU: 8}
			}
			return simulated.Load{}
		}, "night")
		c.ask(minute, wakeup("0 23 * * *", hour, "night"))
		exact = c.ask(hour, leaseOf(1, 8, hour, lease.Exact, 4*hour))
	})
	c.expectOnTime(exact)
}

func TestAShortStayEndsInTimeForTheLeaseAfterIt(t *testing.T) {
	c := newCampus(t, 1, recycle.ByShelving)
	var exact *steward.Answer
	c.play(4*hour, func() {
		c.add("nightly", machine(8).Size, providers.Shelved, simulated.Steady(0), "night")
		c.ask(minute, wakeup("0 2 * * *", minute, "night"))
		exact = c.ask(hour, leaseOf(1, 8, hour, lease.Exact, 2*hour+17*minute))
	})
	c.expectOnTime(exact)
}

func TestKeptDisksHoldTheirQuotaWhateverComesOfReopeningThem(t *testing.T) {
	for name, deadline := range map[string]float64{"it waits": 0, "it is refused": hour} {
		t.Run(name, func(t *testing.T) {
			c := newCampus(t, 1, recycle.ByShelving)
			c.private.Settings.Overbook.Strategy = overbook.None
			c.quota(10)
			var next *steward.Answer
			c.play(6*hour, func() {
				first := leaseOf(1, 4, 10*minute, lease.Now, 0)
				first.Keep = 3 * hour
				c.ask(minute, first)
				c.ask(30*minute, leaseOf(3, 2, hour, lease.Now, 0))
				c.ask(40*minute, steward.ExtendLease{ID: "1", By: 10 * minute, Deadline: deadline})
				next = c.ask(45*minute, leaseOf(1, 2, 10*minute, lease.Exact, hour))
			})
			c.expect(refusal(next) != nil, "a lease was promised the quota of the kept disks")
		})
	}
}

func TestANewVMDoesNotWinAWorkersRoomThatALeaseIsPromised(t *testing.T) {
	c := newCampus(t, 1, recycle.ByShelving)
	c.private.Settings.Overbook.Strategy = overbook.None
	c.submit(minute, bag(8, 40*minute, 0))
	var exact *steward.Answer
	c.play(5*hour, func() {
		c.busy("busy", 4)
		exact = c.ask(5*minute, leaseOf(1, 4, hour, lease.Exact, 3*hour))
		c.ask(6*minute, steward.Create{Name: "new", Machine: machine(4), Pinned: true})
	})
	c.expectOnTime(exact)
}

func TestALeaseDoesNotMoveToRoomThatIsStillBeingCleared(t *testing.T) {
	c := newCampus(t, 2, recycle.ByShelving)
	var exact *steward.Answer
	c.play(2*hour, func() {
		c.on("host1", 6, 6)
		leaves := c.on("host1", 4, 4)
		exact = c.ask(30*minute, leaseOf(1, 2, 10*minute, lease.Exact, hour))
		c.ask(hour-90, steward.Sleep{VM: leaves.id})
	})
	c.expectOnTime(exact)
}

func TestALeaseThatIsDueTakesAWorkersRoomRatherThanWaitForDisksToBeKept(t *testing.T) {
	c := newCampus(t, 1, recycle.ByShelving)
	var exact *steward.Answer
	c.submit(hour-minute, bag(4, hour, 0))
	c.play(3*hour, func() {
		c.ask(minute, leaseOf(1, 4, hour-3*minute, lease.Now, 0))
		exact = c.ask(2*minute, leaseOf(1, 4, hour, lease.Exact, hour))
	})
	c.expectOnTime(exact)
}

func TestALeaseThatIsDueTakesAWorkersQuotaRatherThanWaitForASnapshot(t *testing.T) {
	c := newCampus(t, 2, recycle.BySnapshot)
	c.quota(8)
	var exact *steward.Answer
	c.submit(hour-minute, bag(4, hour, 0))
	c.play(4*hour, func() {
		leaves := c.on("host2", 4, 4)
		exact = c.ask(minute, leaseOf(1, 4, 10*minute, lease.Exact, hour))
		c.ask(hour-90, steward.Sleep{VM: leaves.id})
	})
	c.expectOnTime(exact)
}

func TestALeaseThatRecyclesDoesNotMakeAnotherWaitInItsPlace(t *testing.T) {
	c := newCampus(t, 2, recycle.ByShelving)
	var exact, now *steward.Answer
	c.play(3*hour, func() {
		c.on("host1", 4, 4)
		c.on("host1", 4, 0)
		c.on("host2", 4, 4)
		exact = c.ask(30*minute, leaseOf(1, 4, hour, lease.Exact, hour+minute))
		now = c.ask(hour, leaseOf(1, 4, hour, lease.Now, 0))
	})
	c.expectOnTime(exact)
	c.expect(ran(c.lease(now)) >= hour-1, "the other ran %v", c.lease(now).Ran)
}

func TestAWakeupDoesNotMoveALeaseToRoomThatIsStillInUse(t *testing.T) {
	c := newCampus(t, 2, recycle.ByShelving)
	var exact *steward.Answer
	c.play(3*hour, func() {
		c.on("host1", 4, 4)
		c.ask(minute, steward.Sleep{VM: c.on("host1", 4, 0, "night").id})
		c.on("host2", 4, 4)
		c.on("host2", 4, 0, "night")
		exact = c.ask(30*minute, leaseOf(1, 4, hour, lease.Exact, hour+minute))
		c.ask(hour, wakeup("30 1 * * *", hour, "night"))
	})
	c.expectOnTime(exact)
}

func TestALeaseIsNotPromisedTheRestOfAStayThatBeginsWithNoRoom(t *testing.T) {
	c := newCampus(t, 1, recycle.ByShelving)
	var exact *steward.Answer
	c.play(4*hour, func() {
		c.add("nightly", machine(8).Size, providers.Shelved, simulated.Steady(8), "night")
		c.ask(minute, leaseOf(1, 8, hour, lease.Now, 0))
		c.ask(2*minute, wakeup("0 1 * * *", 2*hour, "night"))
		exact = c.ask(3*minute, leaseOf(1, 8, 10*minute, lease.Exact, 2*hour))
	})
	c.expect(refusal(exact) != nil, "a lease was promised the room of the stay")
}

func TestAVMThatWillStayUpIsBookedForGood(t *testing.T) {
	for name, wake := range map[string]func(*campus, tenant){
		"it is pinned": func(c *campus, vm tenant) {
			c.ask(2*minute, steward.Pin{VM: vm.id, Pinned: true})
			c.ask(2*minute, wakeup("0 2 * * *", minute, "night"))
		},
		"it waits for room": func(c *campus, vm tenant) { c.ask(2*minute, steward.Rouse{VM: vm.id}) },
	} {
		t.Run(name, func(t *testing.T) {
			c := newCampus(t, 1, recycle.ByShelving)
			var exact *steward.Answer
			c.play(hour, func() {
				c.ask(minute, leaseOf(1, 8, hour, lease.Now, 0))
				wake(c, c.add("sleeper", machine(8).Size, providers.Shelved, simulated.Steady(8), "night"))
				exact = c.ask(3*minute, leaseOf(1, 8, hour, lease.Exact, 6*hour))
			})
			c.expect(refusal(exact) != nil, "a lease was promised its room")
		})
	}
}

func TestAWakeupDoesNotOverbookAPinnedVMIntoALeasesRoom(t *testing.T) {
	c := newCampus(t, 1, recycle.ByShelving)
	c.private.Settings.Overbook.Strategy = overbook.Forecast
	var exact *steward.Answer
	c.play(2*day+4*hour, func() {
		c.ask(minute, steward.Pin{VM: c.idle("quiet", 4).id, Pinned: true})
		c.ask(minute, steward.Pin{VM: c.add("sleeper", machine(2).Size, providers.Shelved, simulated.Steady(0), "night").id, Pinned: true})
		exact = c.ask(2*day, leaseOf(1, 4, hour, lease.Exact, 2*day+2*hour))
		c.ask(2*day, wakeup("0 1 * * *", minute, "night"))
	})
	c.expectOnTime(exact)
}

func TestALeaseThatLostItsPlaceRecyclesWhereItCannotYetOverbook(t *testing.T) {
	c := newCampus(t, 1, recycle.ByShelving)
	c.private.Settings.Overbook.Strategy = overbook.Forecast
	var exact *steward.Answer
	c.play(2*day+4*hour, func() {
		exact = c.ask(minute, leaseOf(1, 4, hour, lease.Exact, 2*day))
		c.At(hour, func() { c.idle("stranger", 8) })
	})
	c.expectOnTime(exact)
}

func TestRemovingAWakeupLeavesALeaseTheRoomOfItsIdleVM(t *testing.T) {
	c := newCampus(t, 1, recycle.ByShelving)
	var exact *steward.Answer
	c.play(5*hour, func() {
		c.on("host1", 8, 0, "night")
		c.ask(minute, wakeup("0 2 * * *", 5*minute, "night"))
		exact = c.ask(30*minute, leaseOf(1, 8, hour, lease.Exact, 3*hour))
		c.ask(hour, steward.RemoveWakeup{ID: "1"})
	})
	c.expectOnTime(exact)
	c.expect(len(c.times(steward.LeaseAtRisk)) == 0, "it lost its place")
}

func TestWakingARunningVMDoesNotKeepItPastItsStay(t *testing.T) {
	c := newCampus(t, 1, recycle.ByShelving)
	c.private.Settings.Idle.Horizon = hour
	var exact *steward.Answer
	c.play(4*hour, func() {
		vm := c.on("host1", 8, 0, "night")
		c.ask(minute, wakeup("10 0 * * *", 30*minute, "night"))
		exact = c.ask(15*minute, leaseOf(1, 8, hour, lease.Exact, 56*minute))
		c.ask(20*minute, steward.Rouse{VM: vm.id})
		c.ask(38*minute, steward.Rouse{VM: vm.id})
	})
	c.expectOnTime(exact)
}

func TestAnOwnerWhoRecyclesOneOfALeasesVictimsDoesNotSpareTheOthers(t *testing.T) {
	c := newCampus(t, 1, recycle.ByShelving)
	var exact *steward.Answer
	c.play(3*hour, func() {
		c.on("host1", 4, 0)
		victim := c.on("host1", 4, 0)
		exact = c.ask(hour, leaseOf(1, 8, hour, lease.Exact, hour+5*minute))
		c.ask(hour, steward.Sleep{VM: victim.id})
	})
	c.expectOnTime(exact)
	c.expect(len(c.times(steward.LeaseAtRisk)) == 0, "it lost its place")
}

func TestAWakeupDoesNotStayUntilItIsTooLateToClearALeasesRoom(t *testing.T) {
	c := newCampus(t, 1, recycle.ByShelving)
	var exact *steward.Answer
	c.play(5*hour, func() {
		night := c.on("host1", 8, 0, "night")
		c.ask(minute, steward.Sleep{VM: night.id})
		exact = c.ask(30*minute, leaseOf(1, 8, hour, lease.Exact, 3*hour))
		c.ask(hour, wakeup("0 2 * * *", 58*minute, "night"))
	})
	c.expectOnTime(exact)
}

func TestALeaseIsNotPromisedTheRoomOfAVMThatStillRunsAsItsBookingEnds(t *testing.T) {
	c := newCampus(t, 1, recycle.ByShelving)
	settings := c.private.Settings
	ends := hour + 10*minute + settings.Idle.IdleFor + settings.Recycling
	var tight, loose *steward.Answer
	c.play(3*hour, func() {
		c.on("host1", 8, 0, "night")
		c.ask(minute, wakeup("0 1 * * *", 10*minute, "night"))
		tight = c.ask(ends-30, leaseOf(1, 8, hour, lease.ByDeadline, ends+hour+minute))
		loose = c.ask(ends-30, leaseOf(1, 8, hour, lease.ByDeadline, ends+hour+5*minute))
	})
	c.expect(refusal(tight) != nil, "with no time to recycle, the answer was %+v", tight)
	c.expectOnTime(loose)
}

func TestAnOverbookedLeaseAllowsForTheKeepingOfAnothersDisks(t *testing.T) {
	c := newCampus(t, 1, recycle.ByShelving)
	c.private.Settings.Overbook.Strategy = overbook.Forecast
	var tight, loose *steward.Answer
	c.play(6*hour, func() {
		c.on("host1", 8, 2)
		c.ask(3*hour, leaseOf(1, 4, 10*minute, lease.Now, 0))
		tight = c.ask(3*hour+11*minute, leaseOf(1, 4, 5*minute, lease.ByDeadline, 3*hour+17*minute))
		loose = c.ask(3*hour+11*minute, leaseOf(1, 4, 5*minute, lease.ByDeadline, 4*hour))
	})
	c.expect(refusal(tight) != nil, "with no time to wait, the answer was %+v", tight)
	c.expectOnTime(loose)
}

func TestALeaseIsNotPromisedTheRoomOfAVMThatAPinHasTurnedBack(t *testing.T) {
	c := newCampus(t, 1, recycle.BySnapshot)
	var asked *steward.Answer
	c.play(3*hour, func() {
		vm := c.idle("notebook", 8)
		c.ask(hour, steward.Sleep{VM: vm.id})
		c.ask(hour+minute, steward.Pin{VM: vm.id, Pinned: true})
		asked = c.ask(hour+2*minute, leaseOf(1, 8, 10*minute, lease.ByDeadline, 2*hour))
	})
	c.expect(refusal(asked) != nil, "the answer was %+v", asked)
}
