package service_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/service/api"
	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/jobs/formats/jobfile"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/recycle"
	"github.com/spillway/spillway/providers/simulated"
)

var machine = client.Machine{Flavor: "small", Image: "debian", Key: "ana"}

func TestAVMSleepsAndWakesThroughRestartsAndMishaps(t *testing.T) {
	for _, method := range []recycle.Method{recycle.ByShelving, recycle.BySnapshot} {
		onBed(t, method, func(b *bed) {
			vm, id := b.add("desk")
			b.restart()
			b.lab.SetMishaps(simulated.Mishaps{FailedCall: 0.05, LostReply: 0.1})
			restartUntil := func(state client.GuestState) {
				b.await("the VM is "+string(state), func() bool { b.restart(); time.Sleep(time.Second); return b.guest(id).State == state })
			}
			got(b.Recycle(b.Context(), id))(b)
			if restartUntil(client.GuestAsleep); b.board.points() != "ghost" {
				b.Errorf("%s: asleep, its address points at %q", method, b.board.points())
			}
			got(b.Wake(b.Context(), id))(b)
			restartUntil(client.GuestActive)
			b.awaitTidy()
			if g, _ := vm.Guest(); g.State != providers.Active || b.guest(id).Server != g.ID || b.board.points() != g.ID {
				b.Errorf("%s: the server is %+v, the VM %+v, and its address points at %q", method, g, b.guest(id), b.board.points())
			}
		})
	}
}

func TestAnIdleVMMakesRoomAndAWakeupBringsItBack(t *testing.T) {
	onBed(t, recycle.ByShelving, func(b *bed) {
		ctx := b.Context()
		_, pinned := b.add("pinned")
		_, idle := b.add("idle")
		b.restart()
		got(b.Pin(ctx, pinned, true))(b)
		_, err := b.CreateGuest(ctx, ana, client.GuestRequest{Name: "new", Machine: machine})
		b.expectCode(err, client.CannotMeet, "no host has room")
		_, err = b.Recycle(ctx, pinned)
		b.expectCode(err, client.Conflict, "is pinned")
		b.await("one is idle", func() bool { return b.guest(idle).Queue == client.QueueImplicit })
		b.restart() // with what it has learned
		if run := got(b.DryRun(ctx, "small"))(b); len(run.Guests) != 1 || run.Guests[0].ID != idle || run.Guests[0].Owner != "ana" {
			b.Fatalf("a dry run gave %+v", run)
		}
		l := got(b.CreateLease(ctx, ana, api.LeaseTerms{Nodes: 1, Machine: machine, Duration: time.Minute, Kind: client.LeaseNow}))(b)
		b.awaitLease(l.ID, client.LeaseRunning)
		b.awaitState(idle, client.GuestAsleep)

		_, err = b.AddWakeup(ctx, ana, api.WakeupTerms{Cron: "@hourly", Zone: "Local", VMs: []string{idle}})
		b.expectCode(err, client.BadInput, "not a time zone")
		w := got(b.AddWakeup(ctx, ana, api.WakeupTerms{Cron: "*/10 * * * *", Zone: "UTC", VMs: []string{idle}, Ahead: time.Minute}))(b)
		bookings := got(b.Calendar(ctx, client.Span{Start: time.Now(), End: time.Now().Add(time.Hour)}))(b).Bookings
		if w.Stay != 3600 || !w.Reserved || !slices.ContainsFunc(bookings, func(k client.Booking) bool { return k.Name == "idle" && k.Kind == client.BookedForWakeup }) {
			b.Errorf("the wakeup is %+v, and the calendar %+v", w, bookings)
		}
		if b.awaitState(idle, client.GuestActive); time.Now().After(w.Next) {
			b.Errorf("it woke at %v, for %v", time.Now(), w.Next)
		}
		b.awaitTidy()
	})
}

func TestAVMWhoseAddressCannotBeTakenKeepsRunning(t *testing.T) {
	onBed(t, recycle.ByShelving, func(b *bed) {
		vm, id := b.add("desk")
		b.restart()
		b.board.broken.Store(true)
		got(b.Recycle(b.Context(), id))(b)
		trouble := b.awaitState(id, client.GuestActive).Trouble
		b.awaitTidy()
		if g, _ := vm.Guest(); g.State != providers.Active || !strings.Contains(trouble, "floating IP") || b.board.points() != id {
			b.Errorf("it is %s with the trouble %q, and its address points at %q", g.State, trouble, b.board.points())
		}
		b.board.unplugged.Store(true)
		b.restart()
		b.await("it is known to be unfit", func() bool { return strings.Contains(b.guest(id).Why, "ghost cannot stand in") })
	})
}

