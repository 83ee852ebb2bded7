package simulator_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/spillway/spillway/autoscaler/steward"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/recycle"
	"github.com/spillway/spillway/providers/simulated"
)

func TestFigure6FourTinyVMsMakeWayForOneSmall(t *testing.T) {
	eachMethod(t, func(t *testing.T, method recycle.Method) {
		c := newCampus(t, 1, method)
		c.private.Site.Hosts[0].Physical, c.private.Site.Hosts[0].Ceiling = size(16, 0, 4), size(16, 0, 4)
		c.play(2*hour, func() {
			for i := range 8 {
				state := providers.Active
				if i >= 4 {
					state = providers.Paused
				}
				c.add(fmt.Sprint("tiny", i), jobs.Resources{CPUs: 1, Memory: gib / 2}, state, simulated.Steady(0))
			}
			c.ask(hour, steward.Create{Name: "small", Machine: machine(1)})
		})
		c.expect(slices.Equal(c.recycled(), []string{"tiny4", "tiny5", "tiny6", "tiny7"}), "recycled %q, want the paused ones", c.recycled())
		made := c.Steward.Guests()[0]
		c.expect(made.Status == "active" && made.Decision.Rung == steward.Recycling, "the new VM is %+v", made)
		c.expect(len(c.Cloud.Strays()) == 0, "left %q", c.Cloud.Strays())
	})
}

func TestFigure7PinnedAndBusyVMsAreNeverRecycled(t *testing.T) {
	c := newCampus(t, 1, recycle.ByShelving)
	var made *steward.Answer
	c.play(2*hour, func() {
		c.busy("busy", 2)
		c.add("unmeasured", machine(2).Size, providers.Active, nil)
		c.ask(1, steward.Pin{VM: c.idle("pinned", 4).id, Pinned: true})
		made = c.ask(hour, steward.Create{Name: "new", Machine: machine(2)})
	})
	c.expect(len(c.recycled()) == 0 && refusal(made) != nil && strings.Contains(made.Err.Error(), "unpin"), "answered %v", made.Err)
}

func TestAVMThatHasJustTurnedBusyIsSpared(t *testing.T) {
	c := newCampus(t, 1, recycle.ByShelving)
	c.private.SurveyEvery = 5 * minute
	c.play(2*hour, func() {
		first := c.idle("first", 4)
		c.idle("second", 4)
		c.At(hour+1, func() { first.SetLoad(simulated.Steady(1)) })
		c.ask(hour+2*minute, steward.Create{Name: "new", Machine: machine(4)})
	})
	c.expect(slices.Equal(c.recycled(), []string{"second"}), "recycled %q", c.recycled())
}

func TestAWakeRecyclesOthersOrLeavesTheVMSafe(t *testing.T) {
	eachMethod(t, func(t *testing.T, method recycle.Method) {
		c := newCampus(t, 1, method)
		var sleeper tenant
		c.play(6*hour, func() {
			sleeper = c.idle("sleeper", 8)
			c.ask(hour, steward.Sleep{VM: sleeper.id})
			c.At(2*hour, func() {
				other := c.busy("other", 8)
				c.At(4*hour, func() { other.SetLoad(simulated.Steady(0)) })
			})
			c.ask(3*hour, steward.Rouse{VM: sleeper.id, Why: "somebody connected"})
			c.At(4*hour, func() {
				c.expect(!sleeper.running() && len(c.times(steward.WakeFailed)) == 1, "the owner was not told once")
			})
			c.ask(5*hour+50*minute, steward.Rouse{VM: sleeper.id, Why: "somebody connected"})
		})
		c.expect(sleeper.running() && slices.Equal(c.recycled(), []string{"other", "sleeper"}), "recycled %q", c.recycled())
	})
}

func TestAWakeTakesItsRoomBackFromWorkWithNoDeadline(t *testing.T) {
	c := newCampus(t, 1, recycle.ByShelving)
	c.submit(hour, bag(64, 1000, 0))
	c.play(2*hour, func() {
		desk := c.add("desk", machine(8).Size, providers.Stopped, simulated.Steady(1))
		c.ask(hour+30*minute, steward.Rouse{VM: desk.id, Why: "somebody connected"})
		c.At(hour+32*minute, func() { c.expect(desk.running(), "it has not woken") })
		c.At(3*hour, func() { desk.SetLoad(simulated.Steady(0)) })
	})
	c.expect(c.result.Jobs[0].OnTime() && c.result.Trace.Cost == 0, "the job ended as %+v", c.result.Jobs[0])
}

