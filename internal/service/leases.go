package service

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/spillway/spillway/autoscaler/lease"
	"github.com/spillway/spillway/autoscaler/steward"
	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/caretaker"
	"github.com/spillway/spillway/internal/service/api"
	"github.com/spillway/spillway/providers"
)

var leaseKinds = map[client.LeaseKind]lease.Kind{
	client.LeaseBestEffort: lease.BestEffort, client.LeaseByDeadline: lease.ByDeadline, client.LeaseAt: lease.Exact, client.LeaseNow: lease.Now,
}

// CreateLease implements api.PrivateCloud.
func (c *cloud) CreateLease(ctx context.Context, o api.Origin, asked api.LeaseTerms) (none client.Lease, err error) {
	r := steward.AskLease{Origin: originOf(o), Terms: steward.Terms{
		Name: asked.Name, Nodes: asked.Nodes, Kind: leaseKinds[asked.Kind], Duration: asked.Duration.Seconds(), When: unixOrZero(asked.When),
		Preemptible: asked.Preemptible, Keep: cmp.Or(asked.Keep, &c.settings.KeepDisks).Seconds(),
		Budget: asked.Budget, PublicImage: asked.PublicImage, Barred: c.barred(o.User.IsAdmin()),
	}}
	if err := c.allowSpan("a lease's duration", r.Duration, r.Admin); err != nil {
		return none, err
	}
	if err := c.allowSpan("the keeping of its disks", r.Keep, r.Admin); err != nil && asked.Keep != nil {
		return none, err
	}
	if r.Machine, err = c.offer(ctx, asked.Machine, false); err != nil {
		return none, err
	}
	var unquoted error
	if r.PublicImage != "" {
		if unquoted = c.caretaker.Quote(ctx, &r.Terms); errors.Is(unquoted, providers.ErrConfig) {
			return none, c.explainCloud(unquoted)
		}
	}
	if r.Budget != nil {
		unlock, err := c.lockOwner(ctx, r.Owner)
		if err != nil {
			return none, err
		}
		defer unlock()
		ctx = context.WithoutCancel(ctx) // a caller who hangs up must not end the lock early
		if err := c.allowLease(r.Owner, r.Admin, *r.Budget, 0); err != nil && !c.repeats(r.Origin) {
			return none, err
		}
	}
	made, err := c.askOfLease(ctx, "", r)
	if client.CodeOf(err) == client.CannotMeet && r.PublicImage == "" {
		// The budget that a refusal advises must cover disks too, so it goes by the pools' own images.
		_ = c.caretaker.Quote(ctx, &r.Terms) // a pool that gives no price is barred, and so not advised
		made, err = c.askOfLease(ctx, "", r)
	}
	if err != nil && unquoted != nil { // a paid pool might have taken it
		err = client.Errorf(client.Unavailable, "%v; and %v", err, c.explainCloud(unquoted))
	}
	return made, err
}

func unixOrZero(t time.Time) float64 {
	if t.IsZero() {
		return 0
	}
	return caretaker.Unix(t)
}

// repeats reports whether the steward will answer with a lease that it has already.
func (c *cloud) repeats(o steward.Origin) (found bool) {
	_ = c.view(func(v caretaker.View) { // or it will not answer
		found = o.Key != "" && slices.ContainsFunc(v.Leases(), func(l steward.LeaseStatus) bool { return l.Owner == o.Owner && l.Key == o.Key })
	})
	return found
}

// allowLease checks a budget, of which a lease holds some already. The owner's lock must be held until it is on disk.
func (c *cloud) allowLease(owner string, admin bool, budget, held float64) error {
	left, err := c.leftToSpend(owner, admin, 0)
	if left = math.Max(left, 0) + held; err == nil && budget > left+moneySlack {
		return overLimit("lease", owner, budget, left)
	}
	return err
}

// askOfLease makes a request that concerns one lease, whose id is "" if it is new.
func (c *cloud) askOfLease(ctx context.Context, id string, r steward.Request) (l client.Lease, _ error) {
	err := c.ask(ctx, r, func(v caretaker.View, made string) {
		status, _ := v.Lease(cmp.Or(id, made)) // it stays on record for days
		l = c.leaseOf(status)
	})
	return l, err
}

