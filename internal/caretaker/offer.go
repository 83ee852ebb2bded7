package caretaker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spillway/spillway/autoscaler/steward"
	"github.com/spillway/spillway/providers"
)

// Offer checks a VM's flavor, image and key with the private cloud, and fills in its size.
func (c *Caretaker) Offer(ctx context.Context, m *steward.Machine, standing bool) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	flavor, err := c.Cloud.Lenders[c.settings.Steward.Pool].Offer(ctx, providers.Loan{Flavor: m.Flavor, Image: m.Image, Key: m.Key, Standing: standing})
	m.Size = flavor.Resources
	return err
}

// ListsOwnProject reports whether the operator has handed to CloudGC the project that new VMs are made in.
func (c *Caretaker) ListsOwnProject(ctx context.Context) (bool, error) {
	var own string
	c.loop.Consult(func(func(steward.Event)) { own = c.project })
	for _, project := range c.settings.Projects {
		if id, err := c.Cloud.Estate.ProjectID(ctx, project); err != nil || id == own {
			return err == nil, err
		}
	}
	return false, nil
}

// Quote asks each paid pool that is not barred what it would rent to a lease that may burst, and
// bars those that would rent nothing. The error says why, and is nil if any would.
func (c *Caretaker) Quote(ctx context.Context, t *steward.Terms) (err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	t.Quotes = make([]steward.Quote, len(c.Cloud.Lenders))
	quoted := false
	for pool, lender := range c.Cloud.Lenders {
		paid, lends := lender.(providers.PaidLender)
		if !lends || t.Barred[pool] {
			continue
		}
		var fault error
		if t.Quotes[pool], fault = c.quote(ctx, pool, paid, t); fault != nil {
			t.Barred[pool], err = true, errors.Join(err, fmt.Errorf("pool %s: %w", c.Config.Cloud.Pools[pool].Name, fault))
		}
		quoted = quoted || t.Quotes[pool].Type != ""
	}
	if quoted {
		return nil
	}
	return err
}

// quote finds the cheapest type that is large enough, and boots the lease's image with its key.
func (c *Caretaker) quote(ctx context.Context, pool int, lender providers.PaidLender, t *steward.Terms) (q steward.Quote, err error) {
	if err := c.audit(ctx, pool, false); err != nil { // or the lease might be given the name of a stray
		return q, err
	}
	types := slices.DeleteFunc(slices.Clone(c.Config.Cloud.Pools[pool].Types), func(ty providers.Type) bool { return !ty.Covers(t.Size) })
	slices.SortStableFunc(types, func(a, b providers.Type) int { return cmp.Compare(a.Price, b.Price) })
	for _, ty := range types {
		loan := providers.Loan{Flavor: ty.Name, Image: t.PublicImage}
		if t.PublicImage != "" { // or the quote is only for advice, and the key was not meant for this pool
			loan.Key = t.Key
		}
		if q.DiskPrice, err = lender.DiskPrice(ctx, loan); err == nil {
			q.Type = ty.Name
		}
		if !errors.Is(err, providers.ErrConfig) {
			break
		}
	}
	return q, err
}
