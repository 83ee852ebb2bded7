package apitest

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/service/api"
)

// Asked returns the terms of the leases that have been made.
func (c *Cloud) Asked() []api.LeaseTerms { defer c.locked()(); return slices.Clone(c.asked) }

// CreateLease implements api.PrivateCloud. A lease of the image "broken" fails.
func (c *Cloud) CreateLease(_ context.Context, o api.Origin, t api.LeaseTerms) (l client.Lease, _ error) {
	defer c.locked()()
	if t.Nodes > 100 {
		return l, client.Errorf(client.CannotMeet, "the earliest deadline that could be met is in 3d")
	}
	i, err := c.place(o, len(c.leases))
	if err != nil || i < len(c.leases) {
		return c.leases[i], err
	}
	l = client.Lease{
		ID: strconv.Itoa(i + 1), Name: t.Name, Owner: o.User.Name, State: client.LeaseStarting, Kind: t.Kind, Nodes: t.Nodes, Flavor: t.Flavor,
		Image: t.Image, Duration: t.Duration.Seconds(), Preemptible: t.Preemptible, Budget: t.Budget, Created: time.Now(),
		Pool: "lab", Rung: client.RungFree, Reason: "there was free room on host-01",
	}
	start := l.Created
	switch t.Kind {
	case client.LeaseAt:
		l.State, start = client.LeaseWaiting, t.When
	case client.LeaseByDeadline:
		l.Deadline = t.When
	}
	l.Spans = []client.Span{{Start: start, End: start.Add(t.Duration)}}
	c.leases, c.asked = append(c.leases, l), append(c.asked, t)
	return l, nil
}

func (c *Cloud) lease(id string) *client.Lease {
	if i := slices.IndexFunc(c.leases, func(l client.Lease) bool { return l.ID == id }); i >= 0 {
		return &c.leases[i]
	}
	return nil
}

// Lease implements api.PrivateCloud.
func (c *Cloud) Lease(_ context.Context, id string) (seen client.Lease, _ error) {
	defer c.locked()()
	l := c.lease(id)
	if l == nil {
		return seen, client.Errorf(client.NotFound, "none")
	}
	if seen = *l; l.State == client.LeaseStarting && l.Image == "broken" {
		l.State, l.Why = client.LeaseFailed, "a node did not boot"
	} else if l.State == client.LeaseStarting {
		l.State, l.Machines = client.LeaseRunning, nodesOf(*l)
	}
	return seen, nil
}

func nodesOf(l client.Lease) (nodes []client.Node) {
	for i := range l.Nodes {
		n := strconv.Itoa(i + 1)
		nodes = append(nodes, client.Node{ID: guestID(5000 + i), Name: "lease-" + l.ID + "-" + n, Addresses: []string{"198.51.100." + n}})
	}
	return nodes
}

// Leases implements api.PrivateCloud.
func (c *Cloud) Leases(context.Context) ([]client.Lease, error) {
	defer c.locked()()
	return slices.Clone(c.leases), nil
}

// ExtendLease implements api.PrivateCloud.
func (c *Cloud) ExtendLease(_ context.Context, id string, e api.Extension) (client.Lease, error) {
	defer c.locked()()
	l := c.lease(id)
	if l.State.Over() {
		return *l, client.Errorf(client.Conflict, "lease %s has ended", id)
	}
	l.Duration, l.Deadline, l.Budget = l.Duration+e.By.Seconds(), cmp.Or(e.Deadline, l.Deadline), cmp.Or(e.Budget, l.Budget)
	l.Spans = slices.Clone(l.Spans)
	last := &l.Spans[len(l.Spans)-1]
	last.End = last.End.Add(e.By)
	return *l, nil
}

// ReleaseLease implements api.PrivateCloud.
func (c *Cloud) ReleaseLease(_ context.Context, id string, deleteDisks bool) (client.Lease, error) {
	defer c.locked()()
	l := c.lease(id)
	if l.State, l.KeptUntil = client.LeaseEnded, time.Now().Add(day); deleteDisks {
		l.State, l.KeptUntil, l.Machines = client.LeaseGone, time.Time{}, nil
	}
	return *l, nil
}

// Calendar implements api.PrivateCloud.
func (c *Cloud) Calendar(_ context.Context, within client.Span) (calendar client.Calendar, _ error) {
	defer c.locked()()
	all := slices.Clone(c.holds)
	for _, l := range c.leases {
		for _, s := range l.Spans {
			node := client.Booking{Kind: client.BookedForLease, ID: l.ID, Name: l.Name, Owner: l.Owner, Span: s, CPUs: 4}
			all = append(all, slices.Repeat([]client.Booking{node}, l.Nodes)...)
		}
	}
	calendar.Bookings = slices.DeleteFunc(all, func(b client.Booking) bool { return !b.End.After(within.Start) || !b.Start.Before(within.End) })
	for _, h := range c.hosts {
		calendar.CPUs += int(h.Physical.CPUs)
	}
	return calendar, nil
}
