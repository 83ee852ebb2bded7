package steward_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/spillway/spillway/autoscaler/lease"
	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/autoscaler/steward"
	"github.com/spillway/spillway/providers"
)

func (f *farm) guest(id string) (g steward.GuestStatus, listed bool) {
	guests := f.Guests()
	if i := slices.IndexFunc(guests, func(g steward.GuestStatus) bool { return g.ID == id }); i >= 0 {
		return guests[i], true
	}
	return g, false
}

func (f *farm) expectCounted(vm, host string) {
	f.t.Helper()
	if vms := f.Guard().VMs(host); !slices.Contains(vms, vm) {
		f.t.Errorf("%s is taken to have only %q, and not %s", host, vms, vm)
	}
}

func TestAPinOutlastsOneListingThatLeavesItsVMOut(t *testing.T) {
	f := newFarm(t, 1)
	all := f.guests
	f.ask(steward.Pin{VM: all[0].ID, Pinned: true})
	f.guests = all[1:]
	f.survey()
	f.guests = all
	f.survey()
	if g, _ := f.guest(all[0].ID); !g.Pinned {
		t.Errorf("it is %+v", g)
	}
	f.guests = all[1:]
	f.survey()
	f.survey()
	if g, listed := f.guest(all[0].ID); listed {
		t.Errorf("after two it is still %+v", g)
	}
}

func TestAnOldListingOfADeletedServerChangesNothing(t *testing.T) {
	f := newFarm(t, 1)
	f.settings.Snapshots = true
	f.restart(f.State())
	id := f.guests[0].ID
	f.ask(steward.Sleep{VM: id})
	f.Step(f.now, steward.Recycled{VM: id})
	f.survey()
	if g, _ := f.guest(id); g.Status != "asleep" || g.Host != "" {
		t.Fatalf("asleep, it is %+v", g)
	}
	f.ask(steward.Rouse{VM: id})
	f.Step(f.now, steward.Woken{VM: id, Server: "successor"})
	f.survey()
	f.guests[0].ID = "successor"
	f.survey()
	if g, _ := f.guest(id); g.Server != "successor" {
		t.Errorf("awake, it is %+v", g)
	}
}

func TestAHostThatWentDuringARestartIsForgotten(t *testing.T) {
	f := newFarm(t, 2)
	f.hosts, f.guests = f.hosts[:1], f.guests[:guestsOnHost]
	f.restart(f.State())
	if hosts := f.Guard().Hosts(f.now); len(hosts) != 1 {
		t.Errorf("the hosts are %+v", hosts)
	}
}

func TestAWorkerThatIsStoppingHoldsItsRoomUntilItHasGone(t *testing.T) {
	s, host := steward.New(steward.DefaultSettings()), oneHost(1)
	size := host.Survey.Hosts[0].Physical
	host.Survey.Hosts[0].Booked, host.Workers = size, map[string]plan.VMID{"old": 1}
	host.Survey.Guests = []providers.Guest{{ID: "server", Ours: "old", Host: host.Survey.Hosts[0].Name, Size: size, State: providers.Active}}
	s.SetClaims([]steward.Claim{{VM: 1, Size: size, Stopping: true}, {VM: 2, Size: size, Until: anHour}})
	s.Step(1, host)
	if a, _ := s.AdmitWorker(1, 2, anHour); a.Ready || a.Rung == steward.Refused {
		t.Errorf("the next is answered with %+v", a)
	}
}

func TestARestartDoesNotWakeAVMThatItsOwnerStartedAndShelvedAgain(t *testing.T) {
	f := newFarm(t, 1)
	id := f.guests[0].ID
	f.ask(steward.Sleep{VM: id})
	f.Step(f.now, steward.Recycled{VM: id})
	f.survey()
	if g, _ := f.guest(id); g.Status != "waking" {
		t.Fatalf("once its owner has started it, it is %s", g.Status)
	}
	f.guests[0].State = providers.Shelved
	f.restart(f.State())
	if g, _ := f.guest(id); g.Status != "asleep" {
		t.Errorf("it is %s", g.Status)
	}
}

