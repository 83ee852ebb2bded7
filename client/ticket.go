package client

import (
	"context"
	"net/http"
	"strings"
	"time"
)

// A Ticket signs one browser in to the dashboard, once.
type Ticket struct {
	Ticket  string    `json:"ticket" doc:"Goes in a link, as /#ticket=TICKET"`
	Expires time.Time `json:"expires"`
}

// DashboardLink returns a link that signs one browser in with the client's token, which is not in
// the link. It works once, within five minutes, and takes the place of any earlier one.
func (c *Client) DashboardLink(ctx context.Context) (string, error) {
	ticket, err := call[Ticket](ctx, c, request{method: http.MethodPost, path: "/tickets"})
	if err != nil {
		return "", err
	}
	address, err := c.locate()
	if err != nil {
		return "", err
	}
	base, _, _, err := address.parse()
	return strings.TrimSuffix(base, Prefix) + "/#ticket=" + ticket.Ticket, err
}
