// Package api is a service's one listener. It serves the JSON API under /api/v1, health and
// metrics, and whatever else is mounted on it, and it decides who may do what.
package api

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/certs"
	"github.com/spillway/spillway/internal/service/api/auth"
	"github.com/spillway/spillway/internal/service/api/webhook"
	"github.com/spillway/spillway/internal/store"
)

// localUser is the name of whoever can read the state directory.
const localUser = "admin"

// Options are what a Server needs before there is a Backend.
type Options struct {
	Address string // host:port
	Dir     string // the state directory
	State   *store.Store
	// CertFile and KeyFile are the site's own certificate, if it has one.
	CertFile, KeyFile string
	// Webhook is a URL, or "".
	Webhook string
	Log     *slog.Logger
	// Announced, if set, is called once clients can find the server.
	Announced func(url string)
}

// A Server is a listener that has not necessarily begun to answer.
type Server struct {
	options  Options
	listener net.Listener
	identity *certs.Identity
	tokens   *auth.Tokens
	mux      *http.ServeMux
	cloud    PrivateCloud
}

// Listen takes the address, so that URL and Pin are known before any worker is started.
func Listen(o Options) (*Server, error) {
	s := &Server{options: o, mux: http.NewServeMux()}
	var err error
	if s.identity, err = certs.Load(o.Dir, o.CertFile, o.KeyFile); err != nil {
		return nil, err
	}
	if s.tokens, err = auth.Open(o.State, s.Pin()); err != nil {
		return nil, err
	}
	if s.listener, err = net.Listen("tcp", o.Address); err != nil {
		return nil, err
	}
	return s, nil
}

// Addr returns the address that the server listens on.
func (s *Server) Addr() *net.TCPAddr { return s.listener.Addr().(*net.TCPAddr) }

// Secure reports whether the server speaks nothing but TLS, as it always does beyond loopback.
func (s *Server) Secure() bool { return !s.Addr().IP.IsLoopback() || s.options.CertFile != "" }

// URL returns the server's address for this machine, such as http://127.0.0.1:7077.
func (s *Server) URL() string {
	scheme, ip := "http://", s.Addr().IP
	if s.Secure() {
		scheme = "https://"
	}
	if ip.IsUnspecified() {
		ip = net.IPv4(127, 0, 0, 1)
	}
	return scheme + net.JoinHostPort(ip.String(), strconv.Itoa(s.Addr().Port))
}

// Pin is what a worker passes to client.HTTPClient.
func (s *Server) Pin() string { return s.identity.Pin() }

// Handle mounts a handler beside the API, by a pattern of http.ServeMux. Nothing guards it.
func (s *Server) Handle(pattern string, handler http.Handler) { s.mux.Handle(pattern, handler) }

// Manage gives the server a private cloud, before Serve. Without one, calls about it say what to configure.
func (s *Server) Manage(cloud PrivateCloud) { s.cloud = cloud }

// Close gives up the address. Serve does that too.
func (s *Server) Close() error { return s.listener.Close() }

// Serve announces the server in the state directory, and answers and calls the webhook until ctx ends.
func (s *Server) Serve(ctx context.Context, backend Backend, uploads Uploads) error {
	defer s.Close()
	var background sync.WaitGroup
	defer background.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	hook, err := webhook.Open(ctx, s.options.Webhook, feed{backend}, s.options.State, s.options.Log)
	if err != nil {
		return err
	}
	background.Go(func() { hook.Run(ctx) })
	withdraw, err := s.announce()
	if err != nil {
		return err
	}
	if s.options.Announced != nil {
		s.options.Announced(s.URL())
	}
	(&handlers{
		backend: backend, cloud: s.cloud, uploads: uploads, tokens: s.tokens, state: s.options.State, log: s.options.Log, closing: ctx,
	}).mount(s.mux) // while the first clients start, and wait in the listener's queue
	return errors.Join(s.answer(ctx), withdraw())
}

// announce keeps the local token from one start to the next, unless it has been revoked.
func (s *Server) announce() (withdraw func() error, err error) {
	last, _ := client.LastAnnounced(s.options.Dir) // with none there is no token to keep
	secret, _, _ := strings.Cut(last.Token, ".")
	address := client.Address{Server: s.URL(), Token: secret + "." + s.Pin()}
	if _, good := s.tokens.Check(secret); !good {
		token, err := s.tokens.Create(client.TokenRequest{User: localUser, Role: client.RoleAdmin, Note: "in the state directory"}, time.Time{})
		if err != nil {
			return nil, err
		}
		address.Token = token.Secret
	}
	return client.Announce(s.options.Dir, address)
}

func (s *Server) answer(ctx context.Context) error {
	const grace = 3 * time.Second
	server := &http.Server{
		Handler: s.mux, TLSConfig: s.identity.Config(),
		ReadHeaderTimeout: 20 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(s.options.Log.Handler(), slog.LevelWarn),
	}
	defer server.Close()
	failed := make(chan error, 1)
	go func() {
		if s.Secure() {
			failed <- server.ServeTLS(s.listener, "", "")
		} else {
			failed <- server.Serve(bilingual{s.listener, s.identity.Config()})
		}
	}()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
	defer cancel()
	_ = server.Shutdown(last) // a request that is cut off is made again by its client
	return nil
}
