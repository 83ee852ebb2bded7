//go:build clouds && linux

package endtoend

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/client"
)

const publicKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl test\n"

// watchful is for the tests that wait for usage. The others spare the bed its surveys.
const watchful = "  usage: {interval: 3s}\n"

// newStewardedSite logs in with the admin role. Its private_cloud section ends with more.
func newStewardedSite(t *testing.T, pools, more string) *site {
	t.Helper()
	s := newSite(t, map[string]string{
		"spillway.yaml": onLoopback + pools + "private_cloud:\n  pool: lab\n" + more,
		"key.pub":       publicKey,
	})
	s.env = append(s.env, "OS_USERNAME=operator")
	s.client = got(client.FromEnvironment(filepath.Join(s.dir, ".spillway")))(t)
	return s
}

// serve returns once the service has surveyed its cloud.
func (s *site) serve(t *testing.T) *process {
	t.Helper()
	service := s.startService(t)
	await(t, "the first survey", func() bool {
		if service.hasEnded() {
			t.Fatal("the service has ended")
		}
		_, answers := s.people(t)
		return answers
	})
	return service
}

func (s *site) stop(t *testing.T, service *process) {
	t.Helper()
	must(t, service.Process.Signal(os.Interrupt))
	service.expect(t, 0)
}

// ask is for polling, since it is cheaper than the program. It reports whether there was an answer.
func ask[T any](t *testing.T, s *site, question func(context.Context, *client.Client) (T, error)) (answer T, answered bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
	defer cancel()
	answer, err := question(ctx, s.client)
	return answer, err == nil
}

func (s *site) people(t *testing.T) (guests []client.Guest, answered bool) {
	t.Helper()
	page, answered := ask(t, s, func(ctx context.Context, c *client.Client) (client.Page[client.Guest], error) {
		return c.Guests(ctx, client.GuestQuery{})
	})
	return page.Items, answered
}

func (s *site) awaitVM(t *testing.T, name, what string, is func(client.Guest) bool) (found client.Guest) {
	t.Helper()
	await(t, name+" to be "+what, func() bool {
		guests, _ := s.people(t)
		return slices.ContainsFunc(guests, func(g client.Guest) bool { found = g; return g.Name == name && is(g) })
	})
	return found
}

func (s *site) awaitState(t *testing.T, name string, state client.GuestState) client.Guest {
	t.Helper()
	return s.awaitVM(t, name, string(state), func(g client.Guest) bool { return g.State == state })
}

func (s *site) awaitIdle(t *testing.T, name string) {
	t.Helper()
	s.awaitVM(t, name, "idle", func(g client.Guest) bool { return g.Queue != "" })
}

func (s *site) awaitLease(t *testing.T, id, what string, is func(client.Lease) bool) (l client.Lease) {
	t.Helper()
	await(t, "lease "+id+" to be "+what, func() (answered bool) {
		l, answered = ask(t, s, func(ctx context.Context, c *client.Client) (client.Lease, error) { return c.Lease(ctx, id) })
		return answered && is(l)
	})
	return l
}

func (s *site) awaitLeaseState(t *testing.T, id string, state client.LeaseState) client.Lease {
	t.Helper()
	return s.awaitLease(t, id, string(state), func(l client.Lease) bool { return l.State == state })
}

func (s *site) awaitEvent(t *testing.T, kind client.EventKind, phrase string) {
	t.Helper()
	await(t, "the event "+string(kind)+": "+phrase, func() bool {
		page, _ := ask(t, s, func(ctx context.Context, c *client.Client) (client.Page[client.Event], error) {
			return c.Events(ctx, client.EventQuery{})
		})
		return slices.ContainsFunc(page.Items, func(e client.Event) bool { return e.Kind == kind && strings.Contains(e.Text, phrase) })
	})
}

// do runs a command that must succeed, and returns what it printed.
func (s *site) do(t *testing.T, args ...string) string {
	t.Helper()
	p := s.start(t, args...)
	p.expect(t, 0)
	return p.stdout.String()
}

func answerTo[T any](t *testing.T, s *site, args ...string) (answer T) {
	t.Helper()
	must(t, json.Unmarshal([]byte(s.do(t, append(args, "--json")...)), &answer))
	return answer
}

// booting adds to a command what a person's VM boots with.
func booting(flavor, command string) []string {
	return append(strings.Fields(command), "--flavor", flavor, "--image", "worker", "--key", "key.pub")
}
