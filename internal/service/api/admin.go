package api

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/spillway/spillway/client"
)

type tokenPath struct {
	ID string `path:"token"`
}

func (h *handlers) addAdmin() {
	add(h, route{
		id: "create-token", method: http.MethodPost, path: "/tokens", summary: "Make a token for a user",
		admin: true, audited: true, status: http.StatusCreated,
	}, func(ctx context.Context, in *struct{ Body client.TokenRequest }) (client.Token, error) {
		expires, err := parseExpiry(in.Body.Expires, time.Now())
		if err != nil {
			return client.Token{}, client.Errorf(client.BadInput, "expires: %v", err)
		}
		token, err := h.tokens.Create(in.Body, expires)
		callOf(ctx).concerns(token)
		return token, err
	})
	add(h, route{id: "list-tokens", method: http.MethodGet, path: "/tokens", summary: "List the caller's tokens or, for an admin, all"},
		func(ctx context.Context, _ *nothing) (client.Page[client.Token], error) {
			return client.Page[client.Token]{Items: h.tokens.List(callOf(ctx).user())}, nil
		})
	add(h, route{id: "revoke-token", method: http.MethodDelete, path: "/tokens/{token}", summary: "Revoke a token by its id", audited: true},
		func(ctx context.Context, in *tokenPath) (client.Token, error) {
			token, err := h.tokens.Revoke(callOf(ctx).user(), in.ID)
			callOf(ctx).concerns(token)
			return token, err
		})
	add(h, route{id: "list-audit", method: http.MethodGet, path: "/audit", summary: "Read the audit trail, newest first", admin: true},
		func(_ context.Context, q *client.AuditQuery) (client.Page[client.AuditEntry], error) {
			return pageBack(q.Paging, func(e client.AuditEntry) int64 { return e.Seq }, func(before int64, limit int) ([]client.AuditEntry, error) {
				return h.state.Audit(strings.ToLower(q.User), before, limit)
			})
		})
}

// parseExpiry returns the zero time for never.
func parseExpiry(text string, now time.Time) (time.Time, error) {
	const usualLife, longestLife = 90 * 24 * time.Hour, 100 * 365 * 24 * time.Hour
	if text == "" {
		return now.Add(usualLife), nil
	} else if strings.EqualFold(text, client.NeverExpires) {
		return time.Time{}, nil
	}
	at, err := parseMoment(text, now)
	if at.Sub(now) > longestLife {
		return time.Time{}, errors.New("that is over a century away: write never")
	}
	return at, err
}

// concerns notes a token for the audit trail. What the caller sent is left out: it may be a secret.
func (c *call) concerns(token client.Token) {
	c.target, c.detail = token.ID, strings.TrimSpace(string(token.User.Role)+" "+token.User.Name)
}
