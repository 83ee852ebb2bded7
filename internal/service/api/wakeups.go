package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/spillway/spillway/client"
)

type wakeupPath struct {
	ID string `path:"wakeup"`
}

func (h *handlers) addWakeups() {
	addCloud(h, route{id: "list-wakeups", method: http.MethodGet, path: "/wakeups", summary: "List wakeups, oldest first"},
		func(ctx context.Context, p *client.Paging) (client.Page[client.Wakeup], error) {
			all, err := h.cloud.Wakeups(ctx)
			if err != nil {
				return client.Page[client.Wakeup]{}, err
			}
			all = slices.DeleteFunc(all, func(w client.Wakeup) bool { return !callOf(ctx).user().May(w.Owner) })
			return pageOf(*p, all, func(w *client.Wakeup) string { return fmt.Sprintf("%20s", w.ID) })
		})
	addCloud(h, route{
		id: "add-wakeup", method: http.MethodPost, path: "/wakeups", summary: "Have some VMs running at regular times",
		audited: true, status: http.StatusCreated,
	}, h.addWakeup)
	addCloud(h, route{id: "remove-wakeup", method: http.MethodDelete, path: "/wakeups/{wakeup}", summary: "Remove a wakeup", audited: true},
		h.removeWakeup)
}

func (h *handlers) addWakeup(ctx context.Context, in *creation[client.WakeupRequest]) (added client.Wakeup, _ error) {
	c := callOf(ctx)
	c.detail = in.Body.Cron + " for " + cmp.Or(strings.Join(in.Body.VMs, ", "), "tag "+in.Body.Tag)
	terms, err := h.wakeupTerms(ctx, in.Body)
	if err != nil {
		return added, err
	}
	origin, err := in.origin(ctx)
	if err != nil {
		return added, err
	}
	added, err = h.cloud.AddWakeup(ctx, origin, terms)
	c.target = added.ID
	return added, err
}

func (h *handlers) wakeupTerms(ctx context.Context, asked client.WakeupRequest) (WakeupTerms, error) {
	var f form
	if (len(asked.VMs) == 0) == (asked.Tag == "") {
		f.check("vms", errors.New("a wakeup is either for some VMs or for a tag"))
	}
	terms := WakeupTerms{
		Cron: asked.Cron, Zone: cmp.Or(asked.Zone, "UTC"), Tag: asked.Tag,
		Ahead: *cmp.Or(f.optionalSpan("ahead", asked.Ahead), new(client.DefaultAhead)), Stay: f.optionalSpan("stay", asked.Stay),
	}
	guests, err := h.cloud.Guests(ctx)
	if err = cmp.Or(f.err, err); err != nil {
		return terms, err
	}
	for _, vm := range asked.VMs {
		g, err := callOf(ctx).find(guests, vm)
		if err != nil {
			return terms, err
		}
		terms.VMs = append(terms.VMs, g.ID)
	}
	slices.Sort(terms.VMs)
	terms.VMs = slices.Compact(terms.VMs)
	return terms, nil
}

func (h *handlers) removeWakeup(ctx context.Context, in *wakeupPath) (client.Wakeup, error) {
	c := callOf(ctx)
	c.target = in.ID
	all, err := h.cloud.Wakeups(ctx)
	if err != nil {
		return client.Wakeup{}, err
	}
	i := slices.IndexFunc(all, func(w client.Wakeup) bool { return w.ID == in.ID })
	if c.denied = i >= 0 && !c.user().May(all[i].Owner); c.denied || i < 0 {
		return client.Wakeup{}, client.Errorf(client.NotFound, "there is no wakeup %.40q", in.ID)
	}
	return all[i], h.cloud.RemoveWakeup(ctx, in.ID)
}
