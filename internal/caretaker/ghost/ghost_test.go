package ghost_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/caretaker/ghost"
	"github.com/spillway/spillway/providers"
)

// A house is one VM on loopback, which admits friends to one port.
type house struct {
	*site
	*board
	port uint16
}

// newHouse takes its addresses from its port, which is then free on them too. On shared addresses,
// another house's connection in TIME_WAIT could hold it.
func newHouse(t *testing.T) house {
	port := freePort(t)
	fixed := netip.AddrFrom4([4]byte{127, byte(port >> 8), byte(port), 1})
	return house{newSite(t), newBoard(providers.Post{Fixed: fixed}, allow(friend, port, port)), port}
}

func (h house) haunted(limits ghost.Limits) *ghost.Ghost {
	o := h.options(h.board)
	limits.Fresh = o.Fresh
	o.Limits = limits
	g := h.open(o)
	must(h.t, g.Take(h.t.Context(), "vm", "server"))
	return g
}

func (h house) call(from netip.Addr) *net.TCPConn {
	return dial(h.t, from, netip.AddrPortFrom(h.route(), h.port))
}

func (h house) boot() {
	listener, err := net.Listen("tcp4", netip.AddrPortFrom(h.post.Fixed, h.port).String())
	must(h.t, err)
	greet(h.t, listener)
}

func (h house) holds(g *ghost.Ghost, n int) {
	h.t.Helper()
	await(h.t, fmt.Sprint(n, " connections are held"), func() bool { return g.Connections("vm") == n })
}

func (h house) expectNoMoreWakes(g *ghost.Ghost) {
	h.t.Helper()
	if g.Close(); len(h.wakes) > 0 {
		h.t.Errorf("one wake too many: %s", <-h.wakes)
	}
}

func TestCallersCauseOneWakeAndAreHeldUntilTheGuestAnswers(t *testing.T) {
	h := newHouse(t)
	g := h.haunted(ghost.Limits{})
	standIn := h.route()
	ssh, web := h.call(friend), h.call(friend)
	_, err := io.WriteString(web, "GET /")
	must(t, errors.Join(err, web.CloseWrite()))
	if got, want := receive(t, h.wakes), fmt.Sprint("vm: 127.31.0.1 connected to 127.20.0.9:", h.port); got != want {
		t.Errorf("the wake is %q, want %q", got, want)
	}
	h.holds(g, 2)
	done := returning(t, g, "server")
	await(t, "the ghost has a pass", func() bool { h.mu.Lock(); defer h.mu.Unlock(); return h.passes[standIn] })
	h.boot()

	hello := fmt.Sprintln("hello", standIn)
	if answer, err := io.ReadAll(web); err != nil || string(answer) != hello+"GET /" {
		t.Errorf("read %q, %v", answer, err)
	}
	expectRead(t, ssh, hello)
	if h.holds(g, 1); h.route() != standIn {
		t.Fatal("the floating IP has moved under a connection")
	}
	ssh.Close()
	must(t, receive(t, done))
	h.expect(t, h.post.Fixed)
	if len(h.records)+len(g.Haunted()) > 0 || dial(t, friend, netip.AddrPortFrom(standIn, h.port)) != nil {
		t.Error("the ghost has a record or listens still")
	}
	h.expectNoMoreWakes(g)
}

func TestTheRulesOfTheMomentDecide(t *testing.T) {
	h := newHouse(t)
	g := h.haunted(ghost.Limits{})
	expectCut(t, h.call(stranger))
	must(t, h.change(func() { h.rules = nil }))
	expectCut(t, h.call(friend))
	must(t, h.change(func() { h.rules = providers.Rules{allow(stranger, h.port, h.port), allow(friend, 1, h.port-1)} }))
	expectCut(t, h.call(friend))
	h.call(stranger)
	if why := receive(t, h.wakes); why[:14] != "vm: 127.32.0.1" {
		t.Error("woken by", why)
	}
	h.expectNoMoreWakes(g)
}

func TestAScanDoesNotUseUpTheCloudsPatience(t *testing.T) {
	h := newHouse(t)
	g := h.haunted(ghost.Limits{})
	began := time.Now()
	for range 200 {
		expectCut(t, h.call(stranger))
	}
	h.call(friend)
	receive(t, h.wakes)
	if g.Close(); h.fetches > 33+2*int(time.Since(began).Seconds()) {
		t.Errorf("the rules were fetched %d times", h.fetches)
	}
}

