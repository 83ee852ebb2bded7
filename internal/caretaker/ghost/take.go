package ghost

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/spillway/spillway/providers"
)

func unhauntable(cause error) error { return fmt.Errorf("%w: %w", providers.ErrUnhauntable, cause) }

// Take moves a server's floating IPs to the ghost. For one that has none it does and saves nothing.
// After an error the VM must not be shut down: call Take again, or Return to give it up, as is best
// if the error wraps providers.ErrUnhauntable. A Return that still waits ends with ErrSuperseded.
func (g *Ghost) Take(ctx context.Context, vm, server string) error {
	return g.inTurn(ctx, vm, func(h *haunt, _ context.Context) error {
		found, err := g.postsOf(ctx, server)
		if err != nil || len(found)+len(h.posts) == 0 {
			return err
		}
		g.enter(h, asleep)
		if err := g.each(ctx, h, g.o.Board.Dismiss); err != nil { // or a snapshot would record the pass
			return err
		}
		for _, p := range found {
			if err := g.enrol(ctx, h, p); err != nil {
				return err
			}
		}
		for _, p := range h.posts {
			if err := g.claim(ctx, h, p); err != nil {
				return err
			}
		}
		if err := g.openDoors(ctx); err != nil {
			return err
		}
		return g.each(ctx, h, g.o.Board.Divert)
	})
}

func (g *Ghost) each(ctx context.Context, h *haunt, change func(context.Context, providers.Post) error) error {
	for _, p := range h.posts {
		if err := change(ctx, p); err != nil {
			return err
		}
	}
	return nil
}

// indexOf returns where the VM has this post already, or -1.
func (h *haunt) indexOf(p providers.Post) int {
	return slices.IndexFunc(h.posts, func(q providers.Post) bool {
		return q.FloatingID == p.FloatingID && q.Fixed == p.Fixed && q.Ghost == p.Ghost
	})
}

// enrol saves a post with the stand-in address that it had, or else a new one.
func (g *Ghost) enrol(ctx context.Context, h *haunt, p providers.Post) error {
	if at := h.indexOf(p); at >= 0 {
		p.StandIn = h.posts[at].StandIn
		return g.savePost(ctx, h, p)
	}
	_, err := g.choose(ctx, h, p)
	return err
}

func (g *Ghost) savePost(ctx context.Context, h *haunt, p providers.Post) error {
	posts := slices.Clone(h.posts)
	if at := h.indexOf(p); at >= 0 {
		posts[at] = p
	} else {
		posts = append(posts, p)
	}
	return g.save(ctx, h, posts)
}

// choose keeps clear of sleeping VMs' own addresses too, which no port may hold for the moment.
func (g *Ghost) choose(ctx context.Context, h *haunt, p providers.Post) (_ providers.Post, err error) {
	g.choosing.Lock()
	defer g.choosing.Unlock()
	avoid := map[netip.Addr]bool{}
	for _, s := range g.allStations() {
		avoid[s.StandIn], avoid[s.Fixed] = true, true
	}
	if p.StandIn, err = g.o.Board.Choose(ctx, p, avoid); err != nil {
		return p, err
	}
	return p, g.savePost(ctx, h, p)
}

func (g *Ghost) claim(ctx context.Context, h *haunt, p providers.Post) error {
	const tries = 16
	for range tries {
		err := g.o.Board.Claim(ctx, p)
		if !errors.Is(err, providers.ErrAddressTaken) {
			return err
		}
		if p, err = g.choose(ctx, h, p); err != nil {
			return err
		}
	}
	return unhauntable(fmt.Errorf("no free address was found in its subnet %s", p.Prefix))
}
