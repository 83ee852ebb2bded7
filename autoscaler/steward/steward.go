// Package steward looks after a private cloud. Whatever wants room there, be it a worker VM, a
// lease, a new VM or one that wakes, climbs the same admission ladder and shares one calendar.
//
// It joins the three parts that have the methods: overbook says what a host can bear, cloudgc which
// VMs are idle, and lease who has been promised what. Like the scaling loop, which owns it, a
// Steward is a deterministic state machine. Its times are Unix seconds.
package steward

import (
	"math"
	"slices"

	"github.com/spillway/spillway/autoscaler/cloudgc"
	"github.com/spillway/spillway/autoscaler/lease"
	"github.com/spillway/spillway/autoscaler/overbook"
	"github.com/spillway/spillway/autoscaler/plan"
)

const (
	minute = 60.0
	hour   = 60 * minute
	day    = 24 * hour
)

var never = math.Inf(1)

// A Steward decides who gets room in one private cloud. It is not safe for concurrent use.
type Steward struct {
	settings Settings
	guard    *overbook.Guard
	monitor  *cloudgc.Monitor
	calendar *lease.Scheduler

	now    float64
	clock  float64 // is behind now after it has been set back
	estate estate

	guests  registry[string, guest]
	workers registry[plan.VMID, worker]
	wakeups []*wakeup
	leases  []*Lease // oldest first
	serial  int      // of the last wakeup, lease or VM that was asked for

	occupants    map[string]occupant // as the guard knows them
	seats        map[string]*seat    // of those that wait to boot, by the same keys
	foreseen     map[string]string   // the hosts on which those that start soon will find room
	foreseenAt   float64             // the survey that showed it
	checks       []*check
	reservations []reservation
	held         map[holdKey]hold // as the calendar has them, or would if they fitted
	// lobby is the hall for a run of workers that ask at one time. Any other call drops it.
	lobby *hall

	recycling float64 // how long that has lately taken
	wake      float64 // gathered during a step
	unsaved   bool
	actions   []Action
}

// New returns a Steward that knows nothing until its first survey.
func New(settings Settings) *Steward {
	return &Steward{
		settings: settings, guard: overbook.New(settings.Overbook), monitor: cloudgc.NewMonitor(settings.Idle),
		calendar: lease.New(nil, settings.Calendar), recycling: settings.Recycling, wake: never,
		occupants: map[string]occupant{}, seats: map[string]*seat{}, held: map[holdKey]hold{},
	}
}

// Pool is the index of the pool whose cloud this is.
func (s *Steward) Pool() int { return s.settings.Pool }

// Ready reports whether there has been a survey. Until then requests are answered with ErrNotReady.
func (s *Steward) Ready() bool { return s.estate.hosts != nil }

// NextWake is when the Steward next needs a Tick, or +Inf.
func (s *Steward) NextWake() float64 { return s.wake }

// Step takes one event, and returns what is to be done about it and about the passing of time.
func (s *Steward) Step(now float64, e Event) []Action {
	setBack := s.clock - now
	s.now, s.clock, s.wake, s.lobby = max(s.now, now), now, never, nil
	if setBack > 1 {
		s.redateRentals(setBack)
	}
	if s.clock < s.now || !s.Ready() { // it may also have been set back before a restart
		s.redateChanges()
	}
	switch e := e.(type) {
	case Surveyed:
		s.surveyed(e)
	case Recycled:
		s.recycled(e)
	case Woken:
		s.woken(e)
	case Discarded:
		s.discarded(e)
	case Found:
		s.found(e.Server)
	case Stray:
		s.avoid(e.Name)
	case Tended:
		s.tended(e)
	case Request:
		s.emit(s.answer(e))
	case Tick:
	}
	if s.Ready() {
		s.settle()
	}
	return s.flush()
}

// settle does all that the present state calls for, whatever event led to it.
func (s *Steward) settle() {
	s.fireWakeups()
	s.concludeChecks()
	s.unseatThwarted()
	s.takeStock()
	for _, part := range []func(){s.runLeases, s.serveGuests, s.backPromises, s.anticipate, s.launchSeated, s.prepareSnapshots} {
		actions, seats := len(s.actions), len(s.seats)
		if part(); len(s.actions) != actions || len(s.seats) != seats {
			s.takeStock()
		}
	}
	s.wake = min(s.wake, s.calendar.NextWake())
}

// takeStock brings the guard and the calendar in line with what the Steward has decided.
func (s *Steward) takeStock() {
	s.countOccupants()
	s.keepCalendar()
}

func (s *Steward) emit(a Action) { s.actions = append(s.actions, a) }

// flush puts Save first, so that nothing is begun that a restart would not know of.
func (s *Steward) flush() []Action {
	actions := s.actions
	if s.actions = nil; s.unsaved {
		s.unsaved, actions = false, slices.Insert(actions, 0, Action(Save{s.State()}))
	}
	return actions
}

// due reports whether a time has come, and otherwise asks for a Tick then.
func (s *Steward) due(at float64) bool {
	if at > s.now {
		s.wake = min(s.wake, at)
	}
	return at <= s.now
}
