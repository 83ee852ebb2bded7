package hub_test

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/internal/engines"
	"github.com/spillway/spillway/internal/engines/hub"
	"github.com/spillway/spillway/internal/engines/protocol"
	"github.com/spillway/spillway/internal/fingerprint"
	"github.com/spillway/spillway/internal/worker"
	"github.com/spillway/spillway/providers"
)

// A bed is a hub with one real worker, whose connection the test can cut.
type bed struct {
	*hub.Hub
	t       *testing.T
	dir     string
	join    providers.Join
	sockets chan net.Conn
	contact chan bool
	results chan *engines.Result
	ratings chan float64
	exited  chan error
}

func (*bed) Booting()                  {}
func (*bed) Failed(error, string)      {}
func (*bed) Enroll([]byte) error       { return nil }
func (*bed) Found([]engines.Held)      {}
func (b *bed) Rated(mips float64)      { b.ratings <- mips }
func (b *bed) Reachable(yes bool)      { b.contact <- yes }
func (b *bed) Ended(r *engines.Result) { b.results <- r }

func newBed(t *testing.T) *bed {
	t.Helper()
	b := &bed{
		t: t, dir: t.TempDir(), sockets: make(chan net.Conn, 99), contact: make(chan bool, 99),
		results: make(chan *engines.Result, 99), ratings: make(chan float64, 1), exited: make(chan error, 1),
	}
	server := httptest.NewUnstartedServer(nil)
	b.Hub = hub.New("ws://" + server.Listener.Addr().String())
	server.Config.Handler = b.Hub
	server.Config.ConnState = func(c net.Conn, state http.ConnState) {
		if state == http.StateHijacked {
			b.sockets <- c
		}
	}
	server.Start()
	b.join = b.Admit("vm", b)
	ctx, stop := context.WithCancel(t.Context())
	go func() {
		defer close(b.exited)
		b.exited <- worker.Run(ctx, worker.Config{Join: b.join, Environ: os.Environ(), Sweeper: []string{"true"}})
	}()
	t.Cleanup(func() {
		stop()
		if err := <-b.exited; err != nil {
			t.Error(err)
		}
		server.Close()
	})
	next(t, b.contact)
	return b
}

func next[T any](t *testing.T, c <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-c:
	case <-time.After(30 * time.Second):
		t.Fatalf("no %T came", value)
	}
	return value
}

func (b *bed) run(task int32, command string) autoscaler.Attempt {
	a := autoscaler.Attempt{Job: 1, Task: task, Number: 1}
	b.Run("vm", &engines.Task{Attempt: a, Command: command, Files: fingerprint.Files{Dir: b.dir}, Log: filepath.Join(b.dir, "log")})
	return a
}

func TestBrokenConnectionsLoseAndRepeatNothing(t *testing.T) {
	const rounds, each = 8, 5
	b := newBed(t)
	for round := range int32(rounds) {
		for i := range int32(each) {
			b.run(round*each+i, "echo >> ran; sleep 0.01")
		}
		time.Sleep(time.Duration(round) * 3 * time.Millisecond) // to cut at different moments
		_ = next(t, b.sockets).Close()
	}
	seen := map[autoscaler.Attempt]bool{}
	for range rounds * each {
		result := next(t, b.results)
		if seen[result.Attempt] || result.Failure != "" {
			t.Errorf("unexpected result %+v", result)
		}
		seen[result.Attempt] = true
	}
	if ran, _ := os.ReadFile(filepath.Join(b.dir, "ran")); len(ran) != rounds*each {
		t.Errorf("%d commands ran, want %d", len(ran), rounds*each)
	}
}

func TestAWorkerRatesItsVMWhileTasksRun(t *testing.T) {
	b := newBed(t)
	b.run(1, "sleep 300")
	b.Rate("vm", 1)
	if mips := next(t, b.ratings); mips <= 0 {
		t.Errorf("the rating is %v", mips)
	}
}

func TestADroppedAttemptEndsBeforeTheNextBegins(t *testing.T) {
	b := newBed(t)
	doomed := b.run(1, "trap 'sleep 0.2; touch gone; exit' TERM; touch up; sleep 300 & wait")
	b.run(2, "until test -e up; do sleep 0.01; done")
	next(t, b.results)
	b.Drop("vm", doomed)
	want := b.run(3, "test -e gone")
	if result := next(t, b.results); result.Attempt != want || result.Failure != "" {
		t.Errorf("got %+v, want the success of %v", result, want)
	}
}

func TestBytesArriveUnchangedAndTheSecretDoesNot(t *testing.T) {
	b := newBed(t)
	b.run(1, "env; echo '\xff\xfe'; false")
	tail := next(t, b.results).Tail
	if log, _ := os.ReadFile(filepath.Join(b.dir, "log")); !strings.HasSuffix(tail, "\xff\xfe\n") || strings.Contains(string(log), b.join.Secret) {
		t.Errorf("the output ends in %q", tail[max(0, len(tail)-10):])
	}
}

func TestOnlyAnUnusedSecretJoins(t *testing.T) {
	b := newBed(t)
	for _, secret := range []string{"", "wrong", b.join.Secret} {
		if _, err := protocol.Dial(t.Context(), protocol.NewPass(providers.Join{URL: b.join.URL, Secret: secret})); !errors.Is(err, protocol.ErrRefused) {
			t.Errorf("dialing with the secret %q gave %v", secret, err)
		}
	}
	b.Dismiss("vm")
	if err := next(t, b.exited); !errors.Is(err, protocol.ErrRefused) {
		t.Errorf("a dismissed worker ended with %v", err)
	}
}

func TestAWorkerOfAnotherVersionIsToldSoAndSpendsNothing(t *testing.T) {
	b := newBed(t)
	join := b.Admit("other", b)
	pass := protocol.NewPass(join)
	pass.Client = &http.Client{Transport: newer{}}
	if _, err := protocol.Dial(t.Context(), pass); !errors.Is(err, protocol.ErrRefused) || !strings.Contains(err.Error(), "same version of Spillway") {
		t.Errorf("dialing gave %v", err)
	}
	if b.Expected(join.Secret) == nil {
		t.Error("the secret is spent")
	}
}

// newer makes a worker ask for a protocol that is yet to come.
type newer struct{}

func (newer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Sec-WebSocket-Protocol", "spillway.worker.v99")
	return http.DefaultTransport.RoundTrip(r)
}
