package controller_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/providers"
)

var errCloud = errors.New("the cloud is down")

func TestJobsShareAController(t *testing.T) {
	withBed(t, func(b *bed) {
		b.start()
		b.finish(b.submit("one"), b.submit("two"))
		for attempt, dropped := range b.results {
			if !dropped {
				b.t.Errorf("the result of %v was never dropped", attempt)
			}
		}
		if lessons, err := b.store.Lessons("two"); err != nil || len(lessons) != 1 {
			b.t.Errorf("the lessons are %v, %v", lessons, err)
		}
	})
}

func TestFailedStartsAreClearedAway(t *testing.T) {
	withBed(t, func(b *bed) {
		b.startErrors, b.mute = []error{providers.ErrNoCapacity, errCloud}, 1
		b.start()
		b.finish(b.submit("job"))
		b.expectLosses(autoscaler.NoCapacity, autoscaler.BootFailed, autoscaler.BootFailed)
	})
}

func TestBadConfigurationStopsTheRun(t *testing.T) {
	withBed(t, func(b *bed) {
		b.startErrors = []error{providers.ErrConfig}
		b.start()
		<-b.submit("job").Ended()
		if err := b.Close(time.Hour); !errors.Is(err, providers.ErrConfig) || len(b.vms) > 0 {
			b.t.Errorf("Close returned %v and left %v", err, b.vms)
		}
	})
}

func TestTroubleDuringATask(t *testing.T) {
	reachable := func(b *bed, yes bool) {
		for _, l := range b.listeners {
			l.Reachable(yes)
		}
	}
	vanished := []autoscaler.Loss{autoscaler.Vanished}
	for name, test := range map[string]struct {
		trouble func(*bed)
		losses  []autoscaler.Loss
	}{
		"the VM is deleted":   {func(b *bed) { clear(b.vms) }, vanished},
		"the VM falls silent": {func(b *bed) { reachable(b, false) }, vanished},
		"the VM is away for a while": {func(b *bed) {
			reachable(b, false)
			time.AfterFunc(30*time.Second, func() { b.locked(func() { reachable(b, true) }) })
		}, nil},
		"the VM is reclaimed": {func(b *bed) { b.faults = []error{providers.ErrReclaimed} }, []autoscaler.Loss{autoscaler.Reclaimed}},
		"a stray VM appears":  {func(b *bed) { b.vms["stray"] = true }, nil},
		"listings fail":       {func(b *bed) { b.listErrors = []error{errCloud, errCloud} }, nil},
		"stops fail":          {func(b *bed) { b.stopErrors = []error{errCloud, errCloud} }, nil},
	} {
		t.Run(name, func(t *testing.T) {
			withBed(t, func(b *bed) {
				b.start()
				job := b.submit("job")
				time.Sleep(2 * bootTime)
				b.locked(func() { test.trouble(b) })
				b.finish(job)
				b.expectLosses(test.losses...)
			})
		})
	}
}

func TestAVMThatWillNotStopIsLeftToTheNextController(t *testing.T) {
	withBed(t, func(b *bed) {
		b.stopErrors = slices.Repeat([]error{errCloud}, 100)
		b.start()
		<-b.submit("job").Ended()
		if err := b.Close(time.Minute); err == nil || !strings.Contains(err.Error(), "may still exist") {
			b.t.Errorf("Close returned %v", err)
		}
		if stored, _ := b.store.VMs(tag); len(stored) != 1 {
			b.t.Errorf("the store has %v, want the VM", stored)
		}

		b.stopErrors, b.vms["never stored"] = nil, true
		b.must(b.store.Commit(store.AddVM(tag, store.VM{Name: "never started", Pool: "lab"})))
		b.start()
		b.finish()
	})
}
