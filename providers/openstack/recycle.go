package openstack

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/tags"

	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/recycle"
)

// successorTag, with the id of a deleted server, marks the one that is booted in its place.
const successorTag = "spillway-woke="

// lockReason tells the owner what is going on, and tells our lock from any other.
func (o *outlook) lockReason() string {
	return "Spillway is putting this idle server to sleep (" + tag("installation ", o.installation) + ")"
}

func (o *outlook) holder(r *resident) recycle.Holder {
	switch {
	case !r.Locked:
		return recycle.Nobody
	case r.LockReason == o.lockReason():
		return recycle.Us
	default:
		return recycle.Others
	}
}

func (e *Estate) look(ctx context.Context, id string) (*outlook, *resident, error) {
	o, err := e.outlook(ctx)
	if err != nil {
		return nil, nil, err
	}
	r, err := o.resident(ctx, id)
	return o, r, err
}

// Server implements recycle.Cloud. A server that is not in scope is unfit.
func (e *Estate) Server(ctx context.Context, id string) (recycle.Server, error) {
	o, r, err := e.look(ctx, id)
	if err != nil {
		return recycle.Server{}, err
	}
	s := recycle.Server{
		ID: id, State: r.state(), Busy: r.busy(), Gone: r.deleted(), Binned: r.Status == "SOFT_DELETED", Parked: r.parked(),
		Ran: r.Launched != "", Lock: o.holder(r), Unfit: o.unfit(r),
	}
	if s.State == providers.Broken {
		failed, err := o.withFault(ctx, r.server, time.Now())
		if err != nil {
			return recycle.Server{}, err
		}
		s.Fault = faultOf(failed.Fault)
	}
	if !o.inScope(r) {
		const reason = "it is not among the projects and tags that CloudGC was given"
		s.Unfit = recycle.Unfit{Shelving: reason, Snapshot: reason}
	}
	return s, nil
}

// plainActions are those that Nova takes as they are.
var plainActions = map[recycle.Action]string{
	recycle.Stop: "os-stop", recycle.Start: "os-start", recycle.Pause: "pause", recycle.Unpause: "unpause",
	recycle.Suspend: "suspend", recycle.Resume: "resume", recycle.Unlock: "unlock",
	recycle.Shelve: "shelve", recycle.Offload: "shelveOffload",
}

// Do implements recycle.Cloud.
func (e *Estate) Do(ctx context.Context, id string, a recycle.Action) error {
	o, err := e.outlook(ctx)
	if err != nil {
		return err
	}
	switch a {
	case recycle.Delete:
		return o.deleteResident(ctx, id)
	case recycle.Destroy:
		if err = servers.Delete(ctx, o.Compute, id).Err; notFound(err) {
			return nil
		}
	case recycle.Entrust:
		return o.entrust(ctx, id)
	case recycle.Unmark:
		return o.unmark(ctx, id)
	case recycle.Lock:
		err = act(ctx, o.computeAt(estateMicroversion), id, "lock", &struct {
			Reason string `json:"locked_reason"`
		}{o.lockReason()})
	default:
		err = act[struct{}](ctx, o.Compute, id, plainActions[a], nil)
	}
	return explain(fmt.Sprintf("asking to %s server %s", a, id), err)
}

func act[T any](ctx context.Context, compute *gophercloud.ServiceClient, id, action string, arguments *T) error {
	_, err := compute.Post(ctx, compute.ServiceURL("servers", id, "action"), map[string]*T{action: arguments}, nil, nil) //nolint:bodyclose // gophercloud does
	return err
}

// deleteResident has a last look of its own, since nothing else here is past mending.
func (o *outlook) deleteResident(ctx context.Context, id string) error {
	r, err := o.resident(ctx, id)
	if err != nil || r.Status == "DELETED" {
		return err
	}
	held := r.state() == providers.Stopped && !r.busy() && o.holder(r) == recycle.Us
	switch {
	case r.Status == "SOFT_DELETED":
		err = servers.ForceDelete(ctx, o.Compute, id).Err
	case o.holder(r) == recycle.Others || !held && r.state() != providers.Broken:
		return fmt.Errorf("%w: the server %s is no longer stopped under our lock", recycle.ErrChanged, id)
	case r.Locked && !o.isAdmin(): // a member's own lock stops it
		if err = servers.Unlock(ctx, o.Compute, id).Err; err != nil {
			break
		}
		fallthrough
	default:
		err = servers.Delete(ctx, o.Compute, id).Err
	}
	if notFound(err) {
		return nil
	}
	return explain("deleting the server "+id, err)
}

