package ghost_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/netip"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/caretaker/ghost"
	"github.com/spillway/spillway/providers"
)

const patience = time.Minute

var (
	friend, stranger = netip.MustParseAddr("127.31.0.1"), netip.MustParseAddr("127.32.0.1")
	errKilled        = errors.New("killed")
)

// A site is what outlasts a ghost: its records, and who it has asked for.
type site struct {
	t     *testing.T
	wakes chan string

	stored  sync.Mutex
	records map[string][]byte
}

func newSite(t *testing.T) *site {
	return &site{t: t, wakes: make(chan string, 100), records: map[string][]byte{}}
}

func (s *site) save(_ context.Context, r ghost.Record) (err error) {
	s.stored.Lock()
	defer s.stored.Unlock()
	if delete(s.records, r.VM); len(r.Posts) > 0 {
		s.records[r.VM], err = json.Marshal(r)
	}
	return err
}

func (s *site) options(board providers.Switchboard) ghost.Options {
	o := ghost.Options{Board: board, Save: s.save, Wake: func(vm, why string) { s.wakes <- vm + ": " + why }, Limits: ghost.Limits{Fresh: time.Nanosecond}}
	for _, text := range s.records {
		var r ghost.Record
		must(s.t, json.Unmarshal(text, &r))
		o.Records = append(o.Records, r)
	}
	return o
}

func (s *site) open(o ghost.Options) *ghost.Ghost {
	g := ghost.Open(o)
	s.t.Cleanup(g.Close)
	return g
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func receive[T any](t *testing.T, c <-chan T) T {
	t.Helper()
	select {
	case v := <-c:
		return v
	case <-time.After(patience):
		t.Fatal("nothing came")
		panic("not reached")
	}
}

func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for limit := time.Now().Add(patience); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(limit) {
			t.Fatal("it never came about that " + what)
		}
	}
}

func returning(t *testing.T, g *ghost.Ghost, server string) <-chan error {
	done := make(chan error, 1)
	go func() { done <- g.Return(t.Context(), "vm", server) }()
	return done
}

// dial returns nil if the connection is reset before it is even reported.
func dial(t *testing.T, from netip.Addr, to netip.AddrPort) *net.TCPConn {
	t.Helper()
	conn, err := net.DialTCP("tcp4", net.TCPAddrFromAddrPort(netip.AddrPortFrom(from, 0)), net.TCPAddrFromAddrPort(to))
	if err != nil {
		return nil
	}
	t.Cleanup(func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(patience))
	return conn
}

func expectRead(t *testing.T, conn *net.TCPConn, want string) {
	t.Helper()
	if conn == nil {
		t.Fatalf("the connection failed before %q", want)
	}
	got := make([]byte, len(want))
	if _, err := io.ReadFull(conn, got); err != nil || string(got) != want {
		t.Fatalf("read %q, %v; want %q", got, err, want)
	}
}

func expectCut(t *testing.T, conn *net.TCPConn) {
	t.Helper()
	if conn == nil {
		return
	}
	if n, err := conn.Read(make([]byte, 1)); n > 0 || isTimeout(err) {
		t.Fatalf("read %d bytes, %v; want the connection cut", n, err)
	}
}

func isTimeout(err error) bool {
	timeout, ok := errors.AsType[net.Error](err)
	return ok && timeout.Timeout()
}

// greet speaks first, as sshd does, with the caller's address. Then it echoes.
func greet(t *testing.T, listener net.Listener) {
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				fmt.Fprintln(conn, "hello", conn.RemoteAddr().(*net.TCPAddr).IP)
				_, _ = io.Copy(conn, conn)
			}()
		}
	}()
}

// freePort returns one that stays taken on 127.0.0.1, so that no other test gets it.
func freePort(t *testing.T) uint16 {
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener.Addr().(*net.TCPAddr).AddrPort().Port()
}

// A board is a network with one VM, whose floating IP points at its address.
type board struct {
	providers.Switchboard
	post providers.Post

	mu       sync.Mutex
	pointsAt netip.Addr
	rules    providers.Rules
	claimed  map[netip.Addr]bool
	passes   map[netip.Addr]bool
	next     netip.Addr // to be chosen
	others   netip.Addr // another port's, which Choose cannot see
	fetches  int
	// life is how many more changes are made. The last takes effect, but its caller does not learn of it.
	life int
}

func newBoard(post providers.Post, rules ...providers.Rule) *board {
	post.FloatingID, post.Floating = "float", netip.MustParseAddr("127.20.0.9")
	return &board{
		post: post, pointsAt: post.Fixed, rules: rules, claimed: map[netip.Addr]bool{}, passes: map[netip.Addr]bool{},
		next: post.Fixed.Next(), others: post.Fixed.Next(), life: 1 << 30,
	}
}

func allow(from netip.Addr, first, last uint16) providers.Rule {
	return providers.Rule{First: first, Last: last, From: []netip.Prefix{netip.PrefixFrom(from, 24)}}
}

func (b *board) change(f func()) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.life--; b.life >= 0 {
		f()
	}
	if b.life <= 0 {
		return errKilled
	}
	return nil
}

func (b *board) Posts(context.Context, string) ([]providers.Post, error) {
	if b.route() != b.post.Fixed {
		return nil, nil
	}
	return []providers.Post{b.post}, nil
}

func (b *board) Choose(context.Context, providers.Post, map[netip.Addr]bool) (chosen netip.Addr, _ error) {
	err := b.change(func() { chosen, b.next = b.next, b.next.Next() })
	return chosen, err
}

func (b *board) Claim(_ context.Context, p providers.Post) error {
	if p.StandIn == b.others {
		return providers.ErrAddressTaken
	}
	return b.change(func() { b.claimed[p.StandIn] = true })
}

func (b *board) Unclaim(_ context.Context, p providers.Post) error {
	return b.change(func() { delete(b.claimed, p.StandIn) })
}

func (b *board) move(from, to netip.Addr) error {
	return b.change(func() {
		if b.pointsAt == from {
			b.pointsAt = to
		}
	})
}

func (b *board) Divert(_ context.Context, p providers.Post) error { return b.move(p.Fixed, p.StandIn) }

func (b *board) Restore(_ context.Context, p providers.Post, server string) error {
	if server == "" {
		p.Fixed = netip.Addr{}
	}
	return b.move(p.StandIn, p.Fixed)
}

func (b *board) Rules(context.Context, providers.Post) (providers.Rules, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.fetches++; b.rules == nil {
		return nil, errors.New("the cloud is down")
	}
	return slices.Clone(b.rules), nil
}

func (b *board) Admit(_ context.Context, p providers.Post, server string) error {
	if server == "over-quota" {
		return providers.ErrQuota
	}
	return b.change(func() { b.passes[p.StandIn] = true })
}

func (b *board) Dismiss(_ context.Context, p providers.Post) error {
	return b.change(func() { delete(b.passes, p.StandIn) })
}

func (b *board) route() netip.Addr {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.pointsAt
}

// expect checks where the floating IP points, and that the ghost has no address but that and no pass.
func (b *board) expect(t *testing.T, pointsAt netip.Addr) {
	t.Helper()
	b.mu.Lock()
	defer b.mu.Unlock()
	want := map[netip.Addr]bool{}
	if pointsAt.IsValid() && pointsAt != b.post.Fixed {
		want[pointsAt] = true
	}
	if b.pointsAt != pointsAt || !maps.Equal(b.claimed, want) || len(b.passes) > 0 {
		t.Fatalf("it points at %v, want %v; the ghost has the addresses %v and the passes %v", b.pointsAt, pointsAt, b.claimed, b.passes)
	}
}
