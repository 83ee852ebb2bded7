package simulator_test

import (
	"testing"

	"github.com/spillway/spillway/autoscaler/lease"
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
