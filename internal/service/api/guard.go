package api

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/service/api/auth"
	"github.com/spillway/spillway/internal/store"
)

// A call is who made a request, and what the audit trail is to say of it.
type call struct {
	token          client.Token
	secret         string
	target, detail string
	denied         bool // it asked for what is another's
}

type callKey struct{}

func callOf(ctx context.Context) *call { return ctx.Value(callKey{}).(*call) }

func (c *call) user() client.User { return c.token.User }

// scope returns the owner whose things the caller sees, which for an admin is "": everyone.
func (c *call) scope() string {
	if c.user().IsAdmin() {
		return ""
	}
	return c.user().Name
}

// owner returns whose things a list is to hold, given whose were asked for.
func (c *call) owner(asked, things string) (string, error) {
	owner := cmp.Or(strings.ToLower(asked), c.scope())
	if c.denied = !selects(c.scope(), owner); c.denied {
		return "", client.Errorf(client.Forbidden, "only an admin may list another's %s", things)
	}
	return owner, nil
}

// conceal takes the outcome of looking something up, and gives another's the same error as none.
func (c *call) conceal(thing, id, owner string, err error) error {
	if c.denied = err == nil && !c.user().May(owner); c.denied || client.CodeOf(err) == client.NotFound {
		return client.Errorf(client.NotFound, "there is no %s %.40q", thing, id)
	}
	return err
}

// authenticate stands before all routing, so no path under it can be reached without a token.
func (h *handlers) authenticate(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		c := &call{secret: strings.TrimSpace(secret)}
		token, good := h.tokens.Check(c.secret)
		if c.token = token; !good || !strings.EqualFold(scheme, "Bearer") {
			h.turnAway(w, r, c)
			return
		}
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), callKey{}, c)))
	})
}

func (h *handlers) turnAway(w http.ResponseWriter, r *http.Request, c *call) {
	h.metrics.count("unauthorized", http.StatusUnauthorized)
	if h.limits.strangers.Allow() {
		c.target = r.Method + " " + r.URL.Path
		h.audit(r, c, "unauthorized", http.StatusUnauthorized)
	}
	why := "this needs a token, in the header Authorization: Bearer TOKEN"
	switch {
	case !c.token.Revoked.IsZero():
		why = "the token has been revoked"
	case c.token.Expired():
		why = "the token has expired: an admin can make another with `spillway token create`"
	case auth.IsSession(c.secret):
		why = "the service has restarted since you signed in"
	case c.secret != "":
		why = "the service does not know this token: an admin can make one with `spillway token create`"
	}
	w.Header().Set("WWW-Authenticate", "Bearer")
	w.Header().Set("Connection", "close") // and so do not wait for a stranger's body
	writeError(w, client.Errorf(client.Unauthorized, "%s", why))
}

// guard applies a route's rules around a request, before its body is read.
func (h *handlers) guard(r route, ctx huma.Context, next func(huma.Context)) {
	request, w := humago.Unwrap(ctx)
	c, began := callOf(ctx.Context()), time.Now()
	c.target = ctx.Param("id")
	release, refusal := h.limits.admit(ctx.Context(), c.user().Name, r.class, request.ContentLength)
	if refusal != nil {
		h.metrics.count(r.id, refusal.Status)
		if refusal.Code == client.TooFast {
			w.Header().Set("Retry-After", "1")
		}
		writeError(w, refusal)
		return
	}
	defer release()
	var status int
	if r.admin && !c.user().IsAdmin() {
		status, c.denied = http.StatusForbidden, true
		writeError(w, client.Errorf(client.Forbidden, "only an admin may do this"))
	} else {
		next(ctx)
		status = cmp.Or(ctx.Status(), http.StatusOK)
	}
	if r.audited || c.denied { // A short answer is still in its buffer, so the entry is durable first.
		h.audit(request, c, r.id, status)
	}
	h.metrics.count(r.id, status)
	h.metrics.time(r, time.Since(began))
}

func (h *handlers) audit(r *http.Request, c *call, action string, status int) {
	from, _, _ := net.SplitHostPort(r.RemoteAddr) // the server has written it
	e := &client.AuditEntry{
		Time: time.Now(), User: c.user().Name, Token: c.token.ID, From: from,
		Action: action, Target: fmt.Sprintf("%.200s", c.target), Detail: fmt.Sprintf("%.500s", c.detail), Status: status,
	}
	h.log.Info("audit", "user", e.User, "token", e.Token, "from", from, "action", action, "target", e.Target, "status", status)
	if err := h.state.Commit(store.AddAudit(e)); err != nil {
		h.log.Error("the audit trail lacks that entry", "error", err)
	}
}

// job returns a job that the caller may see. Another's gives the same answer as none.
func (h *handlers) job(ctx context.Context, id string) (client.Job, error) {
	job, err := h.backend.Job(ctx, id)
	return job, callOf(ctx).conceal("job", id, job.Owner, err)
}

// JobPath is the part of a request that names a job.
type JobPath struct {
	ID string `path:"id"`
}

func (p JobPath) jobID() string { return p.ID }

// ofJob lets an operation be reached only with a job that the caller may see.
func ofJob[I interface{ jobID() string }, O any](h *handlers, do func(context.Context, client.Job, *I) (O, error)) func(context.Context, *I) (O, error) {
	return func(ctx context.Context, in *I) (none O, _ error) {
		job, err := h.job(ctx, (*in).jobID())
		if err != nil {
			return none, err
		}
		return do(ctx, job, in)
	}
}
