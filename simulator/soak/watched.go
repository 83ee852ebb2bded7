package soak

import (
	"context"
	"slices"

	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/recycle"
	"github.com/spillway/spillway/providers/simulated"
)

// A watchedCloud shows the auditor the calls that take room or touch a person's VM.
type watchedCloud struct {
	*simulated.Private
	audit *auditor
}

func (c watchedCloud) Do(ctx context.Context, id string, a recycle.Action) error {
	c.audit.checkCall(id, a)
	return c.Private.Do(ctx, id, a)
}

func (c watchedCloud) Snapshot(ctx context.Context, id, stamp string) error {
	c.audit.checkCall(id, "snapshot")
	return c.Private.Snapshot(ctx, id, stamp)
}

func (c watchedCloud) Unshelve(ctx context.Context, id, host string) error {
	c.audit.checkCall(id, "unshelve")
	if t := c.audit.tenantOf(id); t != nil {
		if before, _ := t.Guest(); before.Host == "" {
			defer c.audit.checkHosts(t.id, id)
		}
	}
	return c.Private.Unshelve(ctx, id, host)
}

func (c watchedCloud) Boot(ctx context.Context, from recycle.Image, host string) (string, error) {
	id, err := c.Private.Boot(ctx, from, host)
	if t := c.audit.tenantOf(id); t != nil {
		c.audit.checkHosts(t.id, id)
	}
	return id, err
}

func (c watchedCloud) loan(name string) providers.Guest {
	guests := c.Guests()
	if i := slices.IndexFunc(guests, func(g providers.Guest) bool { return g.Ours == name }); i >= 0 {
		return guests[i]
	}
	return providers.Guest{}
}

func (c watchedCloud) Run(ctx context.Context, l providers.Loan) (providers.Lent, bool, error) {
	a, before := c.audit, c.loan(l.Name)
	lent, running, err := c.Private.Run(ctx, l)
	switch after := c.loan(l.Name); {
	case after.Host == "":
	case c.Private == a.market:
		a.rented(l)
	case before.Host == "":
		if vm, _ := c.VM(after.ID); l.Standing && before.ID == "" {
			h := habit{period: hour, busy: oneOf(a.rng, 0, hour), cores: float64(after.Size.CPUs)}
			vm.SetLoad(h.load)
			a.tenants = append(a.tenants, &tenant{VM: vm, id: l.Name, inScope: true, habit: h})
		}
		a.checkHosts(l.Name, after.ID)
	}
	if running {
		a.nodeUp(l.Name)
	}
	return lent, running, err
}

func (c watchedCloud) Keep(ctx context.Context, name string) (bool, error) {
	c.audit.nodeDown(name)
	return c.Private.Keep(ctx, name)
}

func (c watchedCloud) Destroy(ctx context.Context, name string) (bool, error) {
	c.audit.nodeDown(name)
	return c.Private.Destroy(ctx, name)
}
