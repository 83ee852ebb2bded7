package enginetest

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/internal/certs"
	"github.com/spillway/spillway/internal/engines"
	"github.com/spillway/spillway/internal/fingerprint"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
)

const patience = 3 * time.Minute

// A Rig is an engine and one VM, with room for two tasks.
type Rig struct {
	VM   string
	Host string // this machine's address, as the VM sees it
	Dir  string // a folder that tasks can write in
	// Open starts the engine as a controller would. It is served at url, with the certificate
	// that pin names, until stop is called.
	Open func(url, pin string) (engine engines.Engine, handler http.Handler, stop func())
	// Start boots the VM, which lasts until the test ends.
	Start func(providers.Join)
}

// A bed is the controller's side of a Rig, and the engines.Listener of its VM.
type bed struct {
	t            *testing.T
	rig          Rig
	vm, url, pin string
	engine       engines.Engine
	stop         func()
	tasks        int32
	joined       chan bool
	found        chan []engines.Held
	results      chan *engines.Result

	mu      sync.Mutex
	handler http.Handler // nil while there is no controller
	sockets []net.Conn
	badge   []byte
}

func newBed(t *testing.T, rig Rig) *bed {
	t.Helper()
	const plenty = 99
	b := &bed{t: t, rig: rig, vm: rig.VM, joined: make(chan bool, 1), found: make(chan []engines.Held, plenty), results: make(chan *engines.Result, plenty)}
	listener, err := net.Listen("tcp", rig.Host+":0")
	if err != nil {
		t.Fatal(err)
	}
	identity, err := certs.Load(t.TempDir(), "", "")
	if err != nil {
		t.Fatal(err)
	}
	server := &http.Server{Handler: b, TLSConfig: identity.Config(), ReadHeaderTimeout: patience, ErrorLog: log.New(io.Discard, "", 0)}
	server.ConnState = func(c net.Conn, state http.ConnState) {
		if state == http.StateNew {
			b.locked(func() { b.sockets = append(b.sockets, c) })
		}
	}
	go func() { _ = server.ServeTLS(listener, "", "") }() // until it is closed
	b.url, b.pin = "wss://"+listener.Addr().String(), identity.Pin()
	b.open(func() { rig.Start(b.engine.Admit(b.vm, b)) })
	t.Cleanup(func() { b.engine.Dismiss(b.vm); b.stop(); b.cut(); _ = server.Close() })
	next(b, b.joined)
	return b
}

func (b *bed) locked(f func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	f()
}

// open starts an engine, which answers nobody until it has been told of the VM.
func (b *bed) open(expect func()) {
	var handler http.Handler
	b.engine, handler, b.stop = b.rig.Open(b.url, b.pin)
	expect()
	b.locked(func() { b.handler = handler })
}

func (b *bed) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var handler http.Handler
	if b.locked(func() { handler = b.handler }); handler == nil {
		w.WriteHeader(http.StatusServiceUnavailable)
	} else {
		handler.ServeHTTP(w, r)
	}
}

func (b *bed) cut() {
	b.locked(func() {
		for _, c := range b.sockets {
			_ = c.Close() // it may be closed already
		}
	})
}

// restart replaces the engine, and returns what the new one finds.
func (b *bed) restart(meanwhile func()) []engines.Held {
	var badge []byte
	b.locked(func() { b.handler, badge = nil, b.badge })
	b.stop()
	b.cut()
	meanwhile()
	b.open(func() { b.engine.Adopt(b.vm, badge, b) })
	return next(b, b.found)
}

func (b *bed) Booting()                   {}
func (b *bed) Rated(float64)              {}
func (b *bed) Failed(err error, _ string) { b.t.Errorf("the VM has failed: %v", err) }
func (b *bed) Found(held []engines.Held)  { b.found <- held }
func (b *bed) Ended(r *engines.Result)    { b.results <- r }

func (b *bed) Enroll(badge []byte) error {
	b.locked(func() { b.badge = badge })
	return nil
}

func (b *bed) Reachable(yes bool) {
	if yes && len(b.joined) == 0 {
		b.joined <- true
	}
}

func next[T any](b *bed, c <-chan T) (value T) {
	b.t.Helper()
	select {
	case value = <-c:
	case <-time.After(patience):
		b.t.Fatalf("no %T came", value)
	}
	return value
}

func (b *bed) task(command string) *engines.Task {
	b.tasks++
	return &engines.Task{
		Attempt: autoscaler.Attempt{Job: 1, Task: b.tasks, Number: 1}, Command: command,
		Files: fingerprint.Files{Dir: b.rig.Dir}, Log: filepath.Join(b.rig.Dir, fmt.Sprint("log", b.tasks)),
		Claim: engines.Claim{Resources: jobs.Resources{CPUs: 1}},
	}
}

// finish runs a task, whose result must be the next to come.
func (b *bed) finish(task *engines.Task) *engines.Result {
	b.t.Helper()
	b.engine.Run(b.vm, task)
	result := next(b, b.results)
	if result.Attempt != task.Attempt {
		b.t.Fatalf("got %+v in place of the result of %v", result, task.Attempt)
	}
	b.engine.Drop(b.vm, task.Attempt)
	return result
}

func (b *bed) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(b.rig.Dir, name))
	return string(text)
}

func (b *bed) touch(name string) {
	if err := os.WriteFile(filepath.Join(b.rig.Dir, name), nil, 0o600); err != nil {
		b.t.Fatal(err)
	}
}

func (b *bed) awaitFile(name string) {
	b.t.Helper()
	for began := time.Now(); b.read(name) == ""; time.Sleep(10 * time.Millisecond) {
		if time.Since(began) > patience {
			b.t.Fatalf("no task wrote %s", name)
		}
	}
}
