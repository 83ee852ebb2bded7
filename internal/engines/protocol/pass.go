package protocol

import (
	"crypto/rand"
	"net/http"
	"strings"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/providers"
)

const secretHeader = "Spillway-Join" //nolint:gosec // It is the header's name.

// A Pass is how a worker reaches its hub, and proves who it is.
//
// A VM's secret may be read from its user-data, so it is good only once: to register a credential
// that the worker has made up. Since the worker chooses that, a lost answer loses nothing.
type Pass struct {
	URL        string
	Client     *http.Client
	Credential string // the bearer token of all the worker's requests
	secret     string // until the hub has taken it
}

// NewPass makes up a worker's credential.
func NewPass(join providers.Join) *Pass {
	return &Pass{URL: join.URL, Client: client.HTTPClient(join.Pin), Credential: rand.Text(), secret: join.Secret}
}

func (p *Pass) header() http.Header {
	return http.Header{"Authorization": {"Bearer " + p.Credential}, secretHeader: {p.secret}}
}

// Credential returns the credential with which a worker made a request.
func Credential(r *http.Request) string {
	return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
}

// Secret returns the secret with which a worker asks to join.
func Secret(r *http.Request) string { return r.Header.Get(secretHeader) }