func TestAFailedWakeHangsUpAndTheNextCallerAsksAgain(t *testing.T) {
	h := newHouse(t)
	g := h.haunted(ghost.Limits{})
	for range 2 {
		conn := h.call(friend)
		receive(t, h.wakes)
		g.Failed("vm")
		expectCut(t, conn)
	}
	h.expectNoMoreWakes(g)
}

func TestLimits(t *testing.T) {
	for name, limits := range map[string]ghost.Limits{"in all": {Connections: 1}, "for one VM": {PerVM: 1}} {
		t.Run(name, func(t *testing.T) {
			h := newHouse(t)
			g := h.haunted(limits)
			h.call(friend)
			h.holds(g, 1)
			expectCut(t, h.call(friend))
		})
	}
	t.Run("on holding", func(t *testing.T) {
		h := newHouse(t)
		h.haunted(ghost.Limits{Hold: time.Millisecond})
		expectCut(t, h.call(friend))
	})
	for name, limits := range map[string]ghost.Limits{"on a guest that never answers": {Boot: time.Millisecond}, "on draining": {Drain: time.Millisecond}} {
		t.Run(name, func(t *testing.T) {
			h := newHouse(t)
			g := h.haunted(limits)
			conn := h.call(friend)
			h.holds(g, 1)
			must(t, receive(t, returning(t, g, "over-quota")))
			expectCut(t, conn)
			h.expect(t, h.post.Fixed)
		})
	}
}

func TestTakeWhileReturnWaits(t *testing.T) {
	h := newHouse(t)
	g := h.haunted(ghost.Limits{})
	standIn, conn := h.route(), h.call(friend)
	receive(t, h.wakes)
	h.boot()
	done := returning(t, g, "server")
	expectRead(t, conn, "hello")
	must(t, g.Take(t.Context(), "vm", "server"))
	if err := receive(t, done); !errors.Is(err, ghost.ErrSuperseded) {
		t.Errorf("Return gave %v", err)
	}
	h.expect(t, standIn)
	held := h.call(friend)
	receive(t, h.wakes)
	must(t, g.Release(t.Context(), "vm"))
	expectCut(t, held)
	h.expect(t, netip.Addr{})
}

func TestAVMWithNoFloatingIPNeedsNoGhost(t *testing.T) {
	h := newHouse(t)
	h.pointsAt, h.life = netip.Addr{}, 0
	g := h.haunted(ghost.Limits{})
	must(t, errors.Join(g.Return(t.Context(), "vm", "server"), g.Release(t.Context(), "vm")))
	if len(h.records)+len(g.Haunted()) > 0 {
		t.Error("it has a record")
	}
}

// The process dies after each change and each save in turn, and the next one makes any of the calls.
func TestACrashAnywhereLeavesNothingAstray(t *testing.T) {
	for _, next := range []string{"Take", "Return", "Release"} {
		for life, survived := 1, false; !survived; life++ {
			t.Run(fmt.Sprint(next, " after ", life), func(t *testing.T) {
				h, ctx := newHouse(t), t.Context()
				h.life = life
				o := h.options(h.board)
				o.Drain, o.Save = time.Nanosecond, func(ctx context.Context, r ghost.Record) error {
					return h.change(func() { must(t, h.save(ctx, r)) })
				}
				g := h.open(o)
				if g.Take(ctx, "vm", "server") == nil {
					h.call(friend)
					receive(t, h.wakes)
					survived = g.Return(ctx, "vm", "server") == nil
				}
				g.Close()

				h.life = 1 << 30
				g, want := h.open(h.options(h.board)), h.post.Fixed
				switch next {
				case "Take":
					must(t, g.Take(ctx, "vm", "server"))
					h.expect(t, h.route())
					h.call(friend)
					receive(t, h.wakes)
					g.Failed("vm")
					fallthrough
				case "Return":
					must(t, g.Return(ctx, "vm", "server"))
				default:
					if h.route() != want {
						want = netip.Addr{}
					}
					must(t, g.Release(ctx, "vm"))
				}
				if h.expect(t, want); len(h.records) > 0 {
					t.Error("a record is left")
				}
			})
			survived = survived || t.Failed()
		}
	}
}

func TestANewGhostListensAgain(t *testing.T) {
	h := newHouse(t)
	h.haunted(ghost.Limits{}).Close()
	g := h.open(h.options(h.board))
	h.call(friend)
	if receive(t, h.wakes); !slices.Equal(g.Haunted(), []string{"vm"}) {
		t.Error("it haunts", g.Haunted())
	}
}
