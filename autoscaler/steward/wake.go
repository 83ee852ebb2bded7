package steward

import (
	"errors"
	"fmt"

	"github.com/spillway/spillway/autoscaler/cloudgc"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
)

// A wish is for a VM to be running. It is tried from one time, and again until another.
type wish struct {
	Why         string
	From, Until float64
	// It is Booked if the calendar holds its room, and Rooted if that must be on the VM's Host.
	Booked, Rooted bool
	tried          float64 // the survey that it was last tried on
}

func (s *Steward) rouse(g *guest, w wish) error {
	switch {
	case g.Phase == stillborn:
		return conflict(g.Name + " was never created: " + g.Trouble)
	case g.Phase == deleting:
		return conflict(g.Name + " is being deleted")
	case g.Phase == starting || g.Phase == waking || s.seats[g.ID] != nil:
	case g.Wish != nil && !w.Booked:
		g.Wish.From, g.Wish.tried = min(g.Wish.From, s.now), 0
	default:
		w.From, w.Until = s.now, max(w.Until, s.now)
		g.Wish, s.unsaved = &w, true
	}
	return nil
}

// mostSeated bounds the sleepers that climb the ladder in one step, so that a crowd of them does not
// hold up the loop. The next step comes at once.
const mostSeated = 16

// serveGuests finds room for the VMs that want to be running.
func (s *Steward) serveGuests() {
	s.seatReserved()
	seated := 0
	for _, g := range s.guests.all() {
		switch {
		case s.seats[g.ID] != nil:
		case g.Phase == starting && !g.Launched:
			if err := s.seatNewcomer(g); err != nil {
				s.miscarry(g, err)
			}
		case !s.wishes(g):
		case !g.holdsRoom() && seated == mostSeated:
			s.wake = s.now
		case !g.holdsRoom():
			s.seatSleeper(g)
			seated++
		case g.halted():
			s.launchWake(g, g.Wish.Why)
		default:
			g.Wish, s.unsaved = nil, true
		}
	}
}

func (s *Steward) needOf(g *guest) *need {
	return &need{
		key: g.ID, size: footprint(g.Size), nodes: 1, application: g.Application, project: g.Project,
		start: s.now, until: s.now + cloudgc.DefaultStay, standing: true, worst: patient,
	}
}

// wishes reports whether it is time to try to have a VM running.
func (s *Steward) wishes(g *guest) bool {
	return g.Wish != nil && !g.descending() && g.Phase != waking && s.due(g.Wish.From) && g.Wish.tried != s.estate.at
}

func (s *Steward) sleeperNeed(g *guest) *need {
	n, w := s.needOf(g), g.Wish
	if n.hasServer = !g.Deleted; w.Booked {
		n.until, n.standing = max(w.Until+s.windDown(), s.now+s.settings.Boot), g.staysUp()
		if r := s.reservationOf(g); r != nil && (r.held || w.Rooted) {
			n.worst, n.prefers, n.standing = pressed, r.host, false
		}
	}
	return n
}

// seatReserved is for the sleepers whose reserved room is simply free. However many they are, they share one hall.
func (s *Steward) seatReserved() {
	var h *hall
	for _, g := range s.guests.all() {
		r := s.reservationOf(g)
		if r == nil || !r.held || r.From > s.now || s.seats[g.ID] != nil || g.holdsRoom() || !s.wishes(g) || !g.Wish.Booked {
			continue
		}
		if h == nil {
			h = s.hallFor(&need{start: s.now, until: never, worst: pressed})
		}
		n, b := s.sleeperNeed(g), h.bays[r.host]
		if b == nil || s.estate.byName[r.host].shunned[n.size] > s.now {
			continue
		}
		n.hosts = []string{r.host}
		b.ahead.Add(r.From, r.To, n.size) // its own booking is no obstacle
		p, found := h.seat(n, 0, step{worst: nobody})
		if !found {
			b.ahead.Add(r.From, r.To, negative(n.size))
			continue
		}
		s.admitSleeper(g, n, ruling{Decision: s.explain([]placement{p}), placements: []placement{p}})
		b.taken = jobs.Resources{} // the guard counts it now
		b.ahead.Add(r.To, never, n.size)
	}
}

func (s *Steward) admitSleeper(g *guest, n *need, r ruling) {
	why := g.Wish.Why
	g.Decision = r.Decision
	s.seat(n, r, "a VM that is waking", []string{g.ID}, func(_ int, host string) {
		g.Host = host
		s.launchWake(g, why)
	})
}

func (s *Steward) seatSleeper(g *guest) {
	n, w, slot, host := s.sleeperNeed(g), g.Wish, never, ""
	if !w.Booked {
		n.later = func(oust bool) (string, bool) {
			if slot, host = s.slotFor(*n); oust || slot == never {
				return "", false
			}
			return "there is no room for it now, and it will be woken at " + date(slot), true
		}
	}
	r := s.climb(n)
	if r.placements != nil {
		s.admitSleeper(g, n, r)
		return
	}
	if r.Rung == Later {
		*w, g.Host = wish{Why: w.Why, From: slot, Until: slot + cloudgc.DefaultStay, Booked: true, Rooted: true}, host
	}
	s.failWake(g, r.Reason)
}

// failWake tells the owner, though not at every retry.
func (s *Steward) failWake(g *guest, trouble string) {
	if w := g.Wish; w == nil || w.tried == 0 || trouble != g.Trouble {
		s.tell(WakeFailed, g, "could not be woken, and is safe as it was: "+trouble)
		g.Trouble, s.unsaved = trouble, true
	}
	if g.Wish != nil {
		if g.Wish.tried = s.estate.at; s.now >= g.Wish.Until {
			g.Wish, s.unsaved = nil, true
		}
	}
}

func (s *Steward) launchWake(g *guest, why string) {
	g.returning = false
	g.Launched = !g.holdsRoom() // from sleep, to which a failure returns it
	g.Phase, g.Why, g.Began, s.unsaved = waking, why, s.now, true
	s.emit(g.wake())
}

func (g *guest) wake() Wake { return Wake{g.ID, g.server(), hostToAsk(g.Host, g.Size)} }

func (s *Steward) woken(e Woken) {
	g := s.guests.get(e.VM)
	switch {
	case g != nil && e.Gone:
		if e.Err != nil {
			s.tell(Warning, g, "is gone: "+e.Err.Error())
		}
		s.forget(g)
		return
	case g == nil || g.Phase != waking:
		return
	}
	g.Settled, s.unsaved = s.now, true
	if e.Err != nil {
		if g.Phase = awake; g.Launched {
			g.Phase = asleep
		}
		if errors.Is(e.Err, providers.ErrNoCapacity) {
			s.shun(g.Host, g.Size)
		}
		s.failWake(g, e.Err.Error())
		return
	}
	if twin := s.guests.get(e.Server); twin != nil && twin != g {
		s.forget(twin)
	}
	g.Phase, g.State, g.Since, g.Server = awake, providers.Active, s.now, e.Server
	g.Deleted, g.Wish, g.Trouble = false, nil, ""
	if s.now >= g.HeldUntil { // a wakeup's stay stands for the grace, and its room is booked for no longer
		s.monitor.Woke(g.ID, s.now)
	}
	s.tell(VMWoken, g, fmt.Sprintf("is running again, since %s", g.Why))
}