func TestTheGhostLetsGoOfAVMThatItsOwnerStartsOrDeletes(t *testing.T) {
	onBed(t, recycle.ByShelving, func(b *bed) {
		vm, id := b.add("desk")
		b.restart()
		for _, want := range []string{id, ""} {
			got(b.Recycle(b.Context(), id))(b)
			if b.awaitState(id, client.GuestAsleep); want == id {
				must(b.T, vm.Unshelve())
			} else {
				must(b.T, vm.Do(recycle.Delete))
			}
			b.await("its address points at "+want, func() bool { return b.board.points() == want })
			b.awaitTidy()
		}
	})
}

func TestAnOrderHeedsWhatTheOwnerHasDoneSinceTheLastSurvey(t *testing.T) {
	onBed(t, recycle.ByShelving, func(b *bed) {
		vm, id := b.add("desk")
		b.restart()
		must(b.T, vm.Do(recycle.Pause))
		got(b.Wake(b.Context(), id))(b)
		b.awaitEvent("desk is running again")
		must(b.T, vm.Do(recycle.Pause))
		got(b.Recycle(b.Context(), id))(b)
		if b.awaitState(id, client.GuestAsleep); b.board.points() == "ghost" {
			b.Error("the ghost answers for a VM that its owner had paused")
		}
	})
}

func TestASleeperIsDeletedThroughRestartsAndMishaps(t *testing.T) {
	for _, method := range []recycle.Method{recycle.ByShelving, recycle.BySnapshot} {
		onBed(t, method, func(b *bed) {
			vm, id := b.add("desk")
			b.restart()
			b.expectCode(b.DeleteGuest(b.Context(), id), client.Conflict, "delete it in the cloud itself")
			got(b.Recycle(b.Context(), id))(b)
			b.awaitState(id, client.GuestAsleep)
			b.lab.SetMishaps(simulated.Mishaps{FailedCall: 0.2, LostReply: 0.2})
			must(b.T, b.DeleteGuest(b.Context(), id))
			b.await("it is gone", func() bool {
				b.restart()
				time.Sleep(time.Second)
				guests, err := b.Guests(b.Context())
				return err == nil && len(guests) == 0
			})
			b.awaitNothingOf(vm)
		})
	}
}

func TestASleeperWhoseSnapshotIsDeletedIsLetGo(t *testing.T) {
	onBed(t, recycle.BySnapshot, func(b *bed) {
		vm, id := b.add("desk")
		b.restart()
		got(b.Recycle(b.Context(), id))(b)
		b.awaitState(id, client.GuestAsleep)
		image := got(b.lab.Images(b.Context(), id))(b)[0].ID
		must(b.T, b.lab.Seal(b.Context(), image, nil))
		must(b.T, b.lab.DeleteImage(b.Context(), image))
		b.awaitEvent("has lost its snapshot")
		b.awaitNothingOf(vm)
	})
}

func (b *bed) awaitNothingOf(vm simulated.VM) {
	b.Helper()
	b.lab.SetMishaps(simulated.Mishaps{})
	b.await("its disk, port and floating IP are let go", func() bool {
		disk, _ := vm.Disk()
		return disk < 0 && b.board.points() == "" && len(b.lab.Strays())+len(got(b.lab.LoosePorts(b.Context()))(b)) == 0
	})
}

func TestANewVMIsPinnedUnlessItsOwnerSaysOtherwise(t *testing.T) {
	onBed(t, recycle.ByShelving, func(b *bed) {
		b.restart()
		for _, recyclable := range []bool{false, true} {
			id := got(b.CreateGuest(b.Context(), ana, client.GuestRequest{Name: "new", Machine: machine, Recyclable: recyclable}))(b).Guest.ID
			if g := b.awaitState(id, client.GuestActive); g.Pinned == recyclable {
				b.Errorf("recyclable is %v, and the VM %+v", recyclable, g)
			}
			must(b.T, b.DeleteGuest(b.Context(), id))
			if b.awaitState(id, ""); len(b.lab.Guests()) > 0 {
				b.Errorf("the cloud still has %+v", b.lab.Guests())
			}
		}
	})
}

