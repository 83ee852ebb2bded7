package caretaker

import (
	"context"
	"errors"

	"github.com/spillway/spillway/autoscaler/steward"
	"github.com/spillway/spillway/internal/caretaker/ghost"
	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/recycle"
)

func (c *Caretaker) openGhost() error {
	records, err := readPapers[ghost.Record](c.Store, store.GhostPaper)
	if err != nil {
		return err
	}
	c.ghost = ghost.Open(ghost.Options{
		Board: c.Cloud.Board, Records: records, Log: c.Log,
		Wake: func(vm, why string) { c.callers.Put(steward.Rouse{VM: vm, Why: why, ByCaller: true}) },
		Save: func(_ context.Context, r ghost.Record) error {
			if len(r.Posts) == 0 {
				return c.Store.Commit(store.SetPaper(store.GhostPaper, r.VM, nil))
			}
			return writePaper(c.Store, store.GhostPaper, r.VM, r)
		},
	})
	return nil
}

// answerCallers has the VMs woken that the ghost holds connections for.
func (c *Caretaker) answerCallers() {
	for c.await(c.ctx, c.callers.Ready()) == nil {
		for _, rouse := range c.callers.Take() {
			if err := c.Ask(c.ctx, rouse, nil); err != nil {
				c.Log.Info("a caller could not wake a VM", "vm", rouse.VM, "error", err)
				c.ghost.Failed(rouse.VM)
			}
		}
	}
}

// haunt has the ghost take a server's floating IPs.
func (r *runner) haunt(server string) error {
	const tries = 3
	c, earlier := r.c, r.homecoming
	if r.homecoming = nil; earlier != nil {
		close(earlier.calledOff)
	}
	if r.Haunted, r.Server = true, server; !r.save() {
		return c.ctx.Err()
	}
	for p := (pace{c: c}); ; {
		// Of two calls to the ghost the later wins, so only a Take that follows the last Return counts.
		alone := earlier == nil || closed(earlier.ended)
		err := c.call(func(ctx context.Context) error { return c.ghost.Take(ctx, r.Errand.VM, server) })
		if err != nil && alone {
			p.failures++
		}
		if alone && (err == nil || errors.Is(err, providers.ErrUnhauntable) || p.failures == tries) {
			return err
		}
		if !p.pause(nil) {
			return c.ctx.Err()
		}
	}
}

// A homecoming may take hours, since it waits for the connections that pass through the ghost.
type homecoming struct{ calledOff, ended chan struct{} }

// sendHome begins a homecoming, or takes note that it has ended.
func (r *runner) sendHome() {
	if h := r.homecoming; h != nil {
		if closed(h.ended) && r.c.ctx.Err() == nil {
			r.Haunted, r.Server, r.homecoming = false, "", nil
		}
		return
	}
	c, vm, server := r.c, r.Errand.VM, r.Server
	if p := r.Errand.Passage; p.VM == server {
		server = p.Server
	}
	h := &homecoming{make(chan struct{}), make(chan struct{})}
	r.homecoming = h
	c.tasks.Go(func() {
		p := pace{c: c, doing: "giving the VM " + vm + " back its floating IP"}
		for !closed(h.calledOff) {
			err := c.giveBack(vm, server)
			if err == nil || closed(h.calledOff) {
				break
			}
			if p.note(err); !p.pause(h.calledOff) {
				break
			}
		}
		close(h.ended)
		c.order(vm, nil)
	})
}

func (c *Caretaker) giveBack(vm, server string) error {
	var s recycle.Server
	err := c.call(func(ctx context.Context) (err error) {
		s, err = c.Cloud.Estate.Server(ctx, server)
		return err
	})
	switch {
	case err != nil:
		return err
	case s.Gone:
		return c.ghost.Release(c.ctx, vm)
	default:
		return c.ghost.Return(c.ctx, vm, server)
	}
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
