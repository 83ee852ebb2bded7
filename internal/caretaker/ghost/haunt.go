package ghost

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/spillway/spillway/providers"
)

// ErrSuperseded is what a call returns when a later one for the same VM has taken over.
var ErrSuperseded = errors.New("a later call for this VM has taken over")

type phase int

const (
	asleep  phase = iota // callers are held, and wake the VM
	rising               // the VM runs, and callers are held until it admits the ghost
	through              // callers are passed on
	gone                 // callers are refused
)

// A haunt is the ghost's part in one VM. Ghost.mu guards all but turn.
type haunt struct {
	vm string
	// turn is held by the Take, Return or Release at work, which alone changes posts.
	turn      sync.Mutex
	calls     int                     // those at work or waiting for their turn
	supersede context.CancelCauseFunc // of the latest
	posts     []providers.Post

	phase        phase
	asked, risen time.Time     // when Wake and Return were called
	connections  int           // all of them
	callers      int           // those that the rules have admitted
	changed      chan struct{} // closed when phase or callers do
	line         context.Context
	cut          context.CancelFunc // ends line, and with it the connections so far
}

func newHaunt(ctx context.Context, vm string) *haunt {
	h := &haunt{vm: vm, changed: make(chan struct{})}
	h.line, h.cut = context.WithCancel(ctx)
	return h
}

func (h *haunt) hangUp(ctx context.Context) {
	h.cut()
	h.line, h.cut = context.WithCancel(ctx)
}

func (h *haunt) announce() {
	close(h.changed)
	h.changed = make(chan struct{})
}

// A station is a post that has a stand-in address, and the VM's rules there.
type station struct {
	providers.Post
	haunt *haunt

	fetching sync.Mutex
	rules    providers.Rules
	fetched  time.Time
}

type stations map[netip.Addr]*station // by stand-in address

// install is called with the lock held.
func (g *Ghost) install(h *haunt, posts []providers.Post) {
	for _, p := range h.posts {
		delete(g.stations, p.StandIn)
	}
	h.posts = posts
	for _, p := range posts {
		g.stations[p.StandIn] = &station{Post: p, haunt: h}
	}
}

// save stores a VM's posts, and only then acts on them.
func (g *Ghost) save(ctx context.Context, h *haunt, posts []providers.Post) error {
	if err := g.o.Save(ctx, Record{h.vm, slices.Clone(posts)}); err != nil {
		return err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.install(h, posts)
	return nil
}

func (g *Ghost) enter(h *haunt, p phase) {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case p == asleep && h.phase != asleep:
		h.asked = time.Time{}
	case p == rising:
		h.risen = time.Now()
	case p == gone:
		h.hangUp(g.ctx)
	}
	h.phase = p
	h.announce()
}

// inTurn runs one call for a VM at a time. A later call ends the earlier one's patience, which is
// for its waits only: a call to the cloud that was given up could still take effect, too late.
func (g *Ghost) inTurn(ctx context.Context, vm string, work func(h *haunt, patience context.Context) error) error {
	patience, supersede := context.WithCancelCause(ctx)
	defer supersede(nil)
	defer context.AfterFunc(g.ctx, func() { supersede(nil) })()
	g.mu.Lock()
	h := g.haunts[vm]
	if h == nil {
		h = newHaunt(g.ctx, vm)
		g.haunts[vm] = h
	}
	if h.calls++; h.supersede != nil {
		h.supersede(ErrSuperseded)
	}
	h.supersede = supersede
	g.mu.Unlock()

	h.turn.Lock()
	defer h.turn.Unlock()
	defer g.leave(h)
	if patience.Err() != nil {
		return context.Cause(patience)
	}
	return work(h, patience)
}

func (g *Ghost) leave(h *haunt) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if h.calls--; h.calls > 0 {
		return
	}
	if h.supersede = nil; len(h.posts) == 0 {
		h.cut()
		delete(g.haunts, h.vm)
	}
}