func TestTheServiceStartsWhileItsCloudIsDown(t *testing.T) {
	onBed(t, recycle.ByShelving, func(b *bed) {
		_, id := b.add("desk")
		b.lab.down.Store(true)
		b.restart()
		_, err := b.Guests(b.Context())
		b.expectCode(err, client.Unavailable, "not been surveyed")
		b.awaitEvent("the survey of the private cloud keeps failing")
		b.lab.down.Store(false)
		b.awaitState(id, client.GuestActive)
	})
}

func TestNothingIsBegunWhileTheDiskFails(t *testing.T) {
	// The limit is on the whole process, and would also stop the log that `go test` has it keep.
	if mark := "SPILLWAY_TEST_ALONE"; os.Getenv(mark) == "" {
		alone := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		alone.Env = append(os.Environ(), mark+"=1")
		if out, err := alone.CombinedOutput(); err != nil {
			t.Fatalf("%v:\n%s", err, out)
		}
		return
	}
	onBed(t, recycle.ByShelving, func(b *bed) {
		vm, id := b.add("desk")
		b.restart()
		var usual syscall.Rlimit
		must(b.T, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
		must(b.T, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Max: usual.Max}))
		ctx, cancel := context.WithTimeout(b.Context(), time.Minute)
		defer cancel()
		_, unanswered := b.Recycle(ctx, id)
		_, refused := b.Pin(b.Context(), id, true)
		must(b.T, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual))
		if g, _ := vm.Guest(); unanswered == nil || g.State != providers.Active || b.board.points() != "" {
			b.Errorf("the answer was %v, the VM is %s, and its address points at %q", unanswered, g.State, b.board.points())
		}
		b.expectCode(refused, client.Unavailable, "cannot record anything")
		b.awaitState(id, client.GuestAsleep)
	})
}

func TestALeaseWhoseNodesAreSlowGetsItsWholeTime(t *testing.T) {
	onBed(t, recycle.ByShelving, func(b *bed) {
		b.restart()
		b.lab.down.Store(true)
		terms := api.LeaseTerms{Nodes: 2, Machine: machine, Duration: time.Minute, Kind: client.LeaseByDeadline, When: time.Now().Add(time.Hour)}
		id := got(b.CreateLease(b.Context(), ana, terms))(b).ID
		time.Sleep(3 * time.Minute)
		b.lab.down.Store(false)
		if l := b.awaitLease(id, client.LeaseEnded); len(l.Spans) != 1 || l.Spans[0].End.Sub(l.Spans[0].Start) < time.Minute-time.Second {
			b.Errorf("the lease ended as %+v", l)
		}
	})
}

// bursting asks for more than the private cloud has.
func bursting(budget float64) api.LeaseTerms {
	return api.LeaseTerms{Nodes: 3, Machine: machine, Duration: time.Hour, Kind: client.LeaseNow, Budget: &budget, PublicImage: "ami-1"}
}

func TestAPaidLeaseCountsAgainstTheLimitAndKeepsItsPool(t *testing.T) {
	onBed(t, recycle.ByShelving, func(b *bed) {
		ctx, once := b.Context(), api.Origin{User: ana.User, Key: "k"}
		b.restart()
		l := got(b.CreateLease(ctx, once, bursting(6)))(b)
		if again := got(b.CreateLease(ctx, once, bursting(6)))(b); again.ID != l.ID || l.Expected < 3+3*24*0.01 {
			b.Errorf("the lease is %+v, and its repeat %s", l, again.ID)
		}
		_, err := b.CreateLease(ctx, ana, bursting(6))
		b.expectCode(err, client.CannotMeet, "this lease may have 4")
		_, err = b.ExtendLease(ctx, l.ID, api.Extension{By: time.Minute, Budget: new(11.0)})
		b.expectCode(err, client.CannotMeet, "this lease may have 10")
		b.awaitLease(l.ID, client.LeaseRunning)

		if err := b.serve(labPool); err == nil || !strings.Contains(err.Error(), "in the paid pool aws") {
			b.Errorf("without its pool, a start gave %v", err)
		}
		must(b.T, b.serve(awsPool+labPool))
		got(b.ReleaseLease(ctx, l.ID, true))(b)
		l = b.awaitLease(l.ID, client.LeaseGone)
		if left, sum := got(b.aws.Loans(ctx))(b), got(b.service.Summary(ctx, "ana"))(b); len(left) > 0 || l.Pool != "aws" || sum.Spent != l.Spent || l.Spent <= 0 {
			b.Errorf("the pool still has %v, the lease is %+v, and ana has spent %v", left, l, sum.Spent)
		}
		got(b.CreateLease(ctx, ana, bursting(9)))(b)
	})
}

