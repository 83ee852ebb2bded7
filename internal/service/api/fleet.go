package api

import (
	"context"
	"net/http"
	"time"

	"github.com/spillway/spillway/client"
)

func (h *handlers) addFleet() {
	add(h, route{id: "get-summary", method: http.MethodGet, path: "/summary", summary: "Say who is calling, and sum up their jobs"},
		func(ctx context.Context, _ *nothing) (client.Summary, error) {
			summary, err := h.backend.Summary(ctx, callOf(ctx).scope())
			summary.User, summary.Now, summary.PrivateCloud = callOf(ctx).user(), time.Now(), h.cloud != nil
			return summary, err
		})
	add(h, route{id: "list-pools", method: http.MethodGet, path: "/pools", summary: "List the pools"},
		func(ctx context.Context, _ *nothing) (client.Page[client.Pool], error) {
			pools, err := h.backend.Pools(ctx)
			return client.Page[client.Pool]{Items: pools}, err
		})
	add(h, route{id: "list-vms", method: http.MethodGet, path: "/vms", summary: "List the VMs that exist"},
		func(ctx context.Context, _ *nothing) (client.Page[client.VM], error) {
			vms, err := h.backend.VMs(ctx, callOf(ctx).scope())
			return client.Page[client.VM]{Items: vms}, err
		})
}
