package steward

import (
	"fmt"
	"slices"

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
	moved           bool // it has been seen on another host since its recycling began
	timed           bool // it has a wakeup
}

func (g *guest) descending() bool { return g.Phase == checking || g.Phase == recycling }

// leaving reports whether its room can be counted on. A pin turns a VM back, which may take minutes.
func (g *guest) leaving() bool { return g.descending() && !g.Pinned }

// halted reports whether its owner has paused, suspended or stopped it. A sleeper keeps the State that it left in.
func (g *guest) halted() bool {
	return g.State == providers.Stopped || g.State == providers.Paused || g.State == providers.Suspended
}

// mayGo reports whether the VM may be recycled once it is idle.
func (g *guest) mayGo() bool { return g.InScope && !g.Pinned && !g.Locked && g.Unfit == "" }

// staysUp reports whether nothing says when the VM will give its room back, once it has been woken.
func (g *guest) staysUp() bool { return !g.mayGo() || g.Wish != nil && g.Wish.Rooted }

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
	if g.Phase != awake || g.State != providers.Active { // the use of one that runs is measured
		s.monitor.Wanted(g.ID, s.now)
	}
	return s.rouse(g, wish{Why: r.Why})
}