func TestWhatABackupDoesNotKnowOfIsKeptSafe(t *testing.T) {
	onBed(t, recycle.BySnapshot, func(b *bed) {
		ctx := b.Context()
		_, id := b.add("desk")
		b.restart()
		got(b.Recycle(ctx, id))(b)
		b.awaitState(id, client.GuestAsleep)
		private := api.LeaseTerms{Nodes: 1, Machine: machine, Duration: time.Hour, Kind: client.LeaseNow}
		for _, terms := range []api.LeaseTerms{private, bursting(5)} {
			b.awaitLease(got(b.CreateLease(ctx, ana, terms))(b).ID, client.LeaseRunning)
		}
		b.stop()
		for _, kind := range []store.PaperKind{store.StewardPaper, store.ErrandPaper, store.GhostPaper} {
			for name := range got(b.state.Papers(kind))(b) {
				must(b.T, b.state.Commit(store.SetPaper(kind, name, nil)))
			}
		}

		b.restart()
		b.awaitState(id, client.GuestAsleep)
		b.awaitEvent("lease-1-1 of a lease that is not on record: it is left as it is")
		b.awaitEvent("lease-2-3 of a lease that is not on record: it is being stopped")
		b.await("the paid VMs have only their disks", func() bool {
			guests := got(b.aws.Survey(ctx))(b).Guests
			return len(guests) == 3 && !slices.ContainsFunc(guests, func(g providers.Guest) bool { return g.State != providers.Shelved })
		})
		got(b.Wake(ctx, id))(b)
		b.awaitState(id, client.GuestActive)
		_, err := b.CreateLease(ctx, ana, private)
		b.expectCode(err, client.CannotMeet, "room") // the stray has it
		if l := got(b.CreateLease(ctx, ana, bursting(5)))(b); l.ID != "3" {
			b.Errorf("a new lease has the id %s, and may get an old one's disks", l.ID)
		}
		b.awaitTidy()
	})
}

func TestTheBudgetThatARefusalAdvisesIsEnough(t *testing.T) {
	onBed(t, recycle.ByShelving, func(b *bed) {
		b.restart()
		terms := bursting(0)
		terms.Budget, terms.PublicImage = nil, ""
		_, err := b.CreateLease(b.Context(), ana, terms)
		b.expectCode(err, client.CannotMeet, "given an image")
		_, advice, _ := strings.Cut(fmt.Sprint(err), "a budget of ")
		budget, _, _ := strings.Cut(advice, " ")
		got(b.CreateLease(b.Context(), ana, bursting(got(strconv.ParseFloat(budget, 64))(b))))(b)
	})
}

func TestOnlyAnAdminCanHoldRoomForMonths(t *testing.T) {
	onBed(t, recycle.ByShelving, func(b *bed) {
		const day = 24 * time.Hour
		ctx := b.Context()
		b.restart()
		terms := api.LeaseTerms{Nodes: 1, Machine: machine, Duration: 32 * day, Kind: client.LeaseNow}
		_, err := b.CreateLease(ctx, ana, terms)
		b.expectCode(err, client.BadInput, "duration may be at most")
		terms.Duration, terms.Keep = 30*day, new(32*day)
		_, err = b.CreateLease(ctx, ana, terms)
		b.expectCode(err, client.BadInput, "disks may be at most")
		_, err = b.AddWakeup(ctx, ana, api.WakeupTerms{Cron: "@daily", Zone: "UTC", Tag: "nightly", Stay: new(32 * day)})
		b.expectCode(err, client.BadInput, "may be at most")

		terms.Keep = nil
		id := got(b.CreateLease(ctx, ana, terms))(b).ID
		_, err = b.ExtendLease(ctx, id, api.Extension{By: 2 * day})
		b.expectCode(err, client.BadInput, "unless an admin asks")
		got(b.ExtendLease(ctx, id, api.Extension{By: 2 * day, ByAdmin: true}))(b)
		_, err = b.ExtendLease(ctx, id, api.Extension{By: 36500 * day, ByAdmin: true})
		b.expectCode(err, client.BadInput, "may be at most")
		terms.Nodes, terms.Kind = 10_000, client.LeaseBestEffort
		_, err = b.CreateLease(ctx, ana, terms)
		b.expectCode(err, client.CannotMeet, "")
	})
}

