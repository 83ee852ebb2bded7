package client

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

// A GuestState is what a person's VM is doing.
type GuestState string

// A GuestAsleep has been recycled, and holds no capacity. A GuestChanging is being moved, resized or the like.
const (
	GuestStarting  GuestState = "starting"
	GuestActive    GuestState = "active"
	GuestPaused    GuestState = "paused"
	GuestSuspended GuestState = "suspended"
	GuestStopped   GuestState = "stopped"
	GuestRecycling GuestState = "recycling"
	GuestAsleep    GuestState = "asleep"
	GuestWaking    GuestState = "waking"
	GuestDeleting  GuestState = "deleting"
	GuestChanging  GuestState = "changing"
	GuestBroken    GuestState = "broken"
)

// GuestStates lists every state.
func GuestStates() []GuestState {
	return []GuestState{
		GuestStarting, GuestActive, GuestPaused, GuestSuspended, GuestStopped,
		GuestRecycling, GuestAsleep, GuestWaking, GuestDeleting, GuestChanging, GuestBroken,
	}
}

// Settled reports whether Spillway has finished what it was last asked to do with a VM in this state.
func (s GuestState) Settled() bool {
	return s != GuestStarting && s != GuestRecycling && s != GuestWaking && s != GuestDeleting
}

// A Queue holds candidates for recycling.
type Queue string

// QueueExplicit holds paused, suspended and stopped VMs, and goes first. QueueImplicit holds idle ones.
const (
	QueueExplicit Queue = "explicit"
	QueueImplicit Queue = "implicit"
)

// A Rung is how a request for private capacity was met.
type Rung string

// The rungs, in the order in which they are tried.
const (
	RungFree     Rung = "free"
	RungOverbook Rung = "overbook"
	RungRecycle  Rung = "recycle"
	RungWait     Rung = "wait"
	RungBurst    Rung = "burst"
)

// A Guest is a person's VM that is in CloudGC's scope. One with no Owner is for admins only.
type Guest struct {
	ID        string     `json:"id" doc:"Stays the same when a wake makes it a new server"`
	Server    string     `json:"server,omitzero" doc:"Its id in the cloud now, which also names it here"`
	Name      string     `json:"name"`
	Owner     string     `json:"owner,omitzero"`
	Tags      []string   `json:"tags,omitzero"`
	Addresses []string   `json:"addresses,omitzero"`
	State     GuestState `json:"state" enum:"starting,active,paused,suspended,stopped,recycling,asleep,waking,deleting,changing,broken"`
	Since     time.Time  `json:"since,omitzero" doc:"When it came into that state"`
	Host      string     `json:"host,omitzero" doc:"For admins"`

	Flavor string   `json:"flavor"`
	CPUs   int      `json:"cpus"`
	Memory int64    `json:"memory" doc:"Bytes"`
	Used   *float64 `json:"used,omitzero" doc:"Cores in use; absent if that is not known"`

	Queue   Queue  `json:"queue,omitzero" enum:"explicit,implicit" doc:"Absent unless it is a candidate for recycling"`
	Place   int    `json:"place,omitzero" doc:"In its queue, from 1"`
	Pinned  bool   `json:"pinned"`
	Why     string `json:"why" doc:"Why it is a candidate, or is not"`
	Trouble string `json:"trouble,omitzero" doc:"Why its last start, recycling, wake or deletion failed; the next attempt clears it"`

	Suggested []Suggestion `json:"suggested,omitzero" doc:"Wakeups that would suit its pattern of use"`
}

// A Suggestion is a wakeup that nobody has added.
type Suggestion struct {
	Cron string  `json:"cron"`
	Zone string  `json:"zone"`
	Stay float64 `json:"stay_s"`
}

// A GuestQuery selects VMs, which come in order of name. Its zero fields select everything.
type GuestQuery struct {
	Paging
	Owner    string     `query:"owner" doc:"For admins; others see only their own VMs"`
	Name     string     `query:"name" maxLength:"255" doc:"Part of the name, in any case"`
	State    GuestState `query:"state" enum:"starting,active,paused,suspended,stopped,recycling,asleep,waking,deleting,changing,broken"`
	Queue    Queue      `query:"queue" enum:"explicit,implicit" doc:"Lists that queue, in its own order"`
	Troubled bool       `query:"troubled" doc:"Only those that have a trouble"`
}

// A Census sums up the VMs that a user may see.
type Census struct {
	All      Tally                `json:"all"`
	States   map[GuestState]Tally `json:"states"`
	Queues   map[Queue]Tally      `json:"queues"`
	Pinned   int                  `json:"pinned"`
	Troubled int                  `json:"troubled" doc:"Those that have a trouble"`
}

