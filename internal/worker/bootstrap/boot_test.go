//go:build clouds && linux

package bootstrap_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/worker/bootstrap"
	"github.com/spillway/spillway/testbed/guest"
)

// boot runs user-data against a server that answers every request alike, until the guest powers off.
func boot(t *testing.T, status int, change func(*bootstrap.Recipe)) (console string, requests int32) {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Skip("only root can make a guest")
	}
	t.Parallel()
	var count atomic.Int32
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		count.Add(1)
		w.WriteHeader(status)
		_, _ = w.Write([]byte("#!/bin/sh\n"))
	}))
	defer server.Close()
	r := recipe(t)
	r.Controller, r.Pin = server.Listener.Addr().String(), client.Pin(server.Certificate())
	change(r)
	userData, err := r.UserData("secret", false)
	if err != nil {
		t.Fatal(err)
	}
	g, err := guest.Boot(userData, http.NotFoundHandler())
	if err != nil {
		t.Fatal(err)
	}
	if <-g.Ended(); !g.PoweredOff() {
		t.Error("the guest did not power off")
	}
	return g.Console(), count.Load()
}

func TestAnotherCertificateGetsNoRequest(t *testing.T) {
	console, requests := boot(t, http.StatusOK, func(r *bootstrap.Recipe) { r.Pin = strings.Repeat("A", len(r.Pin)) })
	if requests > 0 || !strings.Contains(console, "no word from the controller") {
		t.Errorf("it made %d requests, and printed: %s", requests, console)
	}
}

func TestAVMThatIsTurnedAwayDoesNotWaitForItsFuse(t *testing.T) {
	console, _ := boot(t, http.StatusUnauthorized, func(r *bootstrap.Recipe) { r.SelfDestruct = time.Minute })
	if !strings.Contains(console, "turned this VM away") || strings.Contains(console, "no word") {
		t.Errorf("it printed: %s", console)
	}
}

func TestAnotherProgramIsNotRun(t *testing.T) {
	if console, _ := boot(t, http.StatusOK, func(*bootstrap.Recipe) {}); !strings.Contains(console, "with the right checksum") {
		t.Errorf("it printed: %s", console)
	}
}
