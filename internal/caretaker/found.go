package caretaker

import (
	"cmp"
	"context"
	"time"

	"github.com/spillway/spillway/autoscaler/steward"
	"github.com/spillway/spillway/autoscaler/steward/errand"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/recycle"
)

func now() float64 { return Unix(time.Now()) }

// meet needs mu to be held.
func (c *Caretaker) meet(servers ...string) {
	for _, server := range servers {
		if c.met != nil {
			c.met[server] = true
		}
	}
}

// findSleepers takes up the snapshots and locks that the database does not know of, as when it has
// been restored from a backup.
func (c *Caretaker) findSleepers() {
	var found []recycle.Passage
	c.insist("the search for sleeping VMs", func() error {
		return c.call(func(ctx context.Context) (err error) {
			found, err = recycle.Found(ctx, c.Cloud.Estate, now())
			return err
		})
	})
	for _, p := range found {
		c.takeUp(p)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.met = nil
}

// takeUp tells the steward before it stores anything, so that after a crash the VM is found again.
func (c *Caretaker) takeUp(p recycle.Passage) {
	if c.hasMet(p.VM) {
		return
	}
	if p.Done() && !c.check(&p) {
		return
	}
	vm := p.VM
	_ = c.View(func(v View) { // the first survey is over
		for _, g := range v.Guests() {
			if g.Server == p.VM {
				vm = g.ID
			}
		}
	})
	c.mu.Lock()
	if c.met[p.VM] || c.errands[vm] != nil {
		c.mu.Unlock()
		return
	}
	r := c.runnerOf(vm)
	r.Errand = errand.Errand{VM: vm, Passage: p}
	c.mu.Unlock()
	if p.Step != recycle.Asleep || c.tell(steward.Found{Server: guestOf(p.VM, p.Config)}) == nil {
		c.order(vm, nil)
	}
}

func (c *Caretaker) hasMet(server string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.met[server]
}

// check advances a passage that is at rest, which changes nothing in the cloud.
func (c *Caretaker) check(p *recycle.Passage) bool {
	return c.insist("the check of the snapshot of "+p.VM, func() error {
		return c.call(func(ctx context.Context) error {
			checked, err := recycle.Advance(ctx, c.Cloud.Estate, *p, now())
			if err == nil {
				*p = checked
			}
			return err
		})
	})
}

func guestOf(id string, was *recycle.Config) providers.Guest {
	g := providers.Guest{
		ID: id, Name: was.Name, Project: was.Project, User: was.User, Tags: was.Tags, Flavor: was.FlavorName,
		Size: jobs.Resources{CPUs: was.CPUs, Memory: was.Memory}, State: cmp.Or(was.Was, providers.Active), InScope: true,
	}
	for _, port := range was.Ports {
		for _, a := range port.Addresses {
			g.Addresses = append(g.Addresses, a.IP)
		}
	}
	return g
}
