package steward_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/spillway/spillway/autoscaler/cloudgc"
	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/autoscaler/steward"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
)

const guestsOnHost, anHour = 5, 3600.0

var fourCores = jobs.Resources{CPUs: 4, Memory: 8 << 30}

// A farm is a Steward whose hosts each have five VMs, of which three are idle, and room for three more.
type farm struct {
	*steward.Steward
	t        testing.TB
	settings steward.Settings
	now      float64
	hosts    []providers.Host
	guests   []providers.Guest
	random   *rand.Rand
}

func newFarm(t testing.TB, hosts int) *farm {
	f := &farm{Steward: steward.New(steward.DefaultSettings()), t: t, settings: steward.DefaultSettings(), now: 1.8e9, random: rand.New(rand.NewPCG(1, 2))}
	for h := range hosts {
		host := providers.Host{Name: fmt.Sprintf("host-%04d", h), Physical: jobs.Resources{CPUs: 32, Memory: 128 << 30}}
		host.Ceiling = jobs.Resources{CPUs: 128, Memory: host.Physical.Memory}
		for range guestsOnHost {
			id := fmt.Sprintf("%036d", len(f.guests))
			host.Booked, f.guests = host.Booked.Plus(fourCores), append(f.guests, providers.Guest{
				ID: id, Name: id, Project: "people", Size: fourCores, Application: fmt.Sprint("image", f.random.IntN(100)),
				Tags: []string{id}, Host: host.Name, State: providers.Active, InScope: true,
			})
		}
		f.hosts = append(f.hosts, host)
	}
	f.live(anHour / 2)
	return f
}

func (f *farm) live(seconds float64) {
	for end := f.now + seconds; f.now < end; {
		f.survey()
	}
}

func (f *farm) survey() {
	const interval = 300
	f.now += interval
	e := steward.Surveyed{Survey: &providers.Survey{At: f.now, Hosts: f.hosts, Guests: f.guests, Project: "ours"}}
	for i := range f.guests {
		u := providers.Usage{VM: f.guests[i].ID, From: f.now - interval, To: f.now, Memory: 1 << 30}
		if i%guestsOnHost < 2 {
			u.CPU = 1 + f.random.Float64()
		}
		e.Usage = append(e.Usage, u)
	}
	f.Step(f.now, e)
}

func (f *farm) ask(r steward.Request) (id string) {
	for _, action := range f.Step(f.now, r) {
		if answer, ok := action.(steward.Answer); ok && answer.Err != nil {
			f.t.Fatal(answer.Err)
		} else if ok {
			id = answer.ID
		}
	}
	return id
}

// restart goes on from a changed state, which is quicker than asking for each change.
func (f *farm) restart(state *steward.State) {
	var err error
	if f.Steward, err = steward.Restore(f.now, f.settings, state, f.Knowledge(), time.LoadLocation); err != nil {
		f.t.Fatal(err)
	}
	f.survey()
}

// sleepers adds shelved VMs with one wakeup, and returns when that is due.
func (f *farm) sleepers(count int) (due float64) {
	for i := range count {
		f.guests = append(f.guests, providers.Guest{ID: fmt.Sprint("sleeper", i), Size: fourCores, Tags: []string{"class"}, State: providers.Shelved, InScope: true})
	}
	f.survey()
	daily := cloudgc.Wakeup{Expression: "0 9 * * *", Zone: "UTC", Stay: anHour}
	f.ask(steward.AddWakeup{Origin: steward.Origin{Admin: true}, Wakeup: daily, Zone: time.UTC, Tag: "class"})
	return f.Wakeups()[0].Next
}

// wakeAll expects so many VMs to be woken at a time.
func (f *farm) wakeAll(at float64, count int) (steps int) {
	for ; f.NextWake() <= at; steps++ {
		for _, action := range f.Step(at, steward.Tick{}) {
			if _, wakes := action.(steward.Wake); wakes {
				count--
			}
		}
	}
	if count != 0 {
		f.t.Errorf("%d VMs were not woken", count)
	}
	return steps
}

func TestACrowdOfSleepersIsWokenAtItsTime(t *testing.T) {
	for _, crowd := range []struct{ sleepers, steps int }{{60, 1}, {100, 3}} { // 60 have room reserved
		f := newFarm(t, 20)
		due := f.sleepers(crowd.sleepers)
		for f.now+600 < due {
			f.survey()
		}
		if steps := f.wakeAll(due, crowd.sleepers); steps < crowd.steps || steps > crowd.steps+1 {
			t.Errorf("%d took %d steps", crowd.sleepers, steps)
		}
	}
}

func TestWorkersThatAskTogetherDoNotShareRoom(t *testing.T) {
	f, claims, onHost := newFarm(t, 2), make([]steward.Claim, 40), map[string]int{}
	for i := range claims {
		claims[i] = steward.Claim{VM: plan.VMID(i + 1), Size: fourCores, Berth: &plan.Berth{Host: f.hosts[1].Name}, From: f.now, Until: f.now + anHour}
	}
	f.SetClaims(claims)
	for i, c := range claims {
		a, _ := f.AdmitWorker(f.now, c.VM, c.Until)
		if (a.Rung == steward.Free) != (i < 6) || i < 3 && a.Host != f.hosts[1].Name {
			t.Errorf("worker %d: %+v", i, a)
		}
		if a.Ready {
			onHost[a.Host]++
		}
	}
	for host, workers := range onHost {
		if workers > 7 { // which would leave the busy VMs under three cores
			t.Errorf("%s has %d workers", host, workers)
		}
	}
}