// A Tally counts VMs and their cores.
type Tally struct {
	VMs  int `json:"vms"`
	CPUs int `json:"cpus"`
}

// A Machine is what a VM boots with.
type Machine struct {
	Flavor string `json:"flavor" minLength:"1" maxLength:"255"`
	Image  string `json:"image" minLength:"1" maxLength:"255"`
	Key    string `json:"key" minLength:"1" maxLength:"16384" doc:"An SSH public key, or the name of a key pair that the cloud knows"`
}

// A GuestRequest asks for a VM that stays until its owner deletes it.
type GuestRequest struct {
	Name string `json:"name" minLength:"1" maxLength:"63"`
	Machine
	Recyclable bool `json:"recyclable,omitzero" doc:"Without this it begins pinned, unless the operator has handed its project to CloudGC"`
}

// An Admission is a VM that has been given room.
type Admission struct {
	Guest  Guest  `json:"vm"`
	Rung   Rung   `json:"rung"`
	Reason string `json:"reason"`
}

// A DryRun is what recycling would do now.
type DryRun struct {
	Flavor  string  `json:"flavor,omitzero" doc:"What room is wanted for. Without one, vms holds every candidate"`
	Guests  []Guest `json:"vms" doc:"In the order in which they would go"`
	Verdict string  `json:"verdict" doc:"In plain words: there is room already, these would make it, or nothing would"`
}

func guestPath(vm string) string { return "/guests/" + url.PathEscape(vm) }

// Guests lists the caller's VMs or, for an admin, everyone's.
func (c *Client) Guests(ctx context.Context, q GuestQuery) (Page[Guest], error) {
	return list[Guest](ctx, c, "/guests", q.Paging,
		"owner", q.Owner, "name", q.Name, "state", string(q.State), "queue", string(q.Queue), "troubled", strconv.FormatBool(q.Troubled))
}

// Census sums up what Guests lists.
func (c *Client) Census(ctx context.Context) (Census, error) {
	return call[Census](ctx, c, get("/census", nil))
}

// Guest returns a VM. Here and below, vm is an id, or a name that only one of the caller's VMs has.
func (c *Client) Guest(ctx context.Context, vm string) (Guest, error) {
	return call[Guest](ctx, c, get(guestPath(vm), nil))
}

// CreateGuest returns once a new VM has room. A repeat with the same key, unless that is "", gives the same VM.
func (c *Client) CreateGuest(ctx context.Context, g GuestRequest, key string) (Admission, error) {
	return call[Admission](ctx, c, withJSON(http.MethodPost, "/guests", g).keyed(key))
}

// DeleteGuest begins to delete, with its disk, a VM that is asleep or was made by CreateGuest. In the end it is NotFound.
func (c *Client) DeleteGuest(ctx context.Context, vm string) (Guest, error) {
	return call[Guest](ctx, c, request{method: http.MethodDelete, path: guestPath(vm)})
}

// Pin keeps a VM from being recycled.
func (c *Client) Pin(ctx context.Context, vm string) (Guest, error) { return c.order(ctx, vm, "pin") }

// Unpin undoes Pin.
func (c *Client) Unpin(ctx context.Context, vm string) (Guest, error) {
	return c.order(ctx, vm, "unpin")
}

// Recycle begins to put a VM to sleep, idle or not. It keeps its disks and addresses, but not its memory.
func (c *Client) Recycle(ctx context.Context, vm string) (Guest, error) {
	return c.order(ctx, vm, "recycle")
}

// Wake begins to have a VM running that is asleep or halted.
func (c *Client) Wake(ctx context.Context, vm string) (Guest, error) { return c.order(ctx, vm, "wake") }

func (c *Client) order(ctx context.Context, vm, verb string) (Guest, error) {
	return call[Guest](ctx, c, request{method: http.MethodPost, path: guestPath(vm) + "/" + verb})
}

// WaitForGuest returns a VM when its state is settled.
func (c *Client) WaitForGuest(ctx context.Context, vm string) (Guest, error) {
	return poll(ctx, func() (Guest, error) { return c.Guest(ctx, vm) }, func(g Guest) bool { return g.State.Settled() })
}

// DryRun tells what would be recycled to make room for a flavor or, if that is "", all that could be. Only an admin may ask.
func (c *Client) DryRun(ctx context.Context, flavor string) (DryRun, error) {
	return call[DryRun](ctx, c, get("/recycling", query("flavor", flavor)))
}
