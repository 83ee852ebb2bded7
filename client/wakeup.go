package client

import (
	"context"
	"net/http"
	"net/url"
	"time"
)

// DefaultAhead is how long before its time a wakeup begins, unless it says.
const DefaultAhead = 5 * time.Minute

// A WakeupRequest asks that some VMs be running at regular times. It has VMs or a Tag.
type WakeupRequest struct {
	Cron  string   `json:"cron" minLength:"1" maxLength:"200" doc:"Five fields, as in a crontab"`
	Zone  string   `json:"zone,omitzero" maxLength:"64" doc:"Such as Europe/Paris; UTC, if absent"`
	VMs   []string `json:"vms,omitzero" maxItems:"1000" doc:"Ids or names"`
	Tag   string   `json:"tag,omitzero" maxLength:"255" doc:"Wakes the caller's VMs that carry it at the time or, for an admin, everyone's"`
	Ahead string   `json:"ahead,omitzero" maxLength:"64" doc:"How long before its time the waking begins; 5m, if absent"`
	Stay  string   `json:"stay,omitzero" maxLength:"64" doc:"How long after its time the VMs are not recycled, idle or not"`
}

// A Wakeup has VMs running at regular times.
type Wakeup struct {
	ID    string   `json:"id"`
	Owner string   `json:"owner"`
	Cron  string   `json:"cron"`
	Zone  string   `json:"zone"`
	VMs   []string `json:"vms,omitzero" doc:"Ids"`
	Tag   string   `json:"tag,omitzero"`
	Ahead float64  `json:"ahead_s"`
	Stay  float64  `json:"stay_s"`

	Names    []string  `json:"names" doc:"Of the VMs that it would wake now"`
	Next     time.Time `json:"next,omitzero" doc:"When they are next to be running"`
	Reserved bool      `json:"reserved" doc:"Their room for that time is on the calendar"`
	Why      string    `json:"why,omitzero" doc:"Why it is not"`
}

// Wakeups lists the caller's wakeups or, for an admin, everyone's, oldest first.
func (c *Client) Wakeups(ctx context.Context, p Paging) (Page[Wakeup], error) {
	return list[Wakeup](ctx, c, "/wakeups", p)
}

// AddWakeup stores a wakeup. A repeat with the same key, unless that is "", gives the same wakeup.
func (c *Client) AddWakeup(ctx context.Context, w WakeupRequest, key string) (Wakeup, error) {
	return call[Wakeup](ctx, c, withJSON(http.MethodPost, "/wakeups", w).keyed(key))
}

// RemoveWakeup forgets a wakeup, and leaves its VMs as they are.
func (c *Client) RemoveWakeup(ctx context.Context, id string) (Wakeup, error) {
	return call[Wakeup](ctx, c, request{method: http.MethodDelete, path: "/wakeups/" + url.PathEscape(id), once: true})
}
