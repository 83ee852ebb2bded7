// Package apitest runs the real API and dashboard before a made-up private cloud, for tests of what people see.
package apitest

import (
	"context"
	"log/slog"
	"sync"
	"testing"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/display/web"
	"github.com/spillway/spillway/internal/service/api"
	"github.com/spillway/spillway/internal/store"
)

// A Service is a server that has no jobs.
type Service struct {
	URL    string
	tokens map[string]string
	t      testing.TB
}

// Serve starts a service, which may have no cloud, for the length of a test. Its users are admin, astro and bio.
func Serve(t testing.TB, cloud api.PrivateCloud) *Service {
	s, dir := &Service{t: t, tokens: map[string]string{}}, t.TempDir()
	state, err := store.Open(dir)
	s.must(err)
	server, err := api.Listen(api.Options{Address: "127.0.0.1:0", Dir: dir, State: state, Log: slog.New(slog.DiscardHandler)})
	s.must(err)
	server.Manage(cloud)
	web.Mount(server.Handle)
	ctx, stop := context.WithCancel(context.WithoutCancel(t.Context()))
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := server.Serve(ctx, jobless{}, nil); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(func() {
		stop()
		serving.Wait()
		s.must(state.Close())
	})
	s.URL = server.URL()
	_, _ = s.As("nobody").Summary(ctx) // any answer comes after the announcement
	address, err := client.LastAnnounced(dir)
	s.must(err)
	s.tokens["admin"] = address.Token
	for _, user := range []string{"astro", "bio"} {
		token, err := s.As("admin").CreateToken(ctx, client.TokenRequest{User: user})
		s.must(err)
		s.tokens[user] = token.Secret
	}
	return s
}

// Token returns a user's token.
func (s *Service) Token(user string) string {
	if token, found := s.tokens[user]; found {
		return token
	}
	return "unknown"
}

// As returns a user's client.
func (s *Service) As(user string) *client.Client {
	c, err := client.New(s.URL, s.Token(user))
	s.must(err)
	return c
}

func (s *Service) must(err error) {
	if err != nil {
		s.t.Fatal(err)
	}
}

// jobless has just what the dashboard's first page and the metrics ask for.
type jobless struct{ api.Backend }

func (jobless) Summary(context.Context, string) (client.Summary, error) { return client.Summary{}, nil }
func (jobless) Pools(context.Context) ([]client.Pool, error) {
	return []client.Pool{{Name: "lab"}}, nil
}
func (jobless) VMs(context.Context, string) ([]client.VM, error) { return nil, nil }
func (jobless) NextEvent() <-chan struct{}                       { return nil }

func (jobless) Events(context.Context, api.EventFilter) ([]client.Event, error) { return nil, nil }

func (jobless) Jobs(context.Context, client.JobQuery) (none client.Page[client.Job], _ error) {
	return none, nil
}