// Lease implements api.PrivateCloud.
func (c *cloud) Lease(_ context.Context, id string) (client.Lease, error) {
	var status steward.LeaseStatus
	var found bool
	if err := c.view(func(v caretaker.View) { status, found = v.Lease(id) }); err != nil || !found {
		return client.Lease{}, cmp.Or[error](err, client.Errorf(client.NotFound, "there is no lease %.40q", id))
	}
	return c.leaseOf(status), nil
}

// Leases implements api.PrivateCloud.
func (c *cloud) Leases(context.Context) (list []client.Lease, _ error) {
	var all []steward.LeaseStatus
	err := c.view(func(v caretaker.View) { all = v.Leases() })
	for _, l := range all {
		list = append(list, c.leaseOf(l))
	}
	return list, err
}

// ExtendLease implements api.PrivateCloud.
func (c *cloud) ExtendLease(ctx context.Context, id string, e api.Extension) (l client.Lease, err error) {
	if l, err = c.Lease(ctx, id); err != nil {
		return l, err
	}
	unlock, err := c.lockOwner(ctx, l.Owner)
	if err != nil {
		return l, err
	}
	defer unlock()
	ctx = context.WithoutCancel(ctx)
	if l, err = c.Lease(ctx, id); err == nil {
		err = c.allowExtension(l, e)
	}
	if err != nil {
		return l, err
	}
	return c.askOfLease(ctx, id, steward.ExtendLease{ID: id, By: e.By.Seconds(), Deadline: unixOrZero(e.Deadline), Budget: e.Budget})
}

// allowExtension holds a lease that is over to the spending limit anew, since only its bill counts there.
func (c *cloud) allowExtension(l client.Lease, e api.Extension) error {
	duration, budget, held := l.Duration+e.By.Seconds(), e.Budget, *cmp.Or(l.Budget, new(0.0))
	if l.State.Over() {
		if duration, held = e.By.Seconds(), l.Expected; l.Rung == client.RungBurst {
			budget = cmp.Or(budget, l.Budget)
		}
	}
	if err := c.allowSpan("a lease's duration, with its extensions,", duration, e.ByAdmin); err != nil || budget == nil {
		return err
	}
	return c.allowLease(l.Owner, e.ByAdmin, *budget, held)
}

// ReleaseLease implements api.PrivateCloud.
func (c *cloud) ReleaseLease(ctx context.Context, id string, deleteDisks bool) (client.Lease, error) {
	return c.askOfLease(ctx, id, steward.ReleaseLease{ID: id, DeleteDisks: deleteDisks})
}

func (c *cloud) leaseOf(l steward.LeaseStatus) client.Lease {
	view := client.Lease{
		ID: l.ID, Name: l.Name, Owner: l.Owner, State: client.LeaseState(l.State), Why: l.Why, Nodes: l.Nodes, Flavor: l.Flavor, Image: l.Image,
		Duration: l.Duration, Preemptible: l.Preemptible, Budget: l.Budget, Created: caretaker.Time(l.Created),
		Pool: c.config.Cloud.Pools[c.settings.Steward.Pool].Name, Rung: client.Rung(l.Rung), Reason: l.Reason, AtRisk: l.AtRisk,
		Spans: []client.Span{}, Machines: []client.Node{}, Spent: l.Spent, Expected: l.Committed,
	}
	for kind, same := range leaseKinds {
		if same == l.Kind {
			view.Kind = kind
		}
	}
	if l.Kind == lease.ByDeadline {
		view.Deadline = caretaker.Time(l.When)
	}
	if m := l.Market; m != nil {
		if view.Pool, view.Flavor, view.Image = "", m.Type, l.PublicImage; m.Pool >= 0 {
			view.Pool = c.config.Cloud.Pools[m.Pool].Name
		}
	}
	for _, span := range l.Spans {
		view.Spans = append(view.Spans, client.Span{Start: caretaker.Time(span.From), End: caretaker.Time(span.To)})
	}
	for _, n := range l.VMs {
		if n.ID != "" {
			view.Machines = append(view.Machines, client.Node{ID: n.ID, Name: l.TitleOf(&n), Addresses: append([]string{}, n.Addresses...)})
		}
		if l.Over() && n.Goal == steward.Kept {
			view.KeptUntil = caretaker.Time(l.KeptUntil)
		}
	}
	return view
}