// The paper's groups, on a host that holds only some of them beside a VM that is always busy.
func TestFigure10EveryWakeIsOnTimeForFourDays(t *testing.T) {
	eachMethod(t, func(t *testing.T, method recycle.Method) {
		c := newCampus(t, 1, method)
		c.submit(day, bag(2000, 300, 0)) // it would take any room that was not reserved
		wakes, late := 0, 0
		group := func(name string, vms int, cores int32, hours []float64, stay float64) {
			working := func(t float64) bool {
				return slices.ContainsFunc(hours, func(h float64) bool { return math.Mod(t+day-h*hour, day) < stay })
			}
			for i := range vms {
				vm := c.add(fmt.Sprint(name, "-", i), machine(cores).Size, providers.Shelved, func(t float64) simulated.Load {
					if working(t) {
						return simulated.Load{CPU: 1}
					}
					return simulated.Load{}
				}, name)
				for _, h := range hours {
					for at := h * hour; at < 4*day; at += day {
						c.At(at, func() {
							if wakes++; !vm.running() {
								late++
							}
						})
					}
				}
			}
			c.ask(1, wakeup("0 "+strings.Trim(strings.ReplaceAll(fmt.Sprint(hours), " ", ","), "[]")+" * * *", stay, name))
		}
		c.private.Site.Hosts[0].Physical.CPUs = 10
		c.play(4*day, func() {
			c.busy("standard", 2)
			group("group1", 2, 2, []float64{12}, 3*hour)
			group("group2", 2, 2, []float64{4, 16}, 2*hour)
			group("group3", 1, 4, []float64{22}, 12*hour)
		})
		c.expect(wakes == 28 && late == 0, "%d of %d wakes were late", late, wakes)
		c.expect(len(c.recycled()) > 10 && len(c.started) > 0, "the groups did not have to take turns")
		t.Logf("%d wakes, %d late, %d recyclings", wakes, late, len(c.recycled()))
	})
}

// meanWait is for room, on a cloud full of idle VMs, by new VMs that come unannounced and by wakeups.
func meanWait(t *testing.T, reactive bool) float64 {
	c, rng := newCampus(t, 8, recycle.BySnapshot), rand.New(rand.NewPCG(1, 1))
	if c.private.Settings.Reactive = reactive; !reactive {
		c.private.Settings.Headroom = machine(2).Size
	}
	c.private.Settings.Idle.Horizon = 0
	var total, requests float64
	await := func(since float64, ready func() bool) {
		var look func()
		look = func() {
			if ready() {
				total, requests = total+c.Now()-since-simulated.PaperTimes.Boot, requests+1
			} else {
				c.At(c.Now()+1, look)
			}
		}
		c.At(since, look)
	}
	c.play(day, func() {
		for i := range 32 {
			c.idle(fmt.Sprint("idle", i), 2)
		}
		for i := range 10 {
			name, at := fmt.Sprint("timed", i), 2+rng.IntN(20)
			timed := c.add(name, machine(2).Size, providers.Shelved, simulated.Steady(0), name)
			c.ask(1, wakeup(fmt.Sprintf("%d %d * * *", 5*i+5, at), hour, name))
			await(float64(at)*hour+float64(5*i)*minute, timed.running)
		}
		for i := range 20 {
			at := hour + 22*hour*rng.Float64()
			made := c.ask(at, steward.Create{Name: fmt.Sprint("new", i), Machine: machine(2)})
			await(at, func() bool {
				return slices.ContainsFunc(c.Steward.Guests(), func(g steward.GuestStatus) bool { return g.ID == made.ID && g.Status == "active" })
			})
		}
	})
	c.expect(requests == 30, "%v of 30 requests were met", requests)
	return total / requests
}

func TestRecyclingAheadAtLeastHalvesTheWaitForRoom(t *testing.T) {
	reactive, ahead := meanWait(t, true), meanWait(t, false)
	t.Logf("mean wait for room: %.0f s reactive, %.0f s ahead of need", reactive, ahead)
	if reactive < simulated.PaperTimes.Snapshot*0.9 || ahead > reactive/2 {
		t.Errorf("the mean wait is %v s when reactive, and %v s when ahead of need", reactive, ahead)
	}
}

func TestAStoppedVMsSnapshotIsReadyAheadOfNeed(t *testing.T) {
	c := newCampus(t, 1, recycle.BySnapshot)
	c.play(2*hour, func() {
		c.add("stopped", machine(8).Size, providers.Stopped, nil)
		c.ask(hour, steward.Create{Name: "new", Machine: machine(8)})
	})
	times := c.times(steward.VMRecycled)
	c.expect(len(times) == 1 && times[0] < hour+10, "recycled at %v", times)
}

func TestSnapshotsWinQuota(t *testing.T) {
	eachMethod(t, func(t *testing.T, method recycle.Method) {
		c := newCampus(t, 2, method)
		c.private.Site.Quotas = []providers.Quota{{Project: "lab", Left: size(4, 0, 64), Servers: 10}}
		var made *steward.Answer
		c.play(2*hour, func() {
			c.idle("idle", 4)
			made = c.ask(hour, steward.Create{Name: "new", Machine: machine(4)})
		})
		if method == recycle.BySnapshot {
			c.expect(made.Err == nil && c.Steward.Guests()[0].Status == "active", "answered %v", made.Err)
		} else {
			c.expect(refusal(made) != nil && strings.Contains(made.Err.Error(), "quota") && len(c.recycled()) == 0, "answered %v", made.Err)
		}
	})
}
