package controller_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/providers"
)

func TestEachRefusalHasItsReaction(t *testing.T) {
	overQuota := []autoscaler.Loss{autoscaler.OverQuota}
	for name, test := range map[string]struct {
		errors []error
		losses []autoscaler.Loss
	}{
		"quota":              {[]error{providers.ErrQuota}, overQuota},
		"brief throttling":   {slices.Repeat([]error{providers.ErrThrottled}, 3), nil},
		"lasting throttling": {slices.Repeat([]error{providers.ErrThrottled}, 4), overQuota},
	} {
		t.Run(name, func(t *testing.T) {
			withBed(t, func(b *bed) {
				b.startErrors = test.errors
				b.start()
				b.finish(b.submit("job"))
				b.expectLosses(test.losses...)
			})
		})
	}
}

func TestVMsThatNeverJoinPauseTheirPool(t *testing.T) {
	withBed(t, func(b *bed) {
		b.mute = 100
		b.start()
		<-b.submit("job").Ended()
		err := b.Close(time.Hour)
		if err == nil || !strings.Contains(err.Error(), "paused") || !strings.Contains(err.Error(), "can reach this machine") {
			b.t.Errorf("Close returned %v", err)
		}
		if started := 100 - b.mute; started != 3 || len(b.vms) > 0 {
			b.t.Errorf("%d VMs were started, and %v are left", started, b.vms)
		}
	})
}

func TestAVMThatIsBeingSetUpIsWaitedFor(t *testing.T) {
	withBed(t, func(b *bed) {
		b.mute = 1
		b.start()
		job := b.submit("job")
		for step := range 60 {
			time.Sleep(10 * time.Second)
			b.locked(func() {
				for _, l := range b.listeners {
					if l.Booting(); step == 59 {
						l.Reachable(true)
					}
				}
			})
		}
		b.finish(job)
		b.expectLosses()
	})
}

func TestAStartOfUnknownOutcomeIsSettledBeforeTheNext(t *testing.T) {
	// In a paid pool even a refusal is doubted, if the VM then cannot be stopped.
	for answer, price := range map[error]float64{errCloud: 0, providers.ErrQuota: 1} {
		withBed(t, func(b *bed) {
			b.room, b.price = 2, price
			b.startErrors, b.stopErrors = []error{answer}, slices.Repeat([]error{errCloud}, 10)
			b.start()
			job := b.submit("job")
			time.Sleep(2 * time.Minute)
			b.locked(func() {
				if len(b.vms) > 1 || price == 0 && len(b.vms) != 1 || len(b.results) > 0 {
					b.t.Errorf("after %v the cloud has %v, which have run %v", answer, b.vms, b.results)
				}
			})
			b.finish(job)
		})
	}
}