func TestAVMKeepsItsRoomIfItsOwnerBringsItBackBeforeItIsKnownToSleep(t *testing.T) {
	f := newFarm(t, 1)
	id := f.guests[0].ID
	f.ask(steward.Sleep{VM: id})
	f.guests[0].Since = f.now + 1
	f.survey()
	f.Step(f.now, steward.Recycled{VM: id})
	f.expectCounted(id, f.hosts[0].Name)
}

func TestAVMThatWakesIsCountedOnTheHostThatHasIt(t *testing.T) {
	f := newFarm(t, 2)
	id := f.guests[0].ID
	f.guests[0].State = providers.Shelved
	f.survey()
	f.ask(steward.Rouse{VM: id})
	other := f.hosts[0].Name
	if slices.Contains(f.Guard().VMs(other), id) {
		other = f.hosts[1].Name
	}
	f.guests[0].State, f.guests[0].Host = providers.Active, other
	f.survey()
	f.expectCounted(id, other)
}

func TestAVMThatComesBackOnAnotherHostDuringItsRecyclingIsCountedThere(t *testing.T) {
	f := newFarm(t, 2)
	id, other := f.guests[0].ID, f.hosts[1].Name
	f.ask(steward.Sleep{VM: id})
	f.guests[0].State, f.guests[0].Host = providers.Changing, other
	f.survey()
	f.survey()
	f.Step(f.now, steward.Recycled{VM: id})
	f.expectCounted(id, other)
}

func TestAVMThatWasShelvedDuringItsWakeNeedsRoomForTheNext(t *testing.T) {
	f := newFarm(t, 1)
	id := f.guests[0].ID
	f.guests[0].State = providers.Paused
	f.survey()
	f.ask(steward.Rouse{VM: id})
	f.guests[0].State, f.guests[0].Host, f.hosts[0].Closed = providers.Shelved, "", true
	f.survey()
	f.Step(f.now, steward.Woken{VM: id, Err: errors.New("the server is shelved")})
	f.ask(steward.Rouse{VM: id})
	if g, _ := f.guest(id); g.Status == "waking" {
		t.Error("it is woken with no room")
	}
}

func TestAVMIsSeenToComeBackAfterTheClockIsSetBack(t *testing.T) {
	for _, restarts := range []bool{false, true} {
		f := newFarm(t, 1)
		id := f.guests[0].ID
		f.ask(steward.Sleep{VM: id})
		f.Step(f.now+1, steward.Recycled{VM: id})
		if f.now -= anHour; restarts {
			f.restart(f.State())
		}
		f.live(600)
		if vms := f.Guard().VMs(f.hosts[0].Name); !slices.Contains(vms, id) {
			t.Errorf("with a restart %v, the host is taken to have only %q", restarts, vms)
		}
	}
}

func TestAPausedVMThatIsStartedToBeShutDownGivesUpItsRoom(t *testing.T) {
	f := newFarm(t, 1)
	id := f.guests[0].ID
	f.guests[0].State = providers.Paused
	f.survey()
	f.ask(steward.Sleep{VM: id})
	f.guests[0].State, f.guests[0].Since = providers.Active, f.now+1
	f.survey()
	f.guests[0].State = providers.Changing
	f.survey()
	f.Step(f.now, steward.Recycled{VM: id})
	if vms := f.Guard().VMs(f.hosts[0].Name); slices.Contains(vms, id) {
		t.Error("it sleeps, and is taken to be on its host")
	}
}

func TestAnOldSurveyDoesNotMoveALeasesNode(t *testing.T) {
	f := newFarm(t, 2)
	old := &providers.Survey{At: f.now, Hosts: f.hosts, Project: "ours"}
	f.now++
	terms := steward.Terms{Nodes: 1, Kind: lease.Now, Duration: anHour, Machine: steward.Machine{Flavor: "c4", Image: "image", Key: "key", Size: fourCores}}
	id := f.ask(steward.AskLease{Origin: steward.Origin{Admin: true}, Terms: terms})
	before, _ := f.Lease(id)
	node := before.VMs[0]
	other := f.hosts[slices.IndexFunc(f.hosts, func(h providers.Host) bool { return h.Name != node.Host })].Name
	old.Guests = append(slices.Clone(f.guests), providers.Guest{ID: "node", Ours: node.Name, Size: fourCores, Host: other, State: providers.Active})
	f.Step(f.now, steward.Surveyed{Survey: old})
	f.expectCounted(node.Name, node.Host)
}
