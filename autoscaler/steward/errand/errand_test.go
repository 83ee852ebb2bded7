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

// recycleThrough has a running VM recycled from time 0, while the cloud meets the mishaps of each moment.
func recycleThrough(t *testing.T, expires float64, mishaps func(now float64) simulated.Mishaps) (steward.Recycled, providers.GuestState) {
	t.Helper()
	now, size := 0.0, jobs.Resources{CPUs: 2}
	site := simulated.Site{Hosts: []providers.Host{{Name: "host", Physical: size}}, Times: simulated.PaperTimes}
	cloud := simulated.NewPrivate(site, rand.New(rand.NewPCG(1, 1)), func() float64 { return now })
	vm, err := cloud.Add(simulated.Tenant{Guest: providers.Guest{Size: size}})
	if err != nil {
		t.Fatal(err)
	}
	guest, _ := vm.Guest()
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

func TestAVMThatCameUpDuringAnOutageHasWoken(t *testing.T) {
	for from := 1000.0; from < 1080; from += 10 {
		now, size := 0.0, jobs.Resources{CPUs: 2}
		site := simulated.Site{Hosts: []providers.Host{{Name: "host", Physical: size}}, Times: simulated.PaperTimes}
		cloud := simulated.NewPrivate(site, rand.New(rand.NewPCG(1, 1)), func() float64 { return now })
		vm, _ := cloud.Add(simulated.Tenant{Guest: providers.Guest{Size: size}})
		guest, _ := vm.Guest()
		e := errand.Errand{VM: guest.ID}
		var last steward.Event
		for i, order := range []steward.Action{steward.Recycle{VM: guest.ID, Server: guest}, steward.Wake{VM: guest.ID, Server: guest}} {
			now = 1000 * float64(i)
			for e.Take(order); e.Busy(); now += 10 {
				cloud.SetMishaps(outage(from, from+600)(now))
				last, _ = e.Advance(t.Context(), cloud, recycle.BySnapshot, now)
			}
		}
		if _, runs := vm.Guest(); runs != (last.(steward.Woken).Err == nil) {
			t.Errorf("with an outage from %v the answer is %+v, and that it runs is %v", from, last, runs)
		}
	}
}
