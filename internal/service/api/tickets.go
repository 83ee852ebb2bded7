package api

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"io"
	"maps"
	"net/http"
	"sync"
	"time"

	"github.com/spillway/spillway/client"
)

const ticketLife = 5 * time.Minute

// tickets stand in for sessions in links, which terminals and browsers remember. Each token has at most one.
type tickets struct {
	mutex sync.Mutex
	open  map[[sha256.Size]byte]ticket
}

type ticket struct {
	secret  string
	expires time.Time
}

func (t *tickets) issue(secret string, now time.Time) client.Ticket {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	maps.DeleteFunc(t.open, func(_ [sha256.Size]byte, old ticket) bool { return old.secret == secret || now.After(old.expires) })
	issued := client.Ticket{Ticket: rand.Text(), Expires: now.Add(ticketLife)}
	t.open[sha256.Sum256([]byte(issued.Ticket))] = ticket{secret, issued.Expires}
	return issued
}

func (t *tickets) redeem(text []byte, now time.Time) (secret string, good bool) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	key := sha256.Sum256(text)
	found := t.open[key]
	delete(t.open, key)
	return found.secret, now.Before(found.expires)
}

func (h *handlers) addTickets(outer *http.ServeMux) {
	all := &tickets{open: map[[sha256.Size]byte]ticket{}}
	add(h, route{
		id: "create-ticket", method: http.MethodPost, path: "/tickets", summary: "Get a ticket that signs one browser in as the caller",
		audited: true, status: http.StatusCreated,
	}, func(ctx context.Context, _ *nothing) (client.Ticket, error) {
		return all.issue(h.tokens.Session(callOf(ctx).secret), time.Now()), nil
	})
	outer.HandleFunc("POST /sign-in", func(w http.ResponseWriter, r *http.Request) {
		const longest, patience = 100, 10 * time.Second
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(patience)) // fails only once the connection has
		text, _ := io.ReadAll(io.LimitReader(r.Body, longest))                      // part of a ticket is a wrong one
		secret, good := all.redeem(text, time.Now())
		w.Header().Set("Cache-Control", "no-store")
		if !good {
			writeError(w, client.Errorf(client.Unauthorized, "this link has been used or has expired: `spillway dashboard` prints a new one"))
			return
		}
		w.Header().Set("Content-Type", "text/plain")
		_, _ = io.WriteString(w, secret)
	})
}
