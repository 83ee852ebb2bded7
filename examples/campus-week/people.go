package main

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/spillway/spillway/autoscaler/cloudgc"
	"github.com/spillway/spillway/autoscaler/steward"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/simulated"
)

const restingLoad = 0.02 // cores that a VM uses when nobody does

// addPeople books 208 of the 256 cores.
func (w *week) addPeople() {
	for i := range 6 {
		phase := w.rng.Float64()
		w.add(fmt.Sprint("service-", i), 4, providers.Active, func(t float64) float64 { return 1 + 0.5*math.Sin(2*math.Pi*(t/day+phase)) })
	}
	for i := range 4 {
		w.add(fmt.Sprint("stopped-", i), 8, providers.Stopped, func(float64) float64 { return 0 })
	}
	for i := range 10 {
		w.add(fmt.Sprint("forgotten-", i), 4, providers.Active, func(float64) float64 { return restingLoad })
	}
	for i := range 24 {
		w.addDesk(fmt.Sprint("desk-", i))
	}
	for i := range 4 {
		w.addNightly(fmt.Sprint("nightly-", i))
	}
	w.At(1, func() {
		nightly := cloudgc.Wakeup{Expression: "0 2 * * *", Zone: "UTC", Lead: cloudgc.DefaultLead, Stay: 2 * hour}
		w.check(w.Ask(steward.AddWakeup{Origin: steward.Origin{Admin: true}, Wakeup: nightly, Zone: time.UTC, Tag: "nightly"}).Err)
	})
}

func (w *week) check(err error) { w.err = errors.Join(w.err, err) }

func (w *week) add(name string, n int32, state providers.GuestState, load func(t float64) float64, tags ...string) (id string, running func() bool) {
	vm, err := w.Cloud.Add(simulated.Tenant{
		Guest: providers.Guest{Name: name, Size: cores(n), State: state, Tags: tags, InScope: w.recycles},
		Load:  func(t float64) simulated.Load { return simulated.Load{CPU: load(t)} },
	})
	w.check(err)
	guest, _ := vm.Guest()
	return guest.ID, func() bool {
		guest, _ := vm.Guest()
		return guest.State == providers.Active
	}
}

func working(at float64) bool { return int(at/day+3)%7 < 5 }

// addDesk adds a VM that somebody logs in to on six working days in ten, for some hours.
func (w *week) addDesk(name string) {
	var sessions [int(weekEnd/day) + 1]struct{ from, to, load float64 }
	id, running := w.add(name, 4, providers.Active, func(t float64) float64 {
		if s := sessions[min(int(t/day), len(sessions)-1)]; t >= s.from && t < s.to {
			return s.load
		}
		return restingLoad
	})
	for d := range len(sessions) - 1 {
		from := float64(d)*day + (8+6*w.rng.Float64())*hour
		if w.rng.Float64() > 0.6 || !working(from) {
			continue
		}
		s := &sessions[d]
		s.from, s.to, s.load = from, from+(1+5*w.rng.Float64())*hour, 0.3+3*w.rng.Float64()
		w.At(from, func() {
			if from >= monday {
				w.waited.count(!running())
			}
			if !running() {
				w.check(w.Ask(steward.Rouse{VM: id, Why: "somebody connected"}).Err)
			}
		})
	}
}

// addNightly adds a VM that works from two to four every night.
func (w *week) addNightly(name string) {
	_, running := w.add(name, 4, providers.Active, func(t float64) float64 {
		if h := math.Mod(t, day) / hour; h >= 2 && h < 4 {
			return 4
		}
		return restingLoad
	}, "nightly")
	for at := monday + 2*hour; at < weekEnd; at += day {
		w.At(at, func() { w.wakeups.count(running()) })
	}
}
