package overbook

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"

	"pgregory.net/rapid"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
)

// populated has some VMs on each host, of a hundred applications, whose use is noisy.
func populated(t testing.TB, s Settings, hosts, vmsEach int) *lab {
	l, random := newLab(t, s), rand.New(rand.NewPCG(1, 1))
	noisy := func(float64) providers.Usage {
		return providers.Usage{CPU: random.Float64(), Memory: gib * random.Float64(), Disk: 1e6 * random.Float64()}
	}
	for h := range hosts {
		l.SetHost(0, node(fmt.Sprint(h)))
		for range vmsEach {
			vm := sized(4)
			vm.Application = fmt.Sprint("image", random.IntN(100))
			l.add(fmt.Sprint(h), 1, vm, noisy)
		}
	}
	return l
}

func TestARestoredGuardCarriesOnAlike(t *testing.T) {
	forOverbookers(t, func(t *testing.T, s Settings) {
		kept, restarted := populated(t, s, 3, 12), populated(t, s, 3, 12)
		kept.run(day)
		restarted.run(day)
		text, err := json.Marshal(restarted.Save())
		var saved Saved
		if err != nil || json.Unmarshal(text, &saved) != nil {
			t.Fatalf("%v: %s", err, text)
		}
		restarted.Guard = Restore(restarted.now, s, saved)
		if want, got := kept.Admit(day, sized(4)), restarted.Admit(day, sized(4)); got != want {
			t.Errorf("%s, want %s", got.Reason(), want.Reason())
		}
		kept.run(hour)
		restarted.run(hour)
		if !reflect.DeepEqual(kept.Save(), restarted.Save()) {
			t.Error("an hour later, they know different things")
		}
	})
}

func TestHistoryAndProfilesAreBounded(t *testing.T) {
	l := populated(t, Settings{}, 1, 2)
	l.runEvery(60, 2*day)
	if points := l.History("0"); len(points) != historyPoints || points[0].At != day+300 || points[0].Booked[CPU] != 8 {
		t.Errorf("%d points from %+v", len(points), points[0])
	}
	for i := range maxProfiles + 10 {
		l.profiles.learn(fmt.Sprint(i), CPU, l.now+float64(i+1), 60, 0.5)
	}
	if len(l.profiles) != maxProfiles || l.profiles["9"] != nil || l.profiles["10"] == nil {
		t.Errorf("%d profiles, or not the latest", len(l.profiles))
	}
}

func TestAVMKeepsItsPastOnlyAtTheSameSize(t *testing.T) {
	l := newLab(t, Settings{}, "a", "b")
	vm := sized(32)
	vm.ID = l.add("a", 1, vm, steady(8))[0]
	l.run(hour)
	l.Arrive(l.now, vm, "b")
	if a, b := l.cores("a"), l.cores("b"); a != 32 || b != 23 {
		t.Errorf("after the move there is room for %d and %d", a, b)
	}
	vm.Size.CPUs = 30
	l.Arrive(l.now, vm, "b")
	if b := l.cores("b"); b != 2 {
		t.Errorf("after the resize there is room for %d", b)
	}
	l.RemoveHost("b")
	if hosts := l.Hosts(l.now); len(hosts) != 1 || len(l.guests) != 0 {
		t.Errorf("%d hosts and %d VMs remain", len(hosts), len(l.guests))
	}
}

func TestNoAdmissionPassesTheCeilingOrTheMemory(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		strategy := rapid.SampledFrom([]Strategy{Forecast, Paper, None}).Draw(r, "strategy")
		l, h := newLab(t, Settings{Strategy: strategy}), node("a")
		h.Ceiling.CPUs = rapid.Int32Range(16, 128).Draw(r, "ceiling")
		l.SetHost(0, h)
		for range 40 {
			vm := VM{Size: jobs.Resources{CPUs: rapid.Int32Range(1, 12).Draw(r, "cores"), Memory: gib * rapid.Int64Range(1, 6).Draw(r, "GiB")}}
			room, _ := l.Room(l.now, "a")
			v := l.Admit(l.now, vm)
			if v.Outcome != Refused {
				l.add(v.Host, 1, vm, steady(rapid.Float64Range(0, 3).Draw(r, "use")))
			} else if strategy != Paper && room.Covers(vm.Size) {
				r.Fatalf("there is room for %+v, but %s", room, v.Reason())
			}
			l.run(300 * float64(rapid.IntRange(0, 2).Draw(r, "steps")))
			booked := l.Hosts(l.now)[0].Booked
			if booked[CPU] > float64(h.Ceiling.CPUs) || booked[Memory] > 64*gib || strategy == None && booked[CPU] > 32 {
				r.Fatalf("%v is booked", booked)
			}
		}
	})
}

func TestSettingsAreValidated(t *testing.T) {
	for s, valid := range map[Settings]bool{{}: true, {Strategy: Avg, Risk: 0.5}: true, {Strategy: "best"}: false, {Risk: 1}: false, {Risk: -0.1}: false, {Stale: -1}: false} {
		if err := s.Validate(); (err == nil) != valid {
			t.Errorf("%+v: %v", s, err)
		}
	}
}
