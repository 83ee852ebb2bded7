package service

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/spillway/spillway/autoscaler/steward"
	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/caretaker"
	"github.com/spillway/spillway/internal/service/api"
)

const (
	// rosterLife bounds how far the reasons in a list, which speak of times, fall behind.
	rosterLife = time.Second
	habitsLife = 15 * time.Minute
)

// A roster is the last list of people's VMs. It spares the loop until something has changed.
type roster struct {
	sync.Mutex
	guests  []client.Guest
	version uint64
	made    time.Time
}

// habits holds the wakeups suggested for each VM, which change over days.
type habits struct {
	byVM map[string][]client.Suggestion
	made time.Time
}

// Guests implements api.PrivateCloud.
func (c *cloud) Guests(context.Context) (_ []client.Guest, err error) {
	r := &c.roster
	r.Lock()
	defer r.Unlock()
	if r.version != c.caretaker.Version() || time.Since(r.made) > rosterLife {
		err = c.view(func(v caretaker.View) { r.guests, r.version, r.made = c.guests(v), c.caretaker.Version(), time.Now() })
	}
	return slices.Clone(r.guests), err
}

func (c *cloud) guests(v caretaker.View) (list []client.Guest) {
	for _, g := range v.Guests() {
		list = append(list, c.guestOf(v, g))
	}
	return list
}

func (c *cloud) guestOf(v caretaker.View, g steward.GuestStatus) client.Guest {
	guest := client.Guest{
		ID: g.ID, Server: g.Server, Name: g.Name, Owner: g.Owner, Tags: g.Tags, Addresses: g.Addresses,
		State: client.GuestState(g.Status), Since: caretaker.Time(g.Since), Host: g.Host, Flavor: g.Flavor, CPUs: int(g.Size.CPUs), Memory: g.Size.Memory,
		Place: g.Place, Pinned: g.Pinned, Why: g.Why, Trouble: g.Trouble,
	}
	if !g.Timed && !g.Pinned {
		guest.Suggested = c.suggest(v, g.ID)
	}
	if guest.State == client.GuestActive {
		guest.Used = v.Used(g.Server)
	}
	switch {
	case g.Place > 0 && g.Explicit:
		guest.Queue = client.QueueExplicit
	case g.Place > 0:
		guest.Queue = client.QueueImplicit
	}
	return guest
}

func (c *cloud) suggest(v caretaker.View, vm string) []client.Suggestion {
	if time.Since(c.habits.made) > habitsLife {
		c.habits = habits{map[string][]client.Suggestion{}, time.Now()}
	}
	list, known := c.habits.byVM[vm]
	if !known {
		for _, s := range v.Monitor().Suggest(vm, c.settings.Zone) {
			list = append(list, client.Suggestion{Cron: s.Expression, Zone: c.settings.Zone.String(), Stay: s.Stay})
		}
		c.habits.byVM[vm] = list
	}
	return list
}

// admit makes a request that concerns one VM, whose id is "" if it is new.
func (c *cloud) admit(ctx context.Context, vm string, r steward.Request) (a client.Admission, _ error) {
	err := c.ask(ctx, r, func(v caretaker.View, made string) {
		for _, g := range v.Guests() {
			if g.ID == cmp.Or(vm, made) {
				a = client.Admission{Guest: c.guestOf(v, g), Rung: client.Rung(g.Decision.Rung), Reason: g.Decision.Reason}
			}
		}
	})
	return a, err
}

func (c *cloud) order(ctx context.Context, vm string, r steward.Request) (client.Guest, error) {
	a, err := c.admit(ctx, vm, r)
	return a.Guest, err
}

// CreateGuest implements api.PrivateCloud.
func (c *cloud) CreateGuest(ctx context.Context, o api.Origin, g client.GuestRequest) (client.Admission, error) {
	machine, err := c.offer(ctx, g.Machine, true)
	if err != nil {
		return client.Admission{}, err
	}
	listed, err := c.caretaker.ListsOwnProject(ctx)
	if err != nil {
		return client.Admission{}, c.explainCloud(err)
	}
	return c.admit(ctx, "", steward.Create{Origin: originOf(o), Name: g.Name, Machine: machine, Pinned: !listed && !g.Recyclable})
}

// DeleteGuest implements api.PrivateCloud.
func (c *cloud) DeleteGuest(ctx context.Context, id string) error {
	return c.ask(ctx, steward.Delete{VM: id}, nil)
}

// Pin implements api.PrivateCloud.
func (c *cloud) Pin(ctx context.Context, id string, pinned bool) (client.Guest, error) {
	return c.order(ctx, id, steward.Pin{VM: id, Pinned: pinned})
}

// Recycle implements api.PrivateCloud.
func (c *cloud) Recycle(ctx context.Context, id string) (client.Guest, error) {
	c.caretaker.CatchUp(ctx, id)
	return c.order(ctx, id, steward.Sleep{VM: id})
}

// Wake implements api.PrivateCloud.
func (c *cloud) Wake(ctx context.Context, id string) (client.Guest, error) {
	c.caretaker.CatchUp(ctx, id)
	return c.order(ctx, id, steward.Rouse{VM: id, Why: "that was asked for"})
}

// DryRun implements api.PrivateCloud.
func (c *cloud) DryRun(ctx context.Context, flavor string) (run client.DryRun, err error) {
	if flavor == "" {
		return c.candidates(ctx)
	}
	size, err := c.caretaker.Cloud.Estate.Flavor(ctx, flavor)
	if err != nil {
		return run, c.explainCloud(err)
	}
	run = client.DryRun{Flavor: flavor, Guests: []client.Guest{}}
	err = c.view(func(v caretaker.View) {
		decision, victims := v.DryRun(size)
		run.Verdict = fmt.Sprintf("if a new %s were asked for now, its rung would be %s: %s", flavor, decision.Rung, decision.Reason)
		for _, g := range v.Guests() {
			if slices.Contains(victims, g.ID) {
				run.Guests = append(run.Guests, c.guestOf(v, g))
			}
		}
	})
	slices.SortFunc(run.Guests, byTurn)
	return run, err
}

func (c *cloud) candidates(ctx context.Context) (client.DryRun, error) {
	guests, err := c.Guests(ctx)
	run := client.DryRun{Guests: slices.DeleteFunc(guests, func(g client.Guest) bool { return g.Queue == "" }), Verdict: "no VM could be recycled now"}
	if slices.SortFunc(run.Guests, byTurn); len(run.Guests) > 0 {
		run.Verdict = "these could be recycled now, but only as many would be as a request for room needs"
	}
	return run, err
}

func byTurn(a, b client.Guest) int { return cmp.Or(cmp.Compare(a.Queue, b.Queue), a.Place-b.Place) }
