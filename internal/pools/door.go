package pools

import (
	"errors"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/spillway/spillway/internal/certs"
	"github.com/spillway/spillway/internal/engines/hub"
	"github.com/spillway/spillway/internal/engines/protocol"
)

const anyPortAtHome = "127.0.0.1:0"

// A door is a listener for workers, and for nothing else.
type door struct {
	listener net.Listener
	server   *http.Server
}

// listenAtHome makes the hub, and the door for local workers. A service's speaks TLS although it is
// on loopback, since between two services anyone on this machine can take that port, and a worker
// runs what it is told.
func (s *Set) listenAtHome() (err error) {
	o, scheme, pin := s.options, "ws://", ""
	if o.Lasting || HasCloud(o.Config) {
		if s.identity, err = certs.Load(o.State, "", ""); err != nil {
			return err
		}
		scheme, pin = "wss://", s.identity.Pin()
	}
	address, err := s.listen("workers.address", anyPortAtHome)
	if err != nil {
		return err
	}
	s.hub = hub.New(scheme + address.String() + protocol.Path)
	s.hub.Pin = pin
	return nil
}

// listen opens a door at the first of some addresses that is free. Where there is a choice, a
// service prefers the port in its note, at which the last one's workers are looking for it.
func (s *Set) listen(note string, addresses ...string) (*net.TCPAddr, error) {
	note = filepath.Join(s.options.Claim.Dir, note)
	host, port, _ := net.SplitHostPort(addresses[0])
	last, err := os.ReadFile(note)
	if err == nil && (port == "0" || len(addresses) > 1) {
		_, port, _ = net.SplitHostPort(string(last))
		addresses = append([]string{net.JoinHostPort(host, port)}, addresses...)
	}
	listener, err := listenAtFirst(addresses)
	if err != nil {
		return nil, err
	}
	// A note that stands is not written again, since a crash just then would leave it empty.
	if s.options.Lasting && string(last) != listener.Addr().String() {
		if err := os.WriteFile(note, []byte(listener.Addr().String()), 0o600); err != nil {
			return nil, errors.Join(err, listener.Close())
		}
	}
	server := &http.Server{Handler: s.mux, ReadHeaderTimeout: 20 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10}
	if s.identity != nil {
		server.TLSConfig = s.identity.Config()
	}
	s.doors = append(s.doors, &door{listener, server})
	return listener.Addr().(*net.TCPAddr), nil
}

func listenAtFirst(addresses []string) (listener net.Listener, err error) {
	for _, address := range addresses {
		if listener, err = net.Listen("tcp", address); err == nil {
			break
		}
	}
	return listener, err
}

func (d *door) serve(log *slog.Logger) {
	d.server.ErrorLog = slog.NewLogLogger(log.Handler(), slog.LevelDebug) // a worker that is stopped may be in a handshake
	var err error
	if d.server.TLSConfig == nil {
		err = d.server.Serve(d.listener)
	} else {
		err = d.server.ServeTLS(d.listener, "", "")
	}
	if !errors.Is(err, http.ErrServerClosed) {
		log.Error("workers can no longer connect", "address", d.listener.Addr().String(), "error", err)
	}
}

func (d *door) close() {
	_ = d.server.Close()
	_ = d.listener.Close() // in case it has never served
}
