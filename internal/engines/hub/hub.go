// Package hub is the built-in engine: the server that Spillway's own workers dial.
package hub

import (
	"crypto/rand"
	"crypto/sha256"
	"net/http"
	"sync"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/internal/engines"
	"github.com/spillway/spillway/internal/engines/protocol"
	"github.com/spillway/spillway/providers"
)

// A Hub is an engines.Engine, and the http.Handler for its workers.
type Hub struct {
	url      string
	mu       sync.Mutex
	byName   map[string]*link
	bySecret map[secretHash]*link
}

// Secrets are looked up by their hashes, so the time that takes gives nothing away.
type secretHash [sha256.Size]byte

func hash(secret string) secretHash { return sha256.Sum256([]byte(secret)) }

// New returns a Hub that the caller serves at url.
func New(url string) *Hub {
	return &Hub{url: url, byName: map[string]*link{}, bySecret: map[secretHash]*link{}}
}

// Admit implements engines.Engine.
func (h *Hub) Admit(vm string, listener engines.Listener) providers.Join {
	secret := rand.Text()
	l := &link{secret: hash(secret), listener: listener, attempts: map[autoscaler.Attempt]*engines.Task{}}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.byName[vm], h.bySecret[l.secret] = l, l
	return providers.Join{URL: h.url, Secret: secret}
}

// Dismiss implements engines.Engine.
func (h *Hub) Dismiss(vm string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if l := h.byName[vm]; l != nil {
		delete(h.byName, vm)
		delete(h.bySecret, l.secret)
		l.dismiss()
	}
}

// Run implements engines.Engine.
func (h *Hub) Run(vm string, t *engines.Task) {
	if l := h.named(vm); l != nil {
		l.run(t)
	}
}

// Drop implements engines.Engine.
func (h *Hub) Drop(vm string, a autoscaler.Attempt) {
	if l := h.named(vm); l != nil {
		l.drop(a)
	}
}

func (h *Hub) named(vm string) *link {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.byName[vm]
}

// ServeHTTP talks to one worker for as long as its connection lasts.
func (h *Hub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h.mu.Lock()
	l := h.bySecret[hash(protocol.Secret(r))]
	h.mu.Unlock()
	if l == nil {
		http.Error(w, "unknown worker", http.StatusUnauthorized)
		return
	}
	c, err := protocol.Accept(w, r)
	if err != nil {
		return // Accept has answered
	}
	// However the connection ends, it is for the worker to dial again.
	_ = c.Serve(r.Context(), func(report protocol.Report) { l.receive(c, report) })
	l.hangUp(c)
}
