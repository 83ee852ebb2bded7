package recycle_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/recycle"
	"github.com/spillway/spillway/providers/simulated"
)

func everyWay(t *testing.T, test func(t *testing.T, l *lab, m recycle.Method, was providers.GuestState)) {
	for _, m := range methods {
		for _, was := range states {
			t.Run(fmt.Sprint(m, " ", was), func(t *testing.T) { test(t, newLab(t, 1, simulated.Site{}, was), m, was) })
		}
	}
}

func wantErr(t *testing.T, p recycle.Passage, want error) {
	t.Helper()
	if !errors.Is(p.Err(), want) {
		t.Errorf("the passage ended with %v, want %v", p.Err(), want)
	}
}

func TestThereAndBack(t *testing.T) {
	everyWay(t, func(t *testing.T, l *lab, m recycle.Method, _ providers.GuestState) {
		before := l.guest()
		p := l.finish(recycle.Sleep(before, m))
		l.expect(p, recycle.Asleep, asleepAs(m))
		l.add("a")
		p = l.finish(p.Wake("b"))
		l.expect(p, recycle.Awake, providers.Active)
		wantErr(t, p, nil)
		after := l.guest()
		if after.Host != "b" || p.Server != after.ID || (after.ID == before.ID) != (m == recycle.ByShelving) || !slices.Equal(after.Addresses, before.Addresses) {
			t.Errorf("%+v came back as %+v, and the record names %s", before, after, p.Server)
		}
	})
}

func TestAWakeWithNoRoomLeavesItAsleep(t *testing.T) {
	everyWay(t, func(t *testing.T, l *lab, m recycle.Method, _ providers.GuestState) {
		p := l.finish(recycle.Sleep(l.guest(), m))
		l.add("a")
		p = l.finish(p.Wake("a"))
		l.expect(p, recycle.Asleep, asleepAs(m))
		wantErr(t, p, providers.ErrNoCapacity)
		l.expect(l.finish(p.Wake("")), recycle.Awake, providers.Active)
	})
}

func TestAWakeOverQuotaLeavesItAsleep(t *testing.T) {
	l := newLab(t, 1, simulated.Site{Quotas: []providers.Quota{{Left: size, Servers: 1}}}, providers.Active)
	p := l.finish(recycle.Sleep(l.guest(), recycle.BySnapshot))
	l.add("a")
	p = l.finish(p.Wake(""))
	l.expect(p, recycle.Asleep, "")
	wantErr(t, p, providers.ErrQuota)
}

func TestAFailureOnTheWayDownRollsBack(t *testing.T) {
	everyWay(t, func(t *testing.T, l *lab, m recycle.Method, was providers.GuestState) {
		l.SetMishaps(simulated.Mishaps{FailedSnapshot: 1})
		p := l.finish(recycle.Sleep(l.guest(), m))
		l.expect(p, recycle.Awake, was)
		wantErr(t, p, recycle.ErrFailed)
	})
}

func TestAChangeOfMindAtEachStep(t *testing.T) {
	everyWay(t, func(t *testing.T, _ *lab, m recycle.Method, was providers.GuestState) {
		for turns, done := 0, false; !done; turns++ {
			begin := func() (*lab, recycle.Passage) {
				l := newLab(t, 1, simulated.Site{Parks: true}, was)
				p := recycle.Sleep(l.guest(), m)
				for range turns {
					p = l.advance(p)
				}
				return l, p
			}
			l, p := begin()
			done = p.Done()
			l.expect(l.finish(p.Wake("")), recycle.Awake, providers.Active)
			l, p = begin()
			if p = l.finish(p.Cancel()); p.Step == recycle.Asleep {
				l.expect(p, recycle.Asleep, asleepAs(m))
			} else {
				l.expect(p, recycle.Awake, was)
			}
		}
	})
}

func TestTheLastCheckRefuses(t *testing.T) {
	for _, m := range methods {
		for a, state := range map[recycle.Action]providers.GuestState{recycle.Lock: providers.Stopped, recycle.Start: providers.Active} {
			l := newLab(t, 1, simulated.Site{}, providers.Stopped)
			p := recycle.Sleep(l.guest(), m)
			l.owner(a)
			p = l.finish(p)
			l.expect(p, recycle.Awake, state)
			if wantErr(t, p, recycle.ErrChanged); l.guest().Locked != (a == recycle.Lock) {
				t.Errorf("after the owner's %s, locked is %v", a, l.guest().Locked)
			}
		}
	}
	l := newLab(t, 1, simulated.Site{}, providers.Active)
	l.vm, _ = l.Add(simulated.Tenant{Guest: providers.Guest{Size: size}, Volumes: true})
	p := l.finish(recycle.Sleep(l.guest(), recycle.BySnapshot))
	l.expect(p, recycle.Awake, providers.Active)
	wantErr(t, p, recycle.ErrUnfit)
}

