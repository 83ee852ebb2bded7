package simulated

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/recycle"
)

// NewMarket returns a cloud that lends any number of a paid pool's VMs.
func NewMarket(pool *providers.Pool, rng *rand.Rand, now func() float64) *Private {
	boundless := providers.Host{Name: pool.Name}
	boundless.Physical.CPUs, boundless.Physical.Memory = 1<<20, 1<<60
	return NewPrivate(Site{Hosts: []providers.Host{boundless}, Flavors: pool.Types, Times: Times{Boot: pool.Boot}}, rng, now)
}

// Offer implements providers.Lender.
func (c *Private) Offer(_ context.Context, l providers.Loan) (providers.Type, error) {
	return call(c, func() (providers.Type, error) { return c.flavor(l.Flavor) })
}

func (c *Private) flavor(name string) (providers.Type, error) {
	for _, t := range c.site.Flavors {
		if t.Name == name {
			return t, nil
		}
	}
	return providers.Type{}, fmt.Errorf("%w: there is no flavor %q", providers.ErrConfig, name)
}

// loan returns the server of a loan, if it has one.
func (c *Private) loan(name string) *server {
	if m := c.loans[name]; m != nil {
		return m.server
	}
	return nil
}

// Run implements providers.Lender. The VM keeps all its cores busy, until VM.SetLoad says otherwise.
func (c *Private) Run(_ context.Context, l providers.Loan) (vm providers.Lent, running bool, err error) {
	s, err := call(c, func() (server, error) {
		s, err := c.run(l)
		if err != nil {
			return server{}, err
		}
		return *s, nil
	})
	return providers.Lent{ID: s.ID, Addresses: s.Addresses}, s.State == providers.Active && s.finish == nil, err
}

func (c *Private) run(l providers.Loan) (*server, error) {
	switch s := c.loan(l.Name); {
	case s == nil && l.Resumes:
		return nil, providers.ErrGone
	case s == nil:
		return c.lend(l)
	case s.finish != nil || s.State == providers.Active:
		return s, nil
	case s.State == providers.Shelved:
		if err := c.unshelve(s, l.Host); err != nil || s.host != nil {
			return s, err
		}
		return nil, fmt.Errorf("%w: no host took %s", providers.ErrNoCapacity, l.Name)
	default:
		c.turn(s, recycle.Start, providers.Active)
		return s, nil
	}
}

func (c *Private) lend(l providers.Loan) (*server, error) {
	t, err := c.flavor(l.Flavor)
	if err != nil {
		return nil, err
	}
	m := &machine{Tenant: Tenant{Load: Steady(float64(t.CPUs)), Guest: providers.Guest{
		Name: cmp.Or(l.Title, l.Name), Flavor: t.Name, Size: t.Resources, Application: l.Image, Ours: l.Name, InScope: l.Standing,
	}}}
	s, err := c.launch(m, l.Host)
	if err != nil {
		return nil, err
	}
	c.plugIn(s)
	c.loans[l.Name] = m
	c.after(s, c.site.Times.Boot, func() { s.become(providers.Active) })
	return s, nil
}

// Keep implements providers.Lender.
func (c *Private) Keep(_ context.Context, name string) (bool, error) {
	return call(c, func() (bool, error) {
		switch s := c.loan(name); {
		case s == nil:
			return true, nil
		case s.finish != nil:
		case s.State == providers.Shelved:
			s.vacate()
			return true, nil
		case s.State == providers.Paused || s.State == providers.Suspended:
			c.turn(s, recycle.Resume, providers.Active)
		default:
			c.shelve(s, false)
		}
		return false, nil
	})
}

// Destroy implements providers.Lender.
func (c *Private) Destroy(_ context.Context, name string) (bool, error) {
	return call(c, func() (bool, error) {
		s := c.loan(name)
		if s == nil {
			delete(c.loans, name)
			return true, nil
		}
		if s.machine.deleted {
			return false, nil
		}
		s.machine.deleted = true
		return false, c.act(s, recycle.Delete, recycle.Us)
	})
}

// Loans implements providers.Lender. It leaves out standing ones, which never count as leaks.
func (c *Private) Loans(context.Context) ([]string, error) {
	return call(c, func() ([]string, error) {
		return slices.DeleteFunc(slices.Sorted(maps.Keys(c.loans)), func(name string) bool {
			s := c.loan(name)
			return s == nil || s.InScope
		}), nil
	})
}

// A footing is a Pool's place in a private cloud.
type footing struct {
	cloud *Private
	load  func(worker string, t float64) Load
}

// On puts the pool's VMs on the hosts of a private cloud, and within its project's quota. It is
// called before any is started. Load says what a worker asks for; with nil, that is all its cores.
func (p *Pool) On(cloud *Private, load func(worker string, t float64) Load) *Pool {
	p.footing = &footing{cloud, load}
	return p
}

// seat finds a host for a worker, and returns what frees it. Of the mishaps, only failed calls befall it.
func (f *footing) seat(r providers.Request, boot float64) (free func(), err error) {
	c := f.cloud
	defer c.enter().Unlock()
	if c.happens(c.site.Mishaps.FailedCall) {
		return nil, ErrMishap
	}
	m := &machine{Tenant: Tenant{Load: Steady(float64(r.Type.CPUs)), Guest: providers.Guest{
		Name: r.Name, Flavor: r.Type.Name, Size: r.Type.Resources, Application: "worker", Ours: r.Name,
	}}}
	if f.load != nil {
		m.Load = func(t float64) Load { return f.load(r.Name, t) }
	}
	s, err := c.launch(m, r.Host)
	if err != nil {
		return nil, err
	}
	c.after(s, min(boot, c.site.Times.Boot), func() { s.become(providers.Active) })
	return func() {
		defer c.enter().Unlock()
		if c.byID[s.ID] != nil {
			c.remove(s)
		}
	}, nil
}
