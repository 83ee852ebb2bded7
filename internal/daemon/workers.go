package daemon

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
	"github.com/spillway/spillway/internal/staging"
	"github.com/spillway/spillway/internal/staging/wire"
)

const workerPath = "/worker"

// A backDoor is the listener for local workers. It keeps its port whatever the service listens on, so
// that they find it after a restart. It speaks TLS although it is on loopback, since between two
// services anyone on this machine can take that port, and a worker runs what it is told.
type backDoor struct {
	hub      *hub.Hub
	listener net.Listener
	server   *http.Server
}

func listenForWorkers(state, own string, depot *staging.Depot) (*backDoor, error) {
	identity, err := certs.Load(state, "", "")
	if err != nil {
		return nil, err
	}
	listener, err := listenAgain(filepath.Join(own, "workers.address"))
	if err != nil {
		return nil, err
	}
	workers := hub.New("wss://" + listener.Addr().String() + workerPath)
	workers.Pin = identity.Pin()
	mux := http.NewServeMux()
	mux.Handle(workerPath, workers)
	mux.Handle(wire.Prefix, depot.Handler())
	return &backDoor{workers, listener, &http.Server{Handler: mux, TLSConfig: identity.Config(), ReadHeaderTimeout: 20 * time.Second}}, nil
}

// listenAgain listens on the address that a file notes or, if that is taken, on a new one.
func listenAgain(note string) (net.Listener, error) {
	if last, err := os.ReadFile(note); err == nil && len(last) > 0 {
		if listener, err := net.Listen("tcp", string(last)); err == nil {
			return listener, nil
		}
	}
	listener, err := net.Listen("tcp", anyPort)
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(note, []byte(listener.Addr().String()), 0o600); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

func (b *backDoor) serve(log *slog.Logger) {
	b.server.ErrorLog = slog.NewLogLogger(log.Handler(), slog.LevelDebug) // a worker that is stopped may be in a handshake
	if err := b.server.ServeTLS(b.listener, "", ""); !errors.Is(err, http.ErrServerClosed) {
		log.Error("local workers can no longer connect", "error", err)
	}
}

func (b *backDoor) Close() {
	_ = b.server.Close()
	_ = b.listener.Close() // in case it has never served
}
