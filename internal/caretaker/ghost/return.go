package ghost

import (
	"context"
	"errors"
	"time"

	"github.com/spillway/spillway/providers"
)

// Return passes callers through to a VM that runs again, as this server, and gives it back its
// floating IPs. It blocks for as long as connections pass through the ghost, up to Limits.Drain,
// since the move may cut them. After an error other than ErrSuperseded, call it again.
func (g *Ghost) Return(ctx context.Context, vm, server string) error {
	return g.inTurn(ctx, vm, func(h *haunt, patience context.Context) error {
		if len(h.posts) == 0 {
			return nil
		}
		g.enter(h, rising)
		limit := time.Now().Add(g.o.Drain)
		if err := g.drain(ctx, patience, h, server, limit); err != nil {
			return err
		}
		if err := g.restore(ctx, h, server); err != nil {
			return err
		}
		// A caller who came during the move may still be routed to the ghost.
		if err := g.drain(ctx, patience, h, server, limit); err != nil {
			return err
		}
		return g.dismantle(ctx, h)
	})
}

// Release lets go of a VM that has been deleted. Its floating IPs stay its project's, and point nowhere.
func (g *Ghost) Release(ctx context.Context, vm string) error {
	return g.inTurn(ctx, vm, func(h *haunt, _ context.Context) error {
		if len(h.posts) == 0 {
			return nil
		}
		g.enter(h, gone)
		if err := g.restore(ctx, h, ""); err != nil {
			return err
		}
		return g.dismantle(ctx, h)
	})
}

// drain waits until the VM has no callers. It lets them through only once there is one, so a wake
// by timer changes no security group.
func (g *Ghost) drain(ctx, patience context.Context, h *haunt, server string, limit time.Time) error {
	overdue := time.After(time.Until(limit))
	for patience.Err() == nil {
		g.mu.Lock()
		callers, phase, changed := h.callers, h.phase, h.changed
		g.mu.Unlock()
		if callers == 0 {
			return nil
		}
		if phase == rising {
			if err := g.admit(ctx, h, server); err != nil {
				return err
			}
			g.enter(h, through)
		}
		select {
		case <-changed:
		case <-patience.Done():
		case <-overdue:
			return nil
		}
	}
	return context.Cause(patience)
}

// admit goes on without a pass that cannot be had: the VM may admit the ghost anyway, and its
// floating IPs must go back whether it does or not.
func (g *Ghost) admit(ctx context.Context, h *haunt, server string) error {
	return g.each(ctx, h, func(ctx context.Context, p providers.Post) error {
		err := g.o.Board.Admit(ctx, p, server)
		if errors.Is(err, providers.ErrQuota) || errors.Is(err, providers.ErrConfig) {
			g.o.Log.Warn("the VM's security groups may keep its held connections out", "vm", h.vm, "error", err)
			return nil
		}
		return err
	})
}

func (g *Ghost) restore(ctx context.Context, h *haunt, server string) error {
	return g.each(ctx, h, func(ctx context.Context, p providers.Post) error { return g.o.Board.Restore(ctx, p, server) })
}

// dismantle removes a pass before its address, which might go to anybody next, and the record last.
func (g *Ghost) dismantle(ctx context.Context, h *haunt) error {
	g.enter(h, gone)
	if err := g.each(ctx, h, g.o.Board.Dismiss); err != nil {
		return err
	}
	if err := g.openDoors(ctx); err != nil { // without this VM's
		g.o.Log.Warn("the ghost's addresses on this machine are out of date", "error", err)
	}
	if err := g.each(ctx, h, g.o.Board.Unclaim); err != nil {
		return err
	}
	return g.save(ctx, h, nil)
}
