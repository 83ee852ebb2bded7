package api

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/spillway/spillway/client"
)

type guestPath struct {
	VM string `path:"vm" doc:"An id, or a name that only one of the caller's VMs has"`
}

type dryRunRequest struct {
	Flavor string `query:"flavor" maxLength:"255"`
}

func (h *handlers) addGuests() {
	addCloud(h, route{id: "list-guests", method: http.MethodGet, path: "/guests", summary: "List people's VMs"}, h.listGuests)
	addCloud(h, route{id: "count-guests", method: http.MethodGet, path: "/census", summary: "Sum up the VMs that the caller may see"},
		func(ctx context.Context, _ *nothing) (client.Census, error) {
			guests, err := h.cloud.Guests(ctx)
			return censusOf(ownedBy(callOf(ctx).scope(), guests)), err
		})
	addCloud(h, route{
		id: "create-guest", method: http.MethodPost, path: "/guests", summary: "Find room for a VM, and boot it",
		audited: true, status: http.StatusCreated,
	}, h.createGuest)
	addCloud(h, route{id: "get-guest", method: http.MethodGet, path: "/guests/{vm}", summary: "Get a person's VM"},
		h.ofGuest(func(_ context.Context, g client.Guest) (client.Guest, error) { return g, nil }))
	addCloud(h, route{id: "delete-guest", method: http.MethodDelete, path: "/guests/{vm}", summary: "Begin to delete a VM and its disk", audited: true},
		h.ofGuest(func(ctx context.Context, g client.Guest) (client.Guest, error) {
			g.State, g.Trouble = client.GuestDeleting, ""
			return g, h.cloud.DeleteGuest(ctx, g.ID)
		}))
	order := func(verb, summary string, do func(context.Context, client.Guest) (client.Guest, error)) {
		addCloud(h, route{id: verb + "-guest", method: http.MethodPost, path: "/guests/{vm}/" + verb, summary: summary, audited: true}, h.ofGuest(do))
	}
	order("pin", "Keep a VM from being recycled",
		func(ctx context.Context, g client.Guest) (client.Guest, error) { return h.cloud.Pin(ctx, g.ID, true) })
	order("unpin", "Let a VM be recycled again",
		func(ctx context.Context, g client.Guest) (client.Guest, error) { return h.cloud.Pin(ctx, g.ID, false) })
	order("recycle", "Begin to put a VM to sleep, idle or not",
		func(ctx context.Context, g client.Guest) (client.Guest, error) { return h.cloud.Recycle(ctx, g.ID) })
	order("wake", "Begin to wake a VM",
		func(ctx context.Context, g client.Guest) (client.Guest, error) { return h.cloud.Wake(ctx, g.ID) })
	addCloud(h, route{id: "dry-run", method: http.MethodGet, path: "/recycling", summary: "Tell what would be recycled, and why", admin: true},
		func(ctx context.Context, in *dryRunRequest) (client.DryRun, error) {
			return h.cloud.DryRun(ctx, in.Flavor)
		})
}

func ownedBy(owner string, guests []client.Guest) []client.Guest {
	return slices.DeleteFunc(guests, func(g client.Guest) bool { return !selects(owner, g.Owner) })
}

// shown leaves out what only an admin may know of a VM.
func (c *call) shown(g client.Guest) client.Guest {
	if !c.user().IsAdmin() {
		g.Host = ""
	}
	return g
}

// reason tells a user less than an admin about how room was found, since that names hosts and other people's VMs.
func (c *call) reason(rung client.Rung, full string) string {
	switch {
	case c.user().IsAdmin():
	case rung == client.RungFree:
		return "there was free room"
	case rung == client.RungOverbook:
		return "no host had unbooked room, but the forecast load leaves enough"
	case rung == client.RungRecycle:
		return "no host had room, so it takes that of VMs that can give way"
	}
	return full
}

