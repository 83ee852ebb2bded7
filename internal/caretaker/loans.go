package caretaker

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/spillway/spillway/autoscaler/steward"
	"github.com/spillway/spillway/autoscaler/steward/errand"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/pause"
)

// roundsPerAudit is how many surveys there are for each search for loans that no lease has.
const roundsPerAudit = 5

// tend has one goroutine for a loan, which follows the latest order.
func (c *Caretaker) tend(order *steward.Tend) {
	name := order.Loan.Name
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.loans[name] == nil {
		c.tasks.Go(func() { c.follow(name) })
	}
	c.loans[name] = order
}

func (c *Caretaker) follow(name string) {
	var fulfilled *steward.Tend
	for p := (pace{c: c, doing: "work on the VM " + name}); ; {
		order := c.nextOrder(name, fulfilled)
		if order == nil {
			return
		}
		var event steward.Event
		p.note(c.call(func(ctx context.Context) (err error) {
			event, err = errand.Tend(ctx, c.Cloud.Lenders[order.Pool], *order)
			return err
		}))
		if event != nil && c.tell(event) == nil {
			fulfilled, p.last = order, 0
		} else if !p.pause(nil) {
			return
		}
	}
}

// nextOrder returns nil when the goroutine is to end.
func (c *Caretaker) nextOrder(name string, fulfilled *steward.Tend) *steward.Tend {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.loans[name] == fulfilled {
		delete(c.loans, name)
	}
	return c.loans[name]
}

// An audit is the search of one pool for loans that no lease has. Those exist only if the database
// is older than the cloud, so they are somebody's, and their disks are never destroyed.
type audit struct {
	sync.Mutex
	done   bool // at least once
	strays []string
}

func (c *Caretaker) auditRegularly() {
	for pool, lender := range c.Cloud.Lenders {
		if lender == nil {
			continue
		}
		c.tasks.Go(func() {
			doing := "the search of pool " + c.Config.Cloud.Pools[pool].Name + " for VMs that no lease has"
			for goesOn := true; goesOn; {
				goesOn = c.insist(doing, func() error { return c.audit(c.ctx, pool, true) }) && pause.For(c.ctx, roundsPerAudit*c.settings.Interval)
			}
		})
	}
}

// audit tells of each stray once, and stops those that are paid for.
func (c *Caretaker) audit(ctx context.Context, pool int, again bool) error {
	a, lender, where := &c.audits[pool], c.Cloud.Lenders[pool], &c.Config.Cloud.Pools[pool]
	a.Lock()
	defer a.Unlock()
	if a.done && !again {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	before := c.nodes()
	names, err := lender.Loans(ctx)
	if err != nil {
		return err
	}
	after := c.nodes()
	strays := slices.DeleteFunc(names, func(name string) bool { return before[name] || after[name] })
	for _, name := range strays {
		if slices.Contains(a.strays, name) {
			continue
		}
		fate := "it is left as it is"
		if where.Paid {
			fate = "it is being stopped, and its disks, which cost money, are kept"
		}
		c.warn(fmt.Sprintf("pool %s has the VM %s of a lease that is not on record: %s until somebody deletes it there", where.Name, name, fate))
		if err := c.tell(steward.Stray{Name: name}); err != nil {
			return err
		}
	}
	if a.done, a.strays = true, strays; !where.Paid {
		return nil
	}
	for _, name := range strays {
		c.tend(&steward.Tend{Pool: pool, Loan: providers.Loan{Name: name}, Goal: steward.Kept})
	}
	return nil
}

// nodes returns the names of those of every lease.
func (c *Caretaker) nodes() map[string]bool {
	names := map[string]bool{}
	c.loop.Consult(func(func(steward.Event)) {
		for _, l := range c.steward.Leases() {
			for _, n := range l.VMs {
				names[n.Name] = true
			}
		}
	})
	return names
}