// unmark leaves the tag on a server whose owner has since put it in a state that takes no changes.
func (o *outlook) unmark(ctx context.Context, id string) error {
	r, err := o.resident(ctx, id)
	if err != nil || r.tagValue(successorTag) == "" {
		return err
	}
	err = tags.Delete(ctx, o.Compute, id, successorTag+r.tagValue(successorTag)).Err
	if notFound(err) || gophercloud.ResponseCodeIs(err, http.StatusConflict) {
		return nil
	}
	return explain("removing a tag of server "+id, err)
}

// Unshelve implements recycle.Cloud. Before the Zed release, the choice of host is Nova's.
func (e *Estate) Unshelve(ctx context.Context, id, host string) error {
	o, err := e.outlook(ctx)
	if err != nil {
		return err
	}
	return explain("unshelving the server "+id, o.unshelveOn(ctx, id, host))
}

// unshelveOn leaves the choice to Nova if it will not take ours, as when the host is in another
// zone than the server must be.
func (c *Connection) unshelveOn(ctx context.Context, id, host string) error {
	if host != "" && c.isAdmin() {
		h, err := c.hypervisor(ctx, host) // this call alone wants the name of the host's service
		if err != nil {
			return err
		}
		err = act(ctx, c.computeAt("2.91"), id, "unshelve", &struct {
			Host string `json:"host"`
		}{h.Service.Host})
		if !refused(err) {
			return err
		}
	}
	return act[struct{}](ctx, c.Compute, id, "unshelve", nil)
}

// Locked implements recycle.Cloud.
func (e *Estate) Locked(ctx context.Context) (ids []string, err error) {
	o, err := e.outlook(ctx)
	if err != nil {
		return nil, err
	}
	err = o.eachResident(ctx, "locked=true", func(r *resident) {
		if o.holder(r) == recycle.Us {
			ids = append(ids, r.ID)
		}
	})
	return ids, err
}

// Stamp implements recycle.Cloud. It is the latest entry in Nova's log of the server's actions,
// other than those that leave its disk alone. Nova makes an entry before it begins an action.
func (e *Estate) Stamp(ctx context.Context, id string) (string, error) {
	o, err := e.outlook(ctx)
	if err != nil {
		return "", err
	}
	log, err := fetch[struct {
		Entries []struct {
			Action  string `json:"action"`
			Request string `json:"request_id"`
			Start   string `json:"start_time"`
		} `json:"instanceActions"`
	}](ctx, o.Compute, "servers/%s/os-instance-actions", url.PathEscape(id))
	if err != nil {
		return "", explain("reading the actions of server "+id, err)
	}
	for _, entry := range log.Entries { // newest first
		if !slices.Contains([]string{"createImage", "createBackup", "lock", "unlock", "delete"}, entry.Action) {
			return entry.Action + " " + entry.Start + " " + entry.Request, nil
		}
	}
	return "", fmt.Errorf("%w: its log of actions is empty, so a stale snapshot could not be told", recycle.ErrUnfit)
}

// Successors implements recycle.Cloud.
func (e *Estate) Successors(ctx context.Context, id, image string) ([]recycle.Server, error) {
	o, err := e.outlook(ctx)
	if err != nil {
		return nil, err
	}
	var ids []string
	err = o.eachResident(ctx, "tags="+url.QueryEscape(successorTag+id), func(r *resident) {
		if slices.Contains(r.Tags, successorTag+id) && r.imageID() == image {
			ids = append(ids, r.ID)
		}
	})
	if err != nil {
		return nil, err
	}
	found, err := inParallel(ctx, ids, e.Server) // a listing leaves out faults
	return slices.DeleteFunc(found, func(s recycle.Server) bool { return s.Gone }), err
}
