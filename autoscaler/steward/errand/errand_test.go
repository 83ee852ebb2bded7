package errand_test

import (
	"math/rand/v2"
	"testing"

	"github.com/spillway/spillway/autoscaler/steward"
	"github.com/spillway/spillway/autoscaler/steward/errand"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/recycle"
	"github.com/spillway/spillway/providers/simulated"
)

// oneVM returns a cloud on a clock, and the VM that runs there.
func oneVM(t *testing.T, now *float64) (*simulated.Private, simulated.VM, providers.Guest) {
	t.Helper()
	size := jobs.Resources{CPUs: 2}
	site := simulated.Site{Hosts: []providers.Host{{Name: "host", Physical: size}}, Times: simulated.PaperTimes}
	cloud := simulated.NewPrivate(site, rand.New(rand.NewPCG(1, 1)), func() float64 { return *now })
	vm, err := cloud.Add(simulated.Tenant{Guest: providers.Guest{Size: size}})
	if err != nil {
		t.Fatal(err)
	}
	guest, _ := vm.Guest()
	return cloud, vm, guest
}

// recycleThrough has a running VM recycled from time 0, while the cloud meets the mishaps of each moment.
func recycleThrough(t *testing.T, expires float64, mishaps func(now float64) simulated.Mishaps) (steward.Recycled, providers.GuestState) {
	t.Helper()
	now := 0.0
	cloud, vm, guest := oneVM(t, &now)
	e := errand.Errand{VM: guest.ID}
	for e.Take(steward.Recycle{VM: guest.ID, Server: guest, Expires: expires}); now < 3600; now += 10 {
		cloud.SetMishaps(mishaps(now))
		event, _ := e.Advance(t.Context(), cloud, recycle.ByShelving, now)
		if answer, ok := event.(steward.Recycled); ok {
			guest, _ = vm.Guest()
			return answer, guest.State
		}
	}
	t.Fatalf("there is no answer, at %+v", e.Passage)
	return steward.Recycled{}, ""
}

func outage(from, to float64) func(float64) simulated.Mishaps {
	return func(now float64) simulated.Mishaps {
		if from <= now && now < to {
			return simulated.Mishaps{FailedCall: 1}
		}
		return simulated.Mishaps{}
	}
}

func TestAVMIsNotStoppedOnAnOldLook(t *testing.T) {
	if answer, state := recycleThrough(t, 120, outage(0, 150)); answer.Err == nil || state != providers.Active {
		t.Errorf("after an outage it is %s, with the error %v", state, answer.Err)
	}
	if answer, state := recycleThrough(t, 120, outage(0, 50)); answer.Err != nil || state != providers.Shelved {
		t.Errorf("in time it is %s, with the error %v", state, answer.Err)
	}
}

func TestAnOutageNeverLeavesAVMStopped(t *testing.T) {
	for from := 0.0; from < 400; from += 10 {
		answer, state := recycleThrough(t, 0, func(now float64) simulated.Mishaps {
			m := outage(from, from+600)(now)
			m.FailedSnapshot = 1
			return m
		})
		if answer.Err == nil || state != providers.Active {
			t.Errorf("with an outage from %v it is %s, with the error %v", from, state, answer.Err)
		}
	}
}

func TestAVMIsNotStoppedOnALookFromTheFuture(t *testing.T) {
	now := 2000.0
	cloud, vm, guest := oneVM(t, &now)
	e := errand.Errand{VM: guest.ID}
	for e.Take(steward.Recycle{VM: guest.ID, Server: guest, Expires: now + 120}); e.Busy(); now += 10 {
		clock := now
		if e.Passage.Step == recycle.Stopping {
			clock -= 1000
		}
		_, _ = e.Advance(t.Context(), cloud, recycle.ByShelving, clock)
	}
	if guest, _ = vm.Guest(); guest.State != providers.Active {
		t.Errorf("it is %s", guest.State)
	}
}

// afterSleep has a VM recycled by a snapshot, and returns the answer to the next order, which is given at 1000.
func afterSleep(t *testing.T, next func(providers.Guest) steward.Action, mishaps func(float64) simulated.Mishaps) (last steward.Event, vm simulated.VM) {
	t.Helper()
	now := 0.0
	cloud, vm, guest := oneVM(t, &now)
	e := errand.Errand{VM: guest.ID}
	for i, order := range []steward.Action{steward.Recycle{VM: guest.ID, Server: guest}, next(guest)} {
		now = 1000 * float64(i)
		for e.Take(order); e.Busy(); now += 10 {
			cloud.SetMishaps(mishaps(now))
			last, _ = e.Advance(t.Context(), cloud, recycle.BySnapshot, now)
		}
	}
	return last, vm
}

func TestAVMThatCameUpDuringAnOutageHasWoken(t *testing.T) {
	for from := 1000.0; from < 1080; from += 10 {
		last, vm := afterSleep(t, func(g providers.Guest) steward.Action { return steward.Wake{VM: g.ID, Server: g} }, outage(from, from+600))
		if _, runs := vm.Guest(); runs != (last.(steward.Woken).Err == nil) {
			t.Errorf("with an outage from %v the answer is %+v, and that it runs is %v", from, last, runs)
		}
	}
}

func TestADeletionOutlastsAnOutage(t *testing.T) {
	for from := 1000.0; from < 1080; from += 10 {
		last, _ := afterSleep(t, func(g providers.Guest) steward.Action { return steward.Discard{VM: g.ID, Server: g} }, outage(from, from+600))
		if err := last.(steward.Discarded).Err; err != nil {
			t.Errorf("with an outage from %v: %v", from, err)
		}
	}
}
