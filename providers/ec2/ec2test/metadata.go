package ec2test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"
)

// Metadata is a VM's metadata service on loopback. It speaks only IMDSv2, and knows only the spot notice.
type Metadata struct {
	URL string

	mu     sync.Mutex
	token  string
	notice time.Time
}

// NewMetadata starts a metadata service that has no notice to give. It needs no moto.
func NewMetadata(t testing.TB) *Metadata {
	m := &Metadata{token: rand.Text()}
	server := httptest.NewServer(m)
	t.Cleanup(server.Close)
	m.URL = server.URL
	return m
}

// Interrupt gives notice that the VM will be terminated at this time.
func (m *Metadata) Interrupt(at time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.notice = at
}

// Expire ends the tokens given so far.
func (m *Metadata) Expire() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.token = rand.Text()
}

// ServeHTTP implements http.Handler.
func (m *Metadata) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	const lifetime = "X-Aws-Ec2-Metadata-Token-Ttl-Seconds"
	switch {
	case r.Method == http.MethodPut && r.URL.Path == "/latest/api/token" && r.Header.Get(lifetime) != "":
		w.Header().Set(lifetime, r.Header.Get(lifetime))
		fmt.Fprint(w, m.token)
	case r.Header.Get("X-Aws-Ec2-Metadata-Token") != m.token:
		w.WriteHeader(http.StatusUnauthorized)
	case r.URL.Path == "/latest/meta-data/spot/instance-action" && !m.notice.IsZero():
		fmt.Fprintf(w, `{"action": "terminate", "time": %q}`, m.notice.UTC().Format(time.RFC3339))
	default:
		http.NotFound(w, r)
	}
}
