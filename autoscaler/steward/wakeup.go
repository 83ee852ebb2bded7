package steward

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/spillway/spillway/autoscaler/cloudgc"
	"github.com/spillway/spillway/autoscaler/plan"
)

const (
	// Room is reserved this far ahead, and for at most so many firings of one wakeup.
	reserveFor      = 8 * day
	mostReservation = 200
	// MaxWakeups is how many there may be.
	MaxWakeups = 10_000
	// MaxOwnWakeups is how many one user may have who is no admin.
	MaxOwnWakeups = 100
)

// A Wakeup has VMs running at regular times.
type Wakeup struct {
	ID string
	Origin
	cloudgc.Wakeup
	VMs []string
	Tag string
}

type wakeup struct {
	Wakeup
	timer *cloudgc.Timer
	// windows are those of the timer, as they were worked out at a time.
	windows  []cloudgc.Window
	workedAt float64
}

// A reservation is the room for one VM's wake, stay, and return to sleep.
type reservation struct {
	guest *guest
	host  string
	plan.Span
	starts float64
	held   bool // it fits in the calendar without shutting down VMs that have no wakeups
}

func (s *Steward) addWakeup(r AddWakeup) (id string, err error) {
	own := 0
	for _, w := range s.wakeups {
		if repeat, err := r.repeats(w.Origin); repeat {
			return w.ID, err
		}
		if w.Owner == r.Owner {
			own++
		}
	}
	if own >= MaxOwnWakeups && !r.Admin {
		return "", conflict(fmt.Sprintf("you have %d wakeups, which is the most that one user may: wake several VMs with one", own))
	}
	if len(s.wakeups) >= MaxWakeups {
		return "", conflict(fmt.Sprintf("there are %d wakeups, which is the most that there may be", MaxWakeups))
	}
	r.Wakeup.Last = s.now
	timer, err := cloudgc.NewTimer(r.Wakeup, r.Zone)
	if err != nil {
		return "", err
	}
	s.serial++
	id = strconv.Itoa(s.serial)
	s.wakeups = append(s.wakeups, &wakeup{Wakeup: Wakeup{id, r.Origin, r.Wakeup, r.VMs, r.Tag}, timer: timer})
	return id, nil
}

func (s *Steward) removeWakeup(id string) error {
	i := slices.IndexFunc(s.wakeups, func(w *wakeup) bool { return w.ID == id })
	if i < 0 {
		return unknown("wakeup", id)
	}
	roll := roll{Steward: s}
	held := roll.members(s.wakeups[i])
	s.wakeups = slices.Delete(s.wakeups, i, i+1)
	others := map[*guest]bool{}
	for _, w := range s.wakeups {
		for _, g := range roll.members(w) {
			others[g] = true
		}
	}
	for _, g := range held {
		if !others[g] {
			g.HeldUntil = 0
		}
	}
	// The calendar is about to stop counting on their room, so those that a lease needs go now.
	s.reservations = slices.DeleteFunc(s.reservations, func(r reservation) bool {
		ends := !others[r.guest] && r.guest.Wish == nil
		if ends {
			s.unhold(r.key())
		}
		return ends
	})
	s.backPromises()
	return nil
}

// A roll finds the members of wakeups, for as long as no guest comes, goes or changes its tags.
type roll struct {
	*Steward
	byTag map[string][]*guest // nil until one is asked for
}

func (r *roll) members(w *wakeup) (members []*guest) {
	for _, id := range w.VMs {
		members = append(members, r.guests.get(id))
	}
	if w.Tag != "" {
		members = append(members, r.tagged(w.Tag)...)
	}
	return slices.DeleteFunc(members, func(g *guest) bool {
		return g == nil || !g.visible() || g.Phase == stillborn || !w.Admin && r.owner(g) != w.Owner
	})
}

func (r *roll) tagged(tag string) []*guest {
	if r.byTag == nil {
		r.byTag = map[string][]*guest{}
		for _, g := range r.guests.all() {
			for _, own := range g.Tags {
				r.byTag[own] = append(r.byTag[own], g)
			}
		}
	}
	return r.byTag[tag]
}

func (s *Steward) fireWakeups() {
	roll := roll{Steward: s}
	for _, w := range s.wakeups {
		if window, fired := w.timer.Fire(s.now); fired {
			w.Wakeup.Wakeup, w.windows, s.unsaved = w.timer.Wakeup, nil, true
			for _, g := range roll.members(w) {
				g.HeldUntil = max(g.HeldUntil, window.Until)
				_ = s.rouse(g, wish{Why: "wakeup " + w.ID + " is due", Until: g.HeldUntil, Booked: true}) // members can be roused
			}
		}
		if w.windows == nil || s.now > w.workedAt+hour {
			w.workOut(s.now)
		}
		s.due(w.timer.Next().Wake)
	}
}

func (w *wakeup) workOut(now float64) {
	w.windows, w.workedAt = []cloudgc.Window{}, now
	for window := range w.timer.Windows(now, now+reserveFor) {
		if w.windows = append(w.windows, window); len(w.windows) == mostReservation {
			return
		}
	}
}

// windDown is how long a VM keeps its room after its stay: it must be seen idle, and be recycled.
func (s *Steward) windDown() float64 { return s.settings.Idle.IdleFor + s.settings.Recycling }

// wantedReservations lists, by VM and time, when each must be running. They have no hosts yet.
func (s *Steward) wantedReservations() []reservation {
	wanted := make([]reservation, 0, len(s.reservations))
	add := func(g *guest, from, until float64) {
		if until += s.windDown(); until > s.now {
			wanted = append(wanted, reservation{guest: g, Span: plan.Span{From: from, To: until}, starts: from})
		}
	}
	for _, g := range s.guests.all() {
		if g.timed = false; g.Wish != nil && g.Wish.Booked {
			add(g, g.Wish.From, g.Wish.Until)
		}
		if g.HeldUntil > 0 && g.holdsRoom() && !g.leaving() {
			add(g, 0, g.HeldUntil)
		}
	}
	roll := roll{Steward: s}
	for _, w := range s.wakeups {
		for _, g := range roll.members(w) {
			g.timed = true
			for _, window := range w.windows {
				if window.Wake > s.now {
					add(g, window.Wake, window.Until)
				}
			}
		}
	}
	slices.SortStableFunc(wanted, func(a, b reservation) int {
		return cmp.Or(cmp.Compare(a.guest.ID, b.guest.ID), cmp.Compare(a.From, b.From))
	})
	return merged(wanted)
}

func merged(sorted []reservation) []reservation {
	kept := sorted[:0]
	for _, r := range sorted {
		if last := len(kept) - 1; last >= 0 && kept[last].guest == r.guest && r.From <= kept[last].To {
			kept[last].To = max(kept[last].To, r.To)
		} else if last < 0 || kept[last].guest != r.guest || !r.guest.staysUp() { // or the first is for good
			kept = append(kept, r)
		}
	}
	return kept
}

// reservationOf returns a VM's present or next reservation.
func (s *Steward) reservationOf(g *guest) *reservation {
	i, found := slices.BinarySearchFunc(s.reservations, g.ID, func(r reservation, id string) int { return cmp.Compare(r.guest.ID, id) })
	if !found {
		return nil
	}
	return &s.reservations[i]
}
