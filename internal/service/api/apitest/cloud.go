package apitest

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/spillway/spillway/autoscaler/cloudgc"
	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/service/api"
)

// A Cloud is an api.PrivateCloud in which what has begun is over by the next look. It has no room
// for the flavor "huge", or for more than 100 nodes.
type Cloud struct {
	mutex   sync.Mutex
	guests  []client.Guest
	hosts   []client.Host
	wakeups []client.Wakeup
	leases  []client.Lease
	holds   []client.Booking
	asked   []api.LeaseTerms
	keys    map[string]made
}

type made struct {
	digest string
	index  int
}

const noRoom = "no host has 64 cores to spare, even after recycling: a flavor of up to 8 would fit"

func (c *Cloud) locked() func() { c.mutex.Lock(); return c.mutex.Unlock }

// place returns the index of what an origin has made or, if that is nothing, next.
func (c *Cloud) place(o api.Origin, next int) (int, error) {
	first, repeat := c.keys[o.User.Name+" "+o.Key]
	switch {
	case !repeat || o.Key == "":
		c.keys[o.User.Name+" "+o.Key] = made{o.Digest, next}
		return next, nil
	case first.digest != o.Digest:
		return 0, client.Errorf(client.Conflict, "that key was used for another request")
	}
	return first.index, nil
}

// Guests implements api.PrivateCloud.
func (c *Cloud) Guests(context.Context) ([]client.Guest, error) {
	defer c.locked()()
	seen := slices.Clone(c.guests)
	c.guests = slices.DeleteFunc(c.guests, func(g client.Guest) bool { return g.State == client.GuestDeleting })
	for i := range c.guests {
		switch g := &c.guests[i]; {
		case g.State == client.GuestRecycling:
			g.State, g.Host, g.Used = client.GuestAsleep, "", nil
		case g.State == client.GuestWaking && g.Flavor == "huge":
			g.State, g.Trouble = client.GuestAsleep, noRoom
		case !g.State.Settled():
			g.State, g.Host, g.Addresses = client.GuestActive, "host-01", []string{"192.0.2.9"}
		}
	}
	return seen, nil
}

// CreateGuest implements api.PrivateCloud.
func (c *Cloud) CreateGuest(_ context.Context, o api.Origin, g client.GuestRequest) (none client.Admission, _ error) {
	defer c.locked()()
	if g.Flavor == "huge" {
		return none, client.Errorf(client.CannotMeet, noRoom)
	}
	i, err := c.place(o, len(c.guests))
	if err != nil {
		return none, err
	} else if i == len(c.guests) {
		c.guests = append(c.guests, client.Guest{
			ID: guestID(i), Name: g.Name, Owner: o.User.Name, State: client.GuestStarting, Host: "host-01", Flavor: g.Flavor, CPUs: 2, Memory: 4 << 30,
			Pinned: !g.Recyclable,
		})
	}
	return client.Admission{Guest: c.guests[i], Rung: client.RungRecycle, Reason: "it takes the room of archive on host-01"}, nil
}

func (c *Cloud) guest(id string) *client.Guest {
	return &c.guests[slices.IndexFunc(c.guests, func(g client.Guest) bool { return g.ID == id })]
}

// DeleteGuest implements api.PrivateCloud.
func (c *Cloud) DeleteGuest(_ context.Context, id string) error {
	defer c.locked()()
	g := c.guest(id)
	if g.State != client.GuestAsleep {
		return client.Errorf(client.Conflict, "%s was not put to sleep", g.Name)
	}
	g.State = client.GuestDeleting
	return nil
}

// Pin implements api.PrivateCloud.
func (c *Cloud) Pin(_ context.Context, id string, pinned bool) (client.Guest, error) {
	defer c.locked()()
	g := c.guest(id)
	g.Pinned, g.Queue, g.Place = pinned, "", 0
	return *g, nil
}

// Recycle implements api.PrivateCloud.
func (c *Cloud) Recycle(_ context.Context, id string) (client.Guest, error) {
	defer c.locked()()
	g := c.guest(id)
	if g.Pinned {
		return *g, client.Errorf(client.Conflict, "%s is pinned", g.Name)
	}
	g.State, g.Queue, g.Place, g.Why = client.GuestRecycling, "", 0, "recycled by hand"
	return *g, nil
}

// Wake implements api.PrivateCloud.
func (c *Cloud) Wake(_ context.Context, id string) (client.Guest, error) {
	defer c.locked()()
	g := c.guest(id)
	if g.State == client.GuestAsleep {
		g.State, g.Trouble, g.Why = client.GuestWaking, "", "woken by hand"
	}
	return *g, nil
}

// DryRun implements api.PrivateCloud.
func (c *Cloud) DryRun(_ context.Context, flavor string) (client.DryRun, error) {
	defer c.locked()()
	queued := slices.DeleteFunc(slices.Clone(c.guests), func(g client.Guest) bool { return g.Queue == "" })
	slices.SortStableFunc(queued, func(a, b client.Guest) int { return cmp.Compare(a.Queue, b.Queue) })
	switch flavor {
	case "":
		return client.DryRun{Guests: queued, Verdict: "these are the candidates"}, nil
	case "m1.small":
		return client.DryRun{Flavor: flavor, Guests: queued[:1], Verdict: "this would make room for m1.small"}, nil
	}
	return client.DryRun{}, client.Errorf(client.BadInput, "the cloud has no flavor %q", flavor)
}

// Wakeups implements api.PrivateCloud.
func (c *Cloud) Wakeups(context.Context) ([]client.Wakeup, error) {
	defer c.locked()()
	return slices.DeleteFunc(slices.Clone(c.wakeups), func(w client.Wakeup) bool { return w.ID == "" }), nil
}

// AddWakeup implements api.PrivateCloud.
func (c *Cloud) AddWakeup(_ context.Context, o api.Origin, t api.WakeupTerms) (w client.Wakeup, _ error) {
	defer c.locked()()
	zone, err := time.LoadLocation(t.Zone)
	if err != nil {
		return w, client.Errorf(client.BadInput, "%v", err)
	}
	schedule, err := cloudgc.ParseSchedule(t.Cron, zone)
	if err != nil {
		return w, err
	}
	i, err := c.place(o, len(c.wakeups))
	if err != nil || i < len(c.wakeups) {
		return c.wakeups[i], err
	}
	w = client.Wakeup{
		ID: strconv.Itoa(i + 1), Owner: o.User.Name, Cron: t.Cron, Zone: t.Zone, VMs: t.VMs, Tag: t.Tag, Reserved: true,
		Ahead: t.Ahead.Seconds(), Stay: cmp.Or(t.Stay, new(time.Hour)).Seconds(), Next: time.Unix(int64(schedule.Next(float64(time.Now().Unix()))), 0),
	}
	for _, g := range c.guests {
		if o.User.May(g.Owner) && (slices.Contains(t.VMs, g.ID) || slices.Contains(g.Tags, t.Tag)) {
			w.Names = append(w.Names, g.Name)
		}
	}
	c.wakeups = append(c.wakeups, w)
	return w, nil
}

// RemoveWakeup implements api.PrivateCloud.
func (c *Cloud) RemoveWakeup(_ context.Context, id string) error {
	defer c.locked()()
	c.wakeups[slices.IndexFunc(c.wakeups, func(w client.Wakeup) bool { return w.ID == id })].ID = ""
	return nil
}
