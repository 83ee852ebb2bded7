package caretaker

import (
	"context"
	"errors"

	"github.com/spillway/spillway/autoscaler/steward"
	"github.com/spillway/spillway/autoscaler/steward/errand"
	"github.com/spillway/spillway/internal/store"
)

// A memo passes from the loop to the clerk. It has an action, or else tells when those before it are in hand.
type memo struct {
	action steward.Action
	bills  []store.LeaseBill // with a Save
	done   chan struct{}
}

// Perform takes an action of the steward's. It is for the loop, and does not wait.
func (c *Caretaker) Perform(action steward.Action) {
	c.version.Add(1)
	switch a := action.(type) {
	case steward.Answer:
		c.answer = a
	case steward.Save:
		c.inbox.Put(memo{action: a, bills: billsOf(c.steward.Leases())})
	default:
		c.inbox.Put(memo{action: a})
	}
}

// clerk begins nothing before the latest state is on disk, however long that takes.
func (c *Caretaker) clerk() {
	billed := map[string]store.LeaseBill{}
	for c.await(c.ctx, c.inbox.Ready()) == nil {
		memos := c.inbox.Take()
		var latest *memo
		for i, m := range memos {
			if _, saves := m.action.(steward.Save); saves {
				latest = &memos[i]
			}
		}
		if latest != nil && !c.insist("storing the private cloud's state", func() error { return c.saveState(latest, billed) }) {
			return
		}
		for _, m := range memos {
			c.hand(m)
		}
	}
}

func (c *Caretaker) hand(m memo) {
	if m.done != nil {
		close(m.done)
	}
	if vm, ok := errand.For(m.action); ok {
		c.order(vm, m.action)
	}
	switch a := m.action.(type) {
	case steward.Look:
		for _, server := range a.Servers {
			c.looks.Put(server)
		}
	case steward.Tend:
		c.tend(&a)
	case steward.Notice:
		if c.Notify(a); a.Kind == steward.WakeFailed {
			c.ghost.Failed(a.VM)
		}
	}
}

// settle runs f on the loop, and returns when what came of it is on disk.
func (c *Caretaker) settle(ctx context.Context, f func(tell func(steward.Event))) error {
	if err := errors.Join(c.ctx.Err(), ctx.Err()); err != nil {
		return err
	}
	done := make(chan struct{})
	c.loop.Consult(func(tell func(steward.Event)) {
		f(tell)
		c.version.Add(1)
		c.inbox.Put(memo{done: done})
	})
	return c.await(ctx, done)
}

// tell fails only if the caretaker is stopping.
func (c *Caretaker) tell(e steward.Event) error {
	return c.settle(c.ctx, func(tell func(steward.Event)) { tell(e) })
}

// Ask puts a request to the steward, and returns when the outcome is on disk. If it is granted,
// then is called at once as by View, with the id of what it made. It may be nil.
func (c *Caretaker) Ask(ctx context.Context, r steward.Request, then func(v View, id string)) error {
	if err := c.Store.Trouble(); err != nil {
		return err
	}
	var answer steward.Answer
	err := c.settle(ctx, func(tell func(steward.Event)) {
		tell(r)
		if answer = c.answer; answer.Err == nil && then != nil {
			then(View{c.steward, c}, answer.ID)
		}
	})
	if err != nil {
		return err
	}
	return answer.Err
}

// A View is the steward, to be read, and the latest usage. It must not be kept.
type View struct {
	*steward.Steward
	c *Caretaker
}

// View calls f on the loop, so f must be quick. Before the first survey it gives steward.ErrNotReady.
func (c *Caretaker) View(f func(View)) error {
	select {
	case <-c.ready:
		c.loop.Consult(func(func(steward.Event)) { f(View{c.steward, c}) })
		return nil
	default:
		return steward.ErrNotReady
	}
}

// Version changes whenever the steward has been told or has decided something.
func (c *Caretaker) Version() uint64 { return c.version.Load() }

// Used returns the cores that a server has lately used, or nil if that is not known.
func (v View) Used(server string) *float64 {
	if u, known := v.c.used[server]; known && u.CPU >= 0 {
		return &u.CPU
	}
	return nil
}
