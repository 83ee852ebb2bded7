package api

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/jobs/units"
)

// LeasePath is the part of a request that names a lease.
type LeasePath struct {
	ID string `path:"lease"`
}

type (
	extendRequest struct {
		LeasePath
		Body client.Extension
	}
	releaseRequest struct {
		LeasePath
		Body *client.Release
	}
)

func (h *handlers) addLeases() {
	addCloud(h, route{
		id: "create-lease", method: http.MethodPost, path: "/leases", summary: "Ask for nodes together, for a time",
		audited: true, status: http.StatusCreated,
	}, showing(h.createLease))
	addCloud(h, route{id: "list-leases", method: http.MethodGet, path: "/leases", summary: "List leases, newest first"}, h.listLeases)
	addCloud(h, route{id: "get-lease", method: http.MethodGet, path: "/leases/{lease}", summary: "Get a lease's spans, nodes and bill"},
		showing(func(ctx context.Context, in *LeasePath) (client.Lease, error) { return h.lease(ctx, in.ID) }))
	addCloud(h, route{id: "extend-lease", method: http.MethodPost, path: "/leases/{lease}/extend", summary: "Lengthen a lease", audited: true},
		showing(h.extendLease))
	addCloud(h, route{id: "release-lease", method: http.MethodPost, path: "/leases/{lease}/release", summary: "End or cancel a lease", audited: true},
		showing(h.releaseLease))
}

// showing leaves out of an operation's lease what only an admin may know.
func showing[I any](do func(context.Context, *I) (client.Lease, error)) func(context.Context, *I) (client.Lease, error) {
	return func(ctx context.Context, in *I) (client.Lease, error) {
		lease, err := do(ctx, in)
		lease.Reason = callOf(ctx).reason(lease.Rung, lease.Reason)
		return lease, err
	}
}

// lease returns a lease that the caller may see. Another's gives the same answer as none.
func (h *handlers) lease(ctx context.Context, id string) (client.Lease, error) {
	lease, err := h.cloud.Lease(ctx, id)
	callOf(ctx).target = id
	return lease, callOf(ctx).conceal("lease", id, lease.Owner, err)
}

func (h *handlers) listLeases(ctx context.Context, q *client.LeaseQuery) (page client.Page[client.Lease], _ error) {
	owner, err := callOf(ctx).owner(q.Owner, "leases")
	if err != nil {
		return page, err
	}
	all, err := h.cloud.Leases(ctx)
	if err != nil {
		return page, err
	}
	all = slices.DeleteFunc(all, func(l client.Lease) bool { return !selects(owner, l.Owner) || !selects(q.State, l.State) })
	for i, l := range all {
		all[i].Reason = callOf(ctx).reason(l.Rung, l.Reason)
	}
	return pageOf(q.Paging, all, func(l *client.Lease) string { return fmt.Sprintf("%20d%20s", math.MaxInt64-l.Created.UnixNano(), l.ID) })
}

func (h *handlers) createLease(ctx context.Context, in *creation[client.LeaseRequest]) (lease client.Lease, _ error) {
	c, asked := callOf(ctx), in.Body
	c.detail = fmt.Sprintf("%d of %s for %s%s", asked.Nodes, asked.Flavor, asked.Duration, andBudget(asked.Budget))
	terms, err := leaseTerms(asked)
	if err != nil {
		return lease, err
	}
	origin, err := in.origin(ctx)
	if err != nil {
		return lease, err
	}
	lease, err = h.cloud.CreateLease(ctx, origin, terms)
	c.target = lease.ID
	return lease, err
}

func andBudget(budget *float64) string {
	if budget == nil {
		return ""
	}
	return ", budget " + units.FormatMoney(*budget)
}

func leaseTerms(asked client.LeaseRequest) (LeaseTerms, error) {
	var f form
	f.name(asked.Name)
	terms := LeaseTerms{
		Name: asked.Name, Nodes: asked.Nodes, Machine: f.machine(asked.Machine), Duration: f.span("duration", asked.Duration),
		Preemptible: asked.Preemptible, Budget: asked.Budget, PublicImage: asked.PublicImage, Keep: f.optionalSpan("keep", asked.Keep),
	}
	switch by, at := asked.Deadline != "", asked.At != ""; {
	case by && at || asked.Now && (by || at):
		return terms, client.Errorf(client.BadInput, "a lease takes only one of deadline, at and now")
	case by:
		terms.Kind, terms.When = client.LeaseByDeadline, f.moment("deadline", asked.Deadline)
	case at:
		terms.Kind, terms.When = client.LeaseAt, f.start("at", asked.At)
	case asked.Now:
		terms.Kind = client.LeaseNow
	default:
		terms.Kind = client.LeaseBestEffort
	}
	if asked.PublicImage != "" && asked.Budget == nil {
		f.check("budget", errors.New("a lease needs one to burst, and so to use its public image"))
	}
	return terms, f.err
}

func (h *handlers) extendLease(ctx context.Context, in *extendRequest) (client.Lease, error) {
	lease, err := h.lease(ctx, in.ID)
	if err != nil {
		return lease, err
	}
	c, asked := callOf(ctx), in.Body
	c.detail = "by " + asked.By + andBudget(asked.Budget)
	var f form
	e := Extension{By: f.span("by", asked.By), Deadline: f.moment("deadline", asked.Deadline), Budget: asked.Budget, ByAdmin: c.user().IsAdmin()}
	if asked.Deadline != "" && lease.Kind != client.LeaseByDeadline && !lease.State.Over() {
		f.check("deadline", fmt.Errorf("lease %s has none to move", lease.ID))
	}
	if f.err != nil {
		return lease, f.err
	}
	return h.cloud.ExtendLease(ctx, lease.ID, e)
}

func (h *handlers) releaseLease(ctx context.Context, in *releaseRequest) (client.Lease, error) {
	lease, err := h.lease(ctx, in.ID)
	if err != nil {
		return lease, err
	}
	deleteDisks := in.Body != nil && in.Body.DeleteDisks
	if deleteDisks {
		callOf(ctx).detail = "delete disks"
	}
	return h.cloud.ReleaseLease(ctx, lease.ID, deleteDisks)
}
