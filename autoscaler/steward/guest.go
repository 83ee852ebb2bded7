package steward

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spillway/spillway/autoscaler/cloudgc"
	"github.com/spillway/spillway/providers"
)

// A Phase is how far Spillway has taken a person's VM.
type Phase string

const (
	awake     Phase = "" // it is as the cloud shows it
	checking  Phase = "checking"
	recycling Phase = "recycling"
	asleep    Phase = "asleep"
	waking    Phase = "waking"
	starting  Phase = "starting"
	deleting  Phase = "deleting"
	buried    Phase = "buried"    // it has been deleted, and an earlier survey may yet show it
	stillborn Phase = "stillborn" // it could not be created, and is listed for a day to say why
)

// A guest is anybody's VM but a worker or a lease's node. Its exported fields are saved.
type guest struct {
	providers.Guest        // under the id that stays
	Server          string // its id in the cloud
	Phase           Phase
	Why             string  // it was last recycled or woken
	Began, Settled  float64 // its last passage
	GoneBy          float64 // when it should have left, if it is leaving
	Expires         float64 // its order to be recycled
	Deleted         bool    // it sleeps as a snapshot
	Prepared        float64 // the Since of the stop that a snapshot was asked for
	Pinned          bool
	Trouble         string
	Wish            *wish `json:",omitempty"`
	HeldUntil       float64

	// Order is set if Spillway created it, and Launched once the cloud has been asked.
	Order    *Create `json:",omitempty"`
	Launched bool
	Decision Decision

	seenAt          float64
	missedAt        float64 // the first survey since then that did not list it
	passedOverUntil float64
	returning       bool // it is asleep, but its owner is bringing it back
	timed           bool // it has a wakeup
}

// A wish is for a VM to be running. It is tried from one time, and again until another.
type wish struct {
	Why         string
	From, Until float64
	// It is Booked if the calendar holds its room, and Rooted if that must be on the VM's Host.
	Booked, Rooted bool
	tried          float64 // the survey that it was last tried on
}

func (g *guest) leaving() bool { return g.Phase == checking || g.Phase == recycling }

// halted reports whether its owner has paused, suspended or stopped it. A sleeper keeps the State that it left in.
func (g *guest) halted() bool {
	return g.State == providers.Stopped || g.State == providers.Paused || g.State == providers.Suspended
}

// mayGo reports whether the VM may be recycled once it is idle.
func (g *guest) mayGo() bool { return g.InScope && !g.Pinned && !g.Locked && g.Unfit == "" }

func (g *guest) holdsRoom() bool {
	switch g.Phase {
	case asleep:
		return g.returning
	case stillborn, buried:
		return false
	case starting:
		return g.Launched
	case waking:
		return true
	case deleting:
		return !g.Launched && g.State != providers.Shelved
	default:
		return g.State != providers.Shelved
	}
}

func (g *guest) server() providers.Guest {
	server := g.Guest
	server.ID = g.Server
	return server
}

func (s *Steward) owner(g *guest) string {
	if g.Order != nil {
		return g.Order.Owner
	}
	return s.settings.Owners[g.Project]
}

func (s *Steward) tell(kind NoticeKind, g *guest, text string) {
	s.emit(Notice{Kind: kind, Owner: s.owner(g), VM: g.ID, Text: g.Name + " " + text})
}

func (s *Steward) withGuest(id string, do func(*guest) error) error {
	if g := s.guests.get(id); g != nil && g.visible() {
		return do(g)
	}
	return unknown("VM", id)
}

// visible keeps a sleeper in sight even if the operator has since narrowed the scope.
func (g *guest) visible() bool { return g.Phase != buried && (g.InScope || g.Phase != awake) }

func (s *Steward) forget(g *guest) {
	if g.Prepared != 0 {
		s.emit(Prepare{g.ID, g.server(), false})
	}
	s.unsaved = s.unsaved || g.worthSaving()
	g.Phase = stillborn // for any check that it is in
	s.guests.remove(g.ID)
	s.monitor.Forget(g.ID)
	delete(s.seats, g.ID)
}

func (s *Steward) found(server providers.Guest) {
	if !slices.ContainsFunc(s.guests.all(), func(g *guest) bool { return g.Server == server.ID }) {
		s.guests.put(server.ID, &guest{Guest: server, Server: server.ID, Phase: asleep, Deleted: true, Why: "before the records were lost"})
		s.unsaved = true
	}
}

func (s *Steward) pin(g *guest, pinned bool) error {
	if g.Pinned = pinned; pinned && g.Phase == recycling {
		s.emit(g.recycle())
	}
	return nil
}

func (s *Steward) call(g *guest, r Rouse) error {
	if r.ByCaller && g.halted() && g.Phase != waking && g.Wish == nil {
		return conflict(fmt.Sprintf("%s was %s by its owner", g.Name, g.State))
	}
	s.monitor.Wanted(g.ID, s.now)
	return s.rouse(g, wish{Why: r.Why})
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

// mostSeated bounds the sleepers that one step finds room for, so that a crowd of them does not
// hold up the loop. The next step comes at once.
const mostSeated = 16

// serveGuests finds room for the VMs that want to be running.
func (s *Steward) serveGuests() {
	seated := 0
	for _, g := range s.guests.all() {
		switch {
		case s.seats[g.ID] != nil:
		case g.Phase == starting && !g.Launched:
			if err := s.seatNewcomer(g); err != nil {
				s.miscarry(g, err)
			}
		case g.Wish == nil || g.leaving() || g.Phase == waking || !s.due(g.Wish.From) || g.Wish.tried == s.estate.at:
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

func (s *Steward) seatSleeper(g *guest) {
	n, w, slot, host := s.needOf(g), g.Wish, never, ""
	if n.hasServer = !g.Deleted; w.Booked {
		n.until, n.standing = max(w.Until, s.now+s.settings.Boot), false
		if r := s.reservationOf(g); r != nil && (r.held || w.Rooted) {
			n.worst, n.prefers = pressed, r.host
		}
	} else {
		n.later = func(oust bool) (string, bool) {
			if slot, host = s.slotFor(*n); oust || slot == never {
				return "", false
			}
			return "there is no room for it now, and it will be woken at " + date(slot), true
		}
	}
	r := s.climb(n)
	if r.placements != nil {
		g.Decision = r.Decision
		s.seat(n, r, "a VM that is waking", []string{g.ID}, func(_ int, host string) {
			g.Host = host
			s.launchWake(g, w.Why)
		})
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
	s.monitor.Woke(g.ID, s.now)
	s.tell(VMWoken, g, fmt.Sprintf("is running again, since %s", g.Why))
}