func TestAnEndedLeaseRunsAgainOnItsKeptDisks(t *testing.T) {
	for _, terms := range []api.LeaseTerms{{Nodes: 2, Machine: machine, Duration: time.Hour, Kind: client.LeaseNow}, bursting(6)} {
		onBed(t, recycle.ByShelving, func(b *bed) {
			ctx := b.Context()
			b.restart()
			first := b.awaitLease(got(b.CreateLease(ctx, ana, terms))(b).ID, client.LeaseRunning)
			time.Sleep(2 * time.Hour)
			ended := b.awaitLease(first.ID, client.LeaseEnded)
			if terms.Budget != nil {
				_, err := b.ExtendLease(ctx, first.ID, api.Extension{By: time.Hour})
				b.expectCode(err, client.CannotMeet, "needs a budget of")
				_, err = b.ExtendLease(ctx, first.ID, api.Extension{By: time.Hour, Budget: new(11.0)})
				b.expectCode(err, client.CannotMeet, "this lease may have 10")
			}
			got(b.ExtendLease(ctx, first.ID, api.Extension{By: 10 * time.Minute}))(b)
			b.restart()
			second := b.awaitLease(first.ID, client.LeaseRunning)
			last := b.awaitLease(first.ID, client.LeaseEnded)
			if !reflect.DeepEqual(first.Machines, second.Machines) || len(last.Spans) != 2 || !last.KeptUntil.After(ended.KeptUntil) || last.Spent < ended.Spent*7/6 {
				b.Errorf("it ended as %+v, and then as %+v", ended, last)
			}
			got(b.ReleaseLease(ctx, first.ID, true))(b)
			_, err := b.ExtendLease(ctx, first.ID, api.Extension{By: time.Hour})
			b.expectCode(err, client.Conflict, "has kept no disks")
		})
	}
}

func TestWhyNamesTheRungsOfAJobThatHasEnded(t *testing.T) {
	onBed(t, recycle.ByShelving, func(b *bed) {
		ctx, text := b.Context(), []byte("tasks: [{id: a, run: sleep 60, runtime: 1m}]")
		must(t, b.serve(labPool))
		job := got(b.service.Submit(ctx, &api.Submission{User: ana.User, Job: got(jobfile.Unpack(text))(b), Text: text}))(b)
		b.awaitEvent("(rung: free)")
		got(b.service.Cancel(ctx, job.ID))(b)
		b.awaitEvent("canceled")
		if why := strings.Join(got(b.service.Why(ctx, job.ID, ""))(b), " "); !strings.Contains(why, ` on the rung "free". For the first, there was free room`) {
			b.Error(why)
		}
	})
}

func TestAnExtensionKeepsToThePaidPoolsLimit(t *testing.T) {
	onBed(t, recycle.ByShelving, func(b *bed) {
		ctx, terms := b.Context(), bursting(4)
		b.restart()
		terms.Nodes, terms.Duration, terms.Keep = 5, 10*time.Minute, new(time.Duration(0))
		first := got(b.CreateLease(ctx, ana, terms))(b)
		terms.Kind, terms.When = client.LeaseAt, time.Now().Add(15*time.Minute)
		got(b.CreateLease(ctx, ana, terms))(b)
		_, err := b.ExtendLease(ctx, first.ID, api.Extension{By: 10 * time.Minute})
		b.expectCode(err, client.CannotMeet, "than its pool allows")
		got(b.ExtendLease(ctx, first.ID, api.Extension{By: time.Minute}))(b)
	})
}
