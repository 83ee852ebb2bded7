package client

import (
	"context"
	"net/http"
	"net/url"
	"time"
)

// A LeaseState is how far a lease has come.
type LeaseState string

// A lease that is LeaseEnded still has its disks, and one that is LeaseGone has none.
const (
	LeaseWaiting   LeaseState = "waiting"
	LeaseStarting  LeaseState = "starting"
	LeaseRunning   LeaseState = "running"
	LeaseSuspended LeaseState = "suspended"
	LeaseEnded     LeaseState = "ended"
	LeaseGone      LeaseState = "gone"
	LeaseFailed    LeaseState = "failed"
)

// LeaseStates lists every state.
func LeaseStates() []LeaseState {
	return []LeaseState{LeaseWaiting, LeaseStarting, LeaseRunning, LeaseSuspended, LeaseEnded, LeaseGone, LeaseFailed}
}

// Over reports whether a lease in this state will run no more.
func (s LeaseState) Over() bool { return s == LeaseEnded || s == LeaseGone || s == LeaseFailed }

// A LeaseKind says when a lease is to run.
type LeaseKind string

// The kinds of lease.
const (
	LeaseBestEffort LeaseKind = "best effort"
	LeaseByDeadline LeaseKind = "deadline"
	LeaseAt         LeaseKind = "at"
	LeaseNow        LeaseKind = "now"
)

// A LeaseRequest asks for nodes together, for a time. With none of Deadline, At and Now it is best effort.
type LeaseRequest struct {
	Name  string `json:"name,omitzero" maxLength:"63"`
	Nodes int    `json:"nodes" minimum:"1" maximum:"10000"`
	Machine
	Duration    string `json:"duration" maxLength:"64" doc:"A span such as 2h"`
	Deadline    string `json:"deadline,omitzero" maxLength:"64" doc:"When it must have ended: a span from now, or a date and time in RFC 3339"`
	At          string `json:"at,omitzero" maxLength:"64" doc:"When it is to start, written likewise"`
	Now         bool   `json:"now,omitzero" doc:"Start at once, or be refused"`
	Preemptible bool   `json:"preemptible,omitzero" doc:"It may be suspended and resumed, which keeps disks but not memory"`

	Budget      *float64 `json:"budget,omitzero" minimum:"0" doc:"Lets it burst to a paid pool"`
	PublicImage string   `json:"public_image,omitzero" maxLength:"255" doc:"The image to boot there"`
	Keep        string   `json:"keep,omitzero" maxLength:"64" doc:"How long its disks outlive it; as the service is set, if absent"`
}

// A Lease is a promise of nodes together, for a time.
type Lease struct {
	ID    string     `json:"id"`
	Name  string     `json:"name,omitzero"`
	Owner string     `json:"owner"`
	State LeaseState `json:"state" enum:"waiting,starting,running,suspended,ended,gone,failed"`
	Why   string     `json:"why,omitzero" doc:"Why it failed, ended early or is at risk"`

	Kind        LeaseKind `json:"kind" enum:"best effort,deadline,at,now"`
	Nodes       int       `json:"nodes"`
	Flavor      string    `json:"flavor"`
	Image       string    `json:"image"`
	Duration    float64   `json:"duration_s"`
	Deadline    time.Time `json:"deadline,omitzero"`
	Preemptible bool      `json:"preemptible"`
	Budget      *float64  `json:"budget,omitzero"`

	Created   time.Time `json:"created"`
	Pool      string    `json:"pool"`
	Rung      Rung      `json:"rung"`
	Reason    string    `json:"reason" doc:"Why it was given that rung"`
	Spans     []Span    `json:"spans" doc:"When its nodes have run and are to run, in order"`
	AtRisk    bool      `json:"at_risk" doc:"It may not get what it was promised"`
	Machines  []Node    `json:"vms" doc:"Its nodes that exist"`
	KeptUntil time.Time `json:"kept_until,omitzero" doc:"When the disks of an ended lease are deleted"`

	Spent    float64 `json:"spent" doc:"The bill so far"`
	Expected float64 `json:"expected" doc:"The expected bill at the end"`
}

// A Span is a stretch of time.
type Span struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
}

// A Node is one of a lease's VMs.
type Node struct {
	ID        string   `json:"id" doc:"As its cloud knows it"`
	Name      string   `json:"name"`
	Addresses []string `json:"addresses"`
}

// A LeaseQuery selects leases, which come newest first. Its zero fields select everything.
type LeaseQuery struct {
	Paging
	Owner string     `query:"owner" doc:"For admins; others see only their own leases"`
	State LeaseState `query:"state" enum:"waiting,starting,running,suspended,ended,gone,failed"`
}

// An Extension lengthens a lease.
type Extension struct {
	By       string   `json:"by" maxLength:"64" doc:"A span such as 2h"`
	Deadline string   `json:"deadline,omitzero" maxLength:"64" doc:"A new deadline, for a lease that has one"`
	Budget   *float64 `json:"budget,omitzero" minimum:"0" doc:"A new budget"`
}

// A Release ends a lease.
type Release struct {
	DeleteDisks bool `json:"delete_disks,omitzero" doc:"Do not keep its disks for the grace period"`
}

func leasePath(id string) string { return "/leases/" + url.PathEscape(id) }

// CreateLease returns once a lease is promised. A refusal is an Error of the code CannotMeet.
// A repeat with the same key, unless that is "", gives the same lease.
func (c *Client) CreateLease(ctx context.Context, l LeaseRequest, key string) (Lease, error) {
	return call[Lease](ctx, c, withJSON(http.MethodPost, "/leases", l).keyed(key))
}

// Leases lists the caller's leases or, for an admin, everyone's.
func (c *Client) Leases(ctx context.Context, q LeaseQuery) (Page[Lease], error) {
	return list[Lease](ctx, c, "/leases", q.Paging, "owner", q.Owner, "state", string(q.State))
}

// Lease returns a lease.
func (c *Client) Lease(ctx context.Context, id string) (Lease, error) {
	return call[Lease](ctx, c, get(leasePath(id), nil))
}

// WaitForLease returns a lease when it is running, or is over.
func (c *Client) WaitForLease(ctx context.Context, id string) (Lease, error) {
	return poll(ctx, func() (Lease, error) { return c.Lease(ctx, id) }, func(l Lease) bool { return l.State == LeaseRunning || l.State.Over() })
}

// ExtendLease lengthens a lease. If that would break a promise, it is refused and nothing changes.
func (c *Client) ExtendLease(ctx context.Context, id string, e Extension) (Lease, error) {
	r := withJSON(http.MethodPost, leasePath(id)+"/extend", e)
	r.once = true
	return call[Lease](ctx, c, r)
}

// ReleaseLease ends a lease, or cancels one that has not started.
func (c *Client) ReleaseLease(ctx context.Context, id string, r Release) (Lease, error) {
	return call[Lease](ctx, c, withJSON(http.MethodPost, leasePath(id)+"/release", r))
}