// use starts the VM, writes to it and stops it, all between two looks.
func (l *lab) use() {
	l.owner(recycle.Start)
	l.must(l.vm.Write())
	l.owner(recycle.Stop)
}

func TestASnapshotAheadOfNeed(t *testing.T) {
	prepared := func() (*lab, recycle.Passage) {
		l := newLab(t, 1, simulated.Site{}, providers.Stopped)
		p := l.finish(l.finish(recycle.Prepare(l.guest().ID)))
		l.expect(p, recycle.Prepared, providers.Stopped)
		return l, p
	}
	t.Run("saves the wait", func(t *testing.T) {
		l, ahead := prepared()
		began := l.now
		if p := l.finish(recycle.Sleep(l.guest(), recycle.BySnapshot)); p.Image != ahead.Image || l.now-began > 20 {
			t.Errorf("it took %v s and the image %s, with %s at hand", l.now-began, p.Image, ahead.Image)
		}
	})
	t.Run("is not used once stale", func(t *testing.T) {
		l, ahead := prepared()
		l.use()
		p := l.finish(recycle.Sleep(l.guest(), recycle.BySnapshot))
		if l.expect(p, recycle.Asleep, ""); p.Image == ahead.Image {
			t.Error("the stale image was used")
		}
	})
	for name, happen := range map[string]func(*lab, recycle.Passage) recycle.Passage{
		"stale":    func(l *lab, p recycle.Passage) recycle.Passage { l.use(); return p },
		"unwanted": func(_ *lab, p recycle.Passage) recycle.Passage { return p.Cancel() },
	} {
		t.Run("is removed once "+name, func(t *testing.T) {
			l, p := prepared()
			l.expect(l.finish(happen(l, p)), recycle.Awake, providers.Stopped)
			if images, _ := l.Images(t.Context(), ""); len(images) > 0 {
				t.Errorf("%+v is left", images)
			}
		})
	}
}

// An admin needs no unlocking, so the lock is still ours and only the stamp tells.
func TestAWriteUnderOurLockStopsTheDelete(t *testing.T) {
	l := newLab(t, 1, simulated.Site{}, providers.Active)
	p := l.until(recycle.Deleting, recycle.Sleep(l.guest(), recycle.BySnapshot))
	if l.vm.Do(recycle.Start) == nil {
		t.Fatal("the owner could start a server that was about to be deleted")
	}
	l.owner(recycle.Unlock)
	l.use()
	l.must(l.Do(t.Context(), p.VM, recycle.Lock))
	p = l.finish(p)
	l.expect(p, recycle.Awake, providers.Stopped)
	wantErr(t, p, recycle.ErrChanged)
}

func TestAnOwnerTakesOver(t *testing.T) {
	l := newLab(t, 1, simulated.Site{}, providers.Active)
	p := l.finish(recycle.Sleep(l.guest(), recycle.ByShelving))
	l.must(l.vm.Unshelve())
	l.now += 300
	l.expect(l.finish(p), recycle.Awake, providers.Active)

	p = l.finish(recycle.Sleep(l.guest(), recycle.ByShelving))
	l.owner(recycle.Delete)
	l.expect(l.finish(p), recycle.Gone, "")

	l = newLab(t, 1, simulated.Site{}, providers.Stopped)
	p = l.finish(recycle.Prepare(l.guest().ID))
	l.owner(recycle.Delete)
	l.expect(l.finish(p), recycle.Gone, "")
}

