package caretaker

import (
	"context"
	"time"

	"github.com/spillway/spillway/autoscaler/steward"
	"github.com/spillway/spillway/providers/pause"
)

// CatchUp comes before an order about a VM, which its owner may have stopped or started since the
// last survey. If so, it waits a little for another.
func (c *Caretaker) CatchUp(ctx context.Context, vm string) {
	const patience = 10 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	known := c.status(vm)
	if known.Server == "" || known.Status != string(known.State) { // an errand has it in hand
		return
	}
	if s, err := c.Cloud.Estate.Server(ctx, known.Server); err != nil || s.State == known.State {
		return
	}
	c.looks.Put(known.Server)
	for pause.For(ctx, firstPause) {
		if c.status(vm).State != known.State {
			return
		}
	}
}

func (c *Caretaker) status(vm string) (status steward.GuestStatus) {
	_ = c.View(func(v View) { // before the first survey there is none
		for _, g := range v.Guests() {
			if g.ID == vm {
				status = g
			}
		}
	})
	return status
}
