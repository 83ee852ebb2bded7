package steward

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spillway/spillway/autoscaler/cloudgc"
	"github.com/spillway/spillway/providers"
)

const (
	// The look before recycling is repeated for a while if it brings no new sample.
	lookEvery, lookFor = 2.0, 30.0
	// idleHolds is for how long that look is trusted, should a restart or an outage come after it.
	idleHolds = 2 * minute
	// A VM that could not be checked or recycled is passed over for a while.
	passOverUnknown, passOverFailed = 2 * minute, hour
	// newWeight is the share of the latest recycling in the time that the next is expected to take.
	newWeight = 0.3
)

// A check is the last look at the VMs that are to be recycled together. Unless all are still idle, none is.
type check struct {
	victims       []*guest
	purpose       string
	since, looked float64
}

func (s *Steward) candidates() []cloudgc.Candidate {
	return s.monitor.Queue(s.now, func(id string) bool { return s.exemption(s.guests.get(id)) != "" })
}

// exemption says why a VM is left alone however idle it is.
func (s *Steward) exemption(g *guest) string {
	switch {
	case g == nil || g.Phase == checking:
		return "it is being measured once more, since its room is needed"
	case g.Phase == waking:
		return "it is being woken, since " + g.Why
	case g.Phase == starting:
		return "it is new"
	case g.Phase == stillborn:
		return "it could not be created"
	case g.Phase != awake:
		return "it is leaving"
	case g.Pinned:
		return "it is pinned"
	case s.now < g.HeldUntil:
		return "a wakeup keeps it running until " + date(g.HeldUntil)
	case g.Wish != nil:
		return "it is to be woken, since " + g.Wish.Why
	case s.now < g.passedOverUntil:
		return "it could not be recycled a short while ago"
	}
	return ""
}

func (s *Steward) classOf(g *guest, c cloudgc.Candidate) class {
	if c.Explicit || g.timed {
		return unused
	}
	return idle
}

// evict begins to remove some occupants.
func (s *Steward) evict(keys []string, purpose string) {
	if len(keys) == 0 {
		return
	}
	c := &check{purpose: purpose, since: s.now, looked: -never}
	for _, key := range keys {
		if g := s.guests.get(key); g != nil {
			g.Phase, g.GoneBy, c.victims = checking, s.now+s.recycling, append(c.victims, g)
		}
	}
	for _, w := range s.workers.all() {
		switch {
		case !slices.Contains(keys, w.key):
		case s.seats[w.key] != nil: // it has yet to boot, and climbs the ladder again
			delete(s.seats, w.key)
		default:
			w.ousted = "its room is needed for " + purpose
		}
	}
	if len(c.victims) > 0 {
		s.checks = append(s.checks, c)
		s.look(c)
	}
}

func (s *Steward) look(c *check) {
	if s.due(c.looked + lookEvery) {
		var servers []string
		for _, g := range c.victims {
			servers = append(servers, g.Server)
		}
		s.emit(Look{servers})
		c.looked = s.now
		s.due(c.looked + lookEvery)
	}
}

func (s *Steward) concludeChecks() {
	s.checks = slices.DeleteFunc(s.checks, func(c *check) bool {
		var doubtful []*guest
		c.victims = slices.DeleteFunc(c.victims, func(g *guest) bool { return g.Phase == recycling }) // on request, meanwhile
		for _, g := range c.victims {
			switch still, known := s.stillIdle(g, c.since); {
			case !known:
				doubtful = append(doubtful, g)
			case !still:
				return c.callOff(s.now, g)
			}
		}
		switch {
		case len(doubtful) == 0:
			for _, g := range c.victims {
				g.Expires = s.now + idleHolds
				s.recycle(g, "to make room for "+c.purpose+": "+s.monitor.Judge(s.now, g.Guest).Reason)
			}
			return true
		case s.now > c.since+lookFor:
			return c.callOff(s.now, doubtful...)
		}
		s.look(c)
		return false
	})
}

func (s *Steward) stillIdle(g *guest, since float64) (still, known bool) {
	switch {
	case g.Phase != checking || g.Pinned || g.Wish != nil || s.now < g.HeldUntil:
		return false, true
	case s.estate.at < since:
		return false, false
	case !s.monitor.Judge(s.now, g.Guest).Recyclable():
		return false, true
	case g.State != providers.Active:
		return true, true
	}
	return s.monitor.StillIdle(g.ID, since-s.settings.SampleLag)
}

func (c *check) callOff(now float64, causes ...*guest) (done bool) {
	for _, g := range causes {
		g.passedOverUntil = now + passOverUnknown
	}
	for _, g := range c.victims {
		if g.Phase == checking {
			g.Phase = awake
		}
	}
	return true
}

// sleep recycles a VM because its owner says so.
func (s *Steward) sleep(g *guest) error {
	switch {
	case g.Phase == recycling || g.Phase == asleep || g.State == providers.Shelved && g.Phase == awake:
		return nil
	case g.Phase != awake && g.Phase != checking || g.State == providers.Changing || g.State == providers.Broken:
		return conflict(fmt.Sprintf("%s is %s", g.Name, g.status()))
	case g.Pinned:
		return conflict(g.Name + " is pinned")
	case g.Locked:
		return conflict(g.Name + " is locked")
	case g.Unfit != "":
		return conflict(g.Name + " cannot be recycled: " + g.Unfit)
	}
	g.GoneBy, g.Expires = s.now+s.recycling, 0
	s.recycle(g, "on request")
	return nil
}

func (s *Steward) recycle(g *guest, why string) {
	g.Phase, g.Why, g.Began, g.Trouble, g.Wish, g.Prepared, s.unsaved = recycling, why, s.now, "", nil, 0, true
	g.returning, g.moved = false, false
	s.emit(g.recycle())
}

func (g *guest) recycle() Recycle { return Recycle{g.ID, g.server(), g.Expires, g.Pinned} }

func (s *Steward) recycled(e Recycled) {
	g := s.guests.get(e.VM)
	if g == nil || g.Phase != recycling {
		return
	}
	if g.Settled, s.unsaved = s.now, true; e.Err != nil {
		if g.Phase = awake; !g.Pinned || !errors.Is(e.Err, ErrCalledOff) {
			g.Trouble, g.passedOverUntil = e.Err.Error(), s.now+passOverFailed
			s.tell(Warning, g, "could not be recycled: "+g.Trouble)
		}
		return
	}
	if g.State != providers.Stopped { // those have their snapshots ready
		s.recycling += newWeight * (min(s.now-g.Began, hour) - s.recycling)
	}
	g.Phase, g.Deleted, g.Since = asleep, s.settings.Snapshots, s.now
	s.tell(VMRecycled, g, "was recycled "+g.Why)
}

// prepareSnapshots keeps one of each stopped VM that may be recycled, and of no other.
func (s *Steward) prepareSnapshots() {
	for _, g := range s.guests.all() {
		wanted := 0.0
		if s.settings.Snapshots && g.State == providers.Stopped && g.mayGo() {
			wanted = max(g.Since, 1)
		}
		if g.Phase == awake && g.State != providers.Changing && wanted != g.Prepared {
			g.Prepared, s.unsaved = wanted, true
			s.emit(Prepare{g.ID, g.server(), wanted != 0})
		}
	}
}
