package caretaker

import (
	"context"
	"fmt"
	"reflect"

	"github.com/spillway/spillway/autoscaler/steward"
	"github.com/spillway/spillway/autoscaler/steward/errand"
	"github.com/spillway/spillway/internal/mailbox"
	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/recycle"
)

// A record is what is stored of one VM.
type record struct {
	Errand errand.Errand
	// Haunted is set from before the ghost takes the VM's floating IPs until it has given them back.
	// Server is the one that they were taken from.
	Haunted bool
	Server  string
}

// A runner has a goroutine while its VM has something to do. Only that touches the record.
type runner struct {
	c *Caretaker
	record
	stored record
	// homecoming is the ghost's giving back of the addresses, if that has begun.
	homecoming *homecoming

	// inbox has the steward's orders, and nil for a turn without one. Caretaker.mu guards Put, and running.
	inbox   *mailbox.Mailbox[steward.Action]
	running bool
}

func (c *Caretaker) loadErrands() error {
	records, err := readPapers[record](c.Store, store.ErrandPaper)
	state := c.steward.State()
	for _, stored := range records {
		r := c.runnerOf(stored.Errand.VM)
		r.record, r.stored = stored, stored
		r.Errand.Resume(state)
		c.meet(stored.Errand.Passage.VM, stored.Errand.Passage.Server, stored.Server)
	}
	return err
}

func (c *Caretaker) runnerOf(vm string) *runner {
	if c.errands[vm] == nil {
		c.errands[vm] = &runner{c: c, record: record{Errand: errand.Errand{VM: vm}}, inbox: mailbox.New[steward.Action]()}
	}
	return c.errands[vm]
}

func (c *Caretaker) resumeErrands() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, r := range c.errands {
		r.give(nil)
	}
}

func (c *Caretaker) order(vm string, order steward.Action) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.runnerOf(vm).give(order)
}

// give needs Caretaker.mu to be held.
func (r *runner) give(order steward.Action) {
	if r.inbox.Put(order); !r.running {
		r.running = true
		r.c.tasks.Go(r.run)
	}
}

func (r *runner) run() {
	for orders := r.next(); orders != nil; orders = r.next() {
		if !r.work(orders) || !r.rest() {
			return
		}
	}
}

// next returns nil when the goroutine is to end.
func (r *runner) next() []steward.Action {
	r.c.mu.Lock()
	defer r.c.mu.Unlock()
	orders := r.inbox.Take()
	if r.running = orders != nil; !r.running && r.spent() {
		delete(r.c.errands, r.Errand.VM)
	}
	return orders
}

func (r *runner) spent() bool { return r.Errand.Spent() && !r.Haunted }

// work brings the errand to rest, and reports whether the caretaker goes on.
func (r *runner) work(orders []steward.Action) bool {
	c, p := r.c, pace{c: r.c, doing: "work on the VM " + r.Errand.VM}
	for ; ; orders = r.inbox.Take() {
		for _, order := range orders {
			if !r.take(order) {
				return false
			}
		}
		if !r.Errand.Busy() {
			return true
		}
		var event steward.Event
		p.note(c.call(func(ctx context.Context) (err error) {
			event, err = r.Errand.Advance(ctx, c.Cloud.Estate, c.settings.Method, now())
			return err
		}))
		if !r.save() || c.ctx.Err() != nil || event != nil && c.tell(event) != nil {
			return false
		}
		if !r.Errand.Busy() || !r.Errand.Passage.Waiting {
			p.last = 0
		} else if !p.pause(r.inbox.Ready()) {
			return false
		}
	}
}

// take recycles no running VM whose callers would find nobody there. A halted one has none, and keeps
// its floating IPs, unless the ghost has yet to give them back.
func (r *runner) take(order steward.Action) bool {
	if down, recycles := order.(steward.Recycle); recycles && !r.descends() && (down.Server.State == providers.Active || r.Haunted) {
		if err := r.haunt(down.Server.ID); err != nil {
			return r.c.tell(steward.Recycled{VM: down.VM, Err: fmt.Errorf("its floating IP could not be taken over: %w", err)}) == nil
		}
	}
	if order != nil {
		r.Errand.Take(order)
	}
	return true
}

// descends reports whether an order to recycle would be a repeat, after a restart.
func (r *runner) descends() bool {
	p := r.Errand.Passage
	return p.Goal == recycle.ToSleep && p.Step != recycle.Awake && p.Step != recycle.Gone
}

// save reports whether the record is on disk. It tries until the caretaker stops.
func (r *runner) save() bool {
	current := record{errand.Errand{VM: r.Errand.VM, Passage: r.Errand.Passage}, r.Haunted, r.Server}
	if reflect.DeepEqual(current, r.stored) {
		return true
	}
	r.c.mu.Lock()
	r.c.meet(r.Errand.Passage.VM, r.Errand.Passage.Server, r.Server)
	r.c.mu.Unlock()
	r.stored = current
	return r.c.insist("storing the steps of a VM", func() error { return writePaper(r.c.Store, store.ErrandPaper, r.Errand.VM, current) })
}

// rest follows the steward's saving of the errand's outcome. It has the ghost let go of a VM that
// is not asleep, and then forgets what is over.
func (r *runner) rest() bool {
	if r.Haunted && r.Errand.Passage.Step != recycle.Asleep {
		r.sendHome()
	}
	if !r.spent() {
		return r.save()
	}
	if r.stored = (record{}); r.Errand.Passage.Step == recycle.Gone {
		r.c.gone.Put(r.Errand.VM)
	}
	return r.c.insist("storing the steps of a VM", func() error { return r.c.Store.Commit(store.SetPaper(store.ErrandPaper, r.Errand.VM, nil)) })
}
