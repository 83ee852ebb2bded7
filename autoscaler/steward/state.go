package steward

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/spillway/spillway/autoscaler/cloudgc"
	"github.com/spillway/spillway/autoscaler/lease"
	"github.com/spillway/spillway/autoscaler/overbook"
)

// A State is every promise and decision that must outlast a restart. It survives encoding/json.
type State struct {
	Serial    int
	Guests    []guest
	Wakeups   []Wakeup
	Leases    []Lease
	Calendar  lease.Saved
	Recycling float64
	Clock     float64 // by which a restart can tell that it has been set back
}

// Prepares reports whether a snapshot of a VM is wanted ahead of need.
func (s *State) Prepares(vm string) bool {
	i, found := slices.BinarySearchFunc(s.Guests, vm, func(g guest, id string) int { return cmp.Compare(g.ID, id) })
	return found && s.Guests[i].Prepared != 0
}

// Knowledge is what has been learned of usage. Losing some of it only makes the Steward cautious.
type Knowledge struct {
	Load overbook.Saved
	Idle cloudgc.Saved
}

// Knowledge returns a copy of what has been learned.
func (s *Steward) Knowledge() Knowledge { return Knowledge{s.guard.Save(), s.monitor.Save()} }

func (g *guest) worthSaving() bool {
	return g.Phase != awake && g.Phase != checking || g.Pinned || g.Order != nil || g.Server != g.ID || g.Wish != nil || g.Prepared != 0 || g.HeldUntil > 0
}

// State returns a copy of what Save would hold now.
func (s *Steward) State() *State {
	state := &State{Serial: s.serial, Calendar: s.calendar.Save(), Recycling: s.recycling, Clock: s.clock}
	state.Calendar.Holds = nil // they follow from the rest
	for _, g := range s.guests.all() {
		if g.worthSaving() {
			state.Guests = append(state.Guests, g.clone())
		}
	}
	for _, w := range s.wakeups {
		state.Wakeups = append(state.Wakeups, w.Wakeup)
	}
	for _, l := range s.leases {
		state.Leases = append(state.Leases, l.clone())
	}
	return state
}

func (g *guest) clone() guest {
	c := *g
	if c.Wish != nil {
		c.Wish = new(*c.Wish)
	}
	if c.Phase == checking {
		c.Phase = awake
	}
	return c
}

func (l *Lease) clone() Lease {
	c := *l
	if c.VMs, c.Ran = slices.Clone(l.VMs), slices.Clone(l.Ran); c.Market != nil {
		c.Market = new(*c.Market)
	}
	return c
}

// Restore returns a Steward that goes on from a State. Its first step asks again for whatever was
// under way. zone is time.LoadLocation, or its like.
func Restore(now float64, settings Settings, state *State, known Knowledge, zone func(string) (*time.Location, error)) (*Steward, error) {
	s := New(settings)
	s.now, s.clock, s.serial, s.recycling = now, state.Clock, state.Serial, state.Recycling
	s.estate.at = now // an earlier survey would not show what the last steward went on to start
	s.guard, s.monitor = overbook.Restore(now, settings.Overbook, known.Load), cloudgc.Restore(settings.Idle, known.Idle)
	var err error
	if s.calendar, err = lease.Restore(state.Calendar, settings.Calendar); err != nil {
		return nil, fmt.Errorf("the calendar of leases: %w", err)
	}
	for _, saved := range state.Wakeups {
		w := &wakeup{Wakeup: saved}
		location, err := zone(saved.Zone)
		if err == nil {
			w.timer, err = cloudgc.NewTimer(saved.Wakeup, location)
		}
		if err != nil {
			return nil, fmt.Errorf("wakeup %s: %w", saved.ID, err)
		}
		s.wakeups = append(s.wakeups, w)
	}
	for i := range state.Guests {
		s.resume(s.guests.put(state.Guests[i].ID, new(state.Guests[i].clone())))
	}
	for i := range state.Leases {
		s.leases = append(s.leases, new(state.Leases[i].clone()))
	}
	for l, n := range s.nodes() {
		if !atRest(*n) {
			s.emit(s.tendNode(l, n))
		}
	}
	return s, nil
}

func (s *Steward) resume(g *guest) {
	switch {
	case g.Phase == recycling:
		s.emit(g.recycle())
	case g.Phase == deleting:
		s.emit(Discard{g.ID, g.server()})
	case g.Phase == waking && g.Why == byItsOwner: // who may have shelved it again, so a survey must say
		g.Phase = asleep
	case g.Phase == waking:
		s.emit(g.wake())
	case (g.Phase == starting || g.Phase == stillborn) && g.Launched:
		s.emit(s.tendGuest(g))
	}
}
