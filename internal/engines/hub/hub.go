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
	// Pin, if it is set before the first VM is admitted, names the certificate that workers must see.
	Pin string

	url          string
	mu           sync.Mutex
	byName       map[string]*link
	bySecret     map[digest]*link // those that have yet to join
	byCredential map[digest]*link
}

// Secrets and credentials are looked up by their digests, so the time that takes gives nothing
// away. That of a credential is its VM's badge.
type digest [sha256.Size]byte

func hash(secret string) digest { return sha256.Sum256([]byte(secret)) }

// Badge returns that of a worker whose credential the caller has chosen.
func Badge(credential string) []byte {
	badge := hash(credential)
	return badge[:]
}

// New returns a Hub that the caller serves at url.
func New(url string) *Hub {
	return &Hub{url: url, byName: map[string]*link{}, bySecret: map[digest]*link{}, byCredential: map[digest]*link{}}
}

// Admit implements engines.Engine.
func (h *Hub) Admit(vm string, listener engines.Listener) providers.Join {
	secret, l := rand.Text(), newLink(vm, listener)
	l.secret = hash(secret)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.byName[vm], h.bySecret[l.secret] = l, l
	return providers.Join{URL: h.url, Secret: secret, Pin: h.Pin}
}

// Adopt implements engines.Engine.
func (h *Hub) Adopt(vm string, badge []byte, listener engines.Listener) {
	l := newLink(vm, listener)
	l.stranger = true
	l.enrolled.Store(true)
	copy(l.credential[:], badge)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.byName[vm], h.byCredential[l.credential] = l, l
}

// Dismiss implements engines.Engine.
func (h *Hub) Dismiss(vm string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if l := h.byName[vm]; l != nil {
		delete(h.byName, vm)
		delete(h.bySecret, l.secret)
		delete(h.byCredential, l.credential)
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

// Rate implements engines.Engine.
func (h *Hub) Rate(vm string, cores int) {
	if l := h.named(vm); l != nil {
		l.rate(cores)
	}
}

func (h *Hub) named(vm string) *link {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.byName[vm]
}

// Expected returns the listener of the VM that has yet to spend a secret, or nil.
func (h *Hub) Expected(secret string) engines.Listener {
	h.mu.Lock()
	defer h.mu.Unlock()
	if l := h.bySecret[hash(secret)]; l != nil {
		return l.listener
	}
	return nil
}

// Joined returns the name of the VM whose worker made a request, or "". A secret is of no use here.
func (h *Hub) Joined(r *http.Request) string {
	h.mu.Lock()
	defer h.mu.Unlock()
	if l := h.byCredential[hash(protocol.Credential(r))]; l != nil {
		return l.name
	}
	return ""
}

// identify returns the VM of the worker that made a request, or nil. A secret is spent on the
// first credential that comes with it.
func (h *Hub) identify(r *http.Request) *link {
	credential, secret := hash(protocol.Credential(r)), hash(protocol.Secret(r))
	h.mu.Lock()
	defer h.mu.Unlock()
	if l := h.bySecret[secret]; l != nil && h.byCredential[credential] == nil && protocol.Credential(r) != "" {
		delete(h.bySecret, secret)
		l.credential, h.byCredential[credential] = credential, l
	}
	return h.byCredential[credential]
}

// ServeHTTP talks to one worker for as long as its connection lasts.
func (h *Hub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if protocol.TurnAway(w, r) {
		return
	}
	l := h.identify(r)
	if l == nil {
		http.Error(w, "unknown worker", http.StatusUnauthorized)
		return
	}
	if err := l.enroll(); err != nil {
		http.Error(w, "the controller cannot take a worker now", http.StatusServiceUnavailable)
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