func (h *handlers) listGuests(ctx context.Context, q *client.GuestQuery) (page client.Page[client.Guest], _ error) {
	owner, err := callOf(ctx).owner(q.Owner, "VMs")
	if err != nil {
		return page, err
	}
	guests, err := h.cloud.Guests(ctx)
	if err != nil {
		return page, err
	}
	part := strings.ToLower(q.Name)
	guests = slices.DeleteFunc(ownedBy(owner, guests), func(g client.Guest) bool {
		return !selects(q.State, g.State) || !selects(q.Queue, g.Queue) || q.Troubled && g.Trouble == "" ||
			!strings.Contains(strings.ToLower(g.Name), part)
	})
	page, err = pageOf(q.Paging, guests, func(g *client.Guest) string {
		if q.Queue != "" {
			return fmt.Sprintf("%10d %s", g.Place, g.ID)
		}
		return g.Name + "\x00" + g.ID
	})
	for i, g := range page.Items {
		page.Items[i] = callOf(ctx).shown(g)
	}
	return page, err
}

func censusOf(guests []client.Guest) client.Census {
	c := client.Census{States: map[client.GuestState]client.Tally{}, Queues: map[client.Queue]client.Tally{}}
	with := func(t client.Tally, g client.Guest) client.Tally {
		return client.Tally{VMs: t.VMs + 1, CPUs: t.CPUs + g.CPUs}
	}
	for _, g := range guests {
		c.All, c.States[g.State] = with(c.All, g), with(c.States[g.State], g)
		if g.Queue != "" {
			c.Queues[g.Queue] = with(c.Queues[g.Queue], g)
		}
		if g.Pinned {
			c.Pinned++
		}
		if g.Trouble != "" {
			c.Troubled++
		}
	}
	return c
}

func (h *handlers) createGuest(ctx context.Context, in *creation[client.GuestRequest]) (made client.Admission, _ error) {
	c, asked := callOf(ctx), in.Body
	c.detail = asked.Name + ", " + asked.Flavor
	var f form
	f.name(asked.Name)
	if asked.Machine = f.machine(asked.Machine); f.err != nil {
		return made, f.err
	}
	origin, err := in.origin(ctx)
	if err != nil {
		return made, err
	}
	made, err = h.cloud.CreateGuest(ctx, origin, asked)
	c.target, made.Guest, made.Reason = made.Guest.ID, c.shown(made.Guest), c.reason(made.Rung, made.Reason)
	return made, err
}

// ofGuest lets an operation be reached only with a VM that the caller may see.
func (h *handlers) ofGuest(do func(context.Context, client.Guest) (client.Guest, error)) func(context.Context, *guestPath) (client.Guest, error) {
	return func(ctx context.Context, in *guestPath) (client.Guest, error) {
		c := callOf(ctx)
		c.target = in.VM
		guests, err := h.cloud.Guests(ctx)
		if err != nil {
			return client.Guest{}, err
		}
		g, err := c.find(guests, in.VM)
		if err != nil {
			return g, err
		}
		c.target, c.detail = g.ID, g.Name
		g, err = do(ctx, g)
		return c.shown(g), err
	}
}

// find returns one of the caller's VMs, by either of its ids or else by its name. Another's gives the same answer as none.
func (c *call) find(guests []client.Guest, vm string) (client.Guest, error) {
	const listed = 5
	var found *client.Guest
	var namesakes []string
	anothers := false
	for i := range guests {
		switch g := &guests[i]; {
		case vm == "" || g.ID != vm && g.Server != vm && g.Name != vm:
		case !c.user().May(g.Owner):
			anothers = true
		case g.ID == vm || g.Server == vm:
			return *g, nil
		default:
			found, namesakes = g, append(namesakes, g.ID)
		}
	}
	switch slices.Sort(namesakes); len(namesakes) {
	case 0:
		c.denied = anothers
		return client.Guest{}, client.Errorf(client.NotFound, "there is no VM %.100q among those that `spillway vm list` shows", vm)
	case 1:
		return *found, nil
	default:
		return client.Guest{}, client.Errorf(client.BadInput, "%d VMs are named %q: give an id, such as %s",
			len(namesakes), vm, strings.Join(namesakes[:min(len(namesakes), listed)], " or "))
	}
}