// A database that is restored from a backup has records that are many steps behind.
func TestAnOldRecordLosesNothing(t *testing.T) {
	l := newLab(t, 1, simulated.Site{}, providers.Active)
	var records []recycle.Passage
	for p := recycle.Sleep(l.guest(), recycle.BySnapshot); !p.Done(); p = l.advance(p) {
		records = append(records, p)
	}
	for _, old := range records {
		l.expect(l.finish(old), recycle.Asleep, "")
	}
	found, err := recycle.Found(t.Context(), l, l.now)
	if l.must(err); len(found) != 1 {
		t.Fatalf("found %+v", found)
	}
	l.expect(l.finish(found[0].Wake("")), recycle.Awake, providers.Active)
	for _, old := range append(records, found[0].Wake("")) {
		l.finish(old)
		l.expect(recycle.Passage{}, "", providers.Active)
	}
}

// late has a delete time out, and take effect when land is called.
type late struct {
	recycle.Cloud
	land func() error
}

func (c *late) Do(ctx context.Context, id string, a recycle.Action) error {
	if a != recycle.Delete {
		return c.Cloud.Do(ctx, id, a)
	}
	c.land = func() error { return c.Cloud.Do(ctx, id, a) }
	return context.DeadlineExceeded
}

func TestADeleteThatLandsAfterTheRollbackLosesNoDisk(t *testing.T) {
	l := newLab(t, 1, simulated.Site{}, providers.Stopped)
	// After one passage the port is no longer the cloud's to delete.
	l.finish(l.finish(recycle.Sleep(l.guest(), recycle.BySnapshot)).Wake(""))
	l.owner(recycle.Stop)
	slow := &late{Cloud: l.Private}
	l.cloud = slow
	p := l.until(recycle.Clearing, recycle.Sleep(l.guest(), recycle.BySnapshot))
	p = l.advance(l.advance(l.advance(p)))
	l.must(slow.land())
	l.expect(l.finish(p), recycle.Asleep, "")
}

// cloned will not delete an image while a server runs from it, like Glance on Ceph.
type cloned struct{ recycle.Cloud }

func (cloned) DeleteImage(context.Context, string) error { return recycle.ErrInUse }

func TestAnImageInUseIsRemovedLater(t *testing.T) {
	l := newLab(t, 1, simulated.Site{}, providers.Active)
	l.cloud = cloned{l.Private}
	if p := l.finish(l.finish(recycle.Sleep(l.guest(), recycle.BySnapshot)).Wake("")); p.Step != recycle.Awake || p.Err() != nil {
		t.Fatalf("the wake ended as %+v", p)
	}
	l.cloud = l.Private
	l.sweep()
	l.expect(recycle.Passage{}, "", providers.Active)
}

func TestAVMThatWokeFromASnapshotTakesItsPortWithIt(t *testing.T) {
	l := newLab(t, 1, simulated.Site{}, providers.Active)
	l.finish(l.finish(recycle.Sleep(l.guest(), recycle.BySnapshot)).Wake(""))
	l.owner(recycle.Delete)
	before := l.loosePorts()
	if l.sweep(); before != 1 || l.loosePorts() != 0 {
		t.Errorf("%d ports were loose, and %d are", before, l.loosePorts())
	}
}

func TestEndingSparesASleeperThatHasBeenLockedOrBroughtBack(t *testing.T) {
	for _, meddle := range []func(*lab){func(l *lab) { l.owner(recycle.Lock) }, func(l *lab) { l.must(l.vm.Unshelve()) }} {
		l := newLab(t, 1, simulated.Site{}, providers.Active)
		p := l.finish(recycle.Sleep(l.guest(), recycle.ByShelving))
		meddle(l)
		if wantErr(t, l.finish(p.End()), recycle.ErrChanged); l.guest().ID == "" {
			t.Error("the server was deleted")
		}
	}
}

func TestARollbackLeavesAloneWhatTheOwnerHasStarted(t *testing.T) {
	l := newLab(t, 1, simulated.Site{Mishaps: simulated.Mishaps{FailedSnapshot: 1}}, providers.Stopped)
	p := l.until(recycle.Restarting, recycle.Sleep(l.guest(), recycle.BySnapshot))
	l.owner(recycle.Start)
	l.expect(l.finish(p), recycle.Awake, providers.Active)
}

func TestAWakeOvertakesARollback(t *testing.T) {
	everyWay(t, func(t *testing.T, l *lab, m recycle.Method, _ providers.GuestState) {
		l.SetMishaps(simulated.Mishaps{FailedSnapshot: 1})
		p := l.finish(l.until(recycle.Clearing, recycle.Sleep(l.guest(), m)).Wake(""))
		l.expect(p, recycle.Awake, providers.Active)
		wantErr(t, p, nil)
	})
}
