package service

import (
	"context"
	"slices"

	"github.com/spillway/spillway/autoscaler/cloudgc"
	"github.com/spillway/spillway/autoscaler/steward"
	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/caretaker"
	"github.com/spillway/spillway/internal/config"
	"github.com/spillway/spillway/internal/display/terminal"
	"github.com/spillway/spillway/internal/service/api"
)

// Wakeups implements api.PrivateCloud.
func (c *cloud) Wakeups(context.Context) (list []client.Wakeup, _ error) {
	err := c.view(func(v caretaker.View) {
		for _, w := range v.Wakeups() {
			list = append(list, wakeupOf(w))
		}
	})
	return list, err
}

func wakeupOf(w steward.WakeupStatus) client.Wakeup {
	wakeup := client.Wakeup{
		ID: w.ID, Owner: w.Owner, Cron: w.Expression, Zone: w.Zone, VMs: w.VMs, Tag: w.Tag, Ahead: w.Lead, Stay: w.Stay,
		Names: append([]string{}, w.Names...), Next: caretaker.Time(w.Next), Reserved: len(w.Unreserved) == 0,
	}
	if !wakeup.Reserved {
		wakeup.Why = "room for " + terminal.Count(len(w.Unreserved), "VM") + " depends on others being idle then"
	}
	return wakeup
}

// AddWakeup implements api.PrivateCloud.
func (c *cloud) AddWakeup(ctx context.Context, o api.Origin, t api.WakeupTerms) (added client.Wakeup, _ error) {
	zone, err := config.ParseZone(t.Zone)
	if err != nil {
		return added, client.Errorf(client.BadInput, "zone: %v", err)
	}
	w := cloudgc.Wakeup{Expression: t.Cron, Zone: zone.String(), Lead: t.Ahead.Seconds(), Stay: cloudgc.DefaultStay}
	if t.Stay != nil {
		w.Stay = t.Stay.Seconds()
	}
	if err := c.allowSpan("a wakeup's stay, or its time ahead,", max(w.Stay, w.Lead), o.User.IsAdmin()); err != nil {
		return added, err
	}
	err = c.ask(ctx, steward.AddWakeup{Origin: originOf(o), Wakeup: w, Zone: zone, VMs: t.VMs, Tag: t.Tag}, func(v caretaker.View, id string) {
		all := v.Wakeups()
		added = wakeupOf(all[slices.IndexFunc(all, func(w steward.WakeupStatus) bool { return w.ID == id })])
	})
	return added, err
}

// RemoveWakeup implements api.PrivateCloud.
func (c *cloud) RemoveWakeup(ctx context.Context, id string) error {
	return c.ask(ctx, steward.RemoveWakeup{ID: id}, nil)
}
