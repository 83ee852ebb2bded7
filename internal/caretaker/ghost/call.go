package ghost

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/pause"
)

const (
	dialTimeout  = 3 * time.Second
	redialPause  = 200 * time.Millisecond
	fetchTimeout = 30 * time.Second
	// stale is the age of rules at which even a scan cannot keep a newly admitted caller out.
	stale = 10 * time.Minute
)

// A call is one connection to a stand-in address.
type call struct {
	*station
	conn     *net.TCPConn
	from, to netip.AddrPort
}

func addressOf(a net.Addr) netip.AddrPort {
	address := a.(*net.TCPAddr).AddrPort()
	return netip.AddrPortFrom(address.Addr().Unmap(), address.Port())
}

// serve answers a listener's connections until it is closed.
func (g *Ghost) serve(listener net.Listener) {
	g.tasks.Go(func() {
		for {
			conn, err := listener.Accept()
			switch {
			case errors.Is(err, net.ErrClosed):
				return
			case err != nil: // as when there are too many open files
				pause.For(g.ctx, redialPause)
			default:
				g.pickUp(call{conn: conn.(*net.TCPConn), from: addressOf(conn.RemoteAddr()), to: addressOf(conn.LocalAddr())})
			}
		}
	})
}

func (g *Ghost) pickUp(c call) {
	g.mu.Lock()
	defer g.mu.Unlock()
	c.station = g.stations[c.to.Addr()]
	if c.station == nil || c.haunt.phase == gone || g.connections >= g.o.Connections || c.haunt.connections >= g.o.PerVM {
		reset(c.conn)
		return
	}
	g.connections++
	c.haunt.connections++
	line := c.haunt.line
	g.tasks.Go(func() {
		g.answer(line, c)
		g.mu.Lock()
		defer g.mu.Unlock()
		g.connections--
		c.haunt.connections--
	})
}

// reset ends a connection so that the other side cannot take it for a complete, empty answer.
func reset(conn *net.TCPConn) {
	_ = conn.SetLinger(0) // it may have ended already
	_ = conn.Close()
}

func (g *Ghost) answer(line context.Context, c call) {
	if !g.admits(line, c) {
		reset(c.conn)
		return
	}
	g.count(c.haunt, +1)
	defer g.count(c.haunt, -1)
	guest := g.hold(line, c)
	if guest == nil {
		reset(c.conn)
		return
	}
	relay(line, c.conn, guest)
}

func (g *Ghost) count(h *haunt, callers int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	h.callers += callers
	h.announce()
}

// admits goes by the VM's rules as they are now. If those cannot be had, it admits nobody.
func (g *Ghost) admits(ctx context.Context, c call) bool {
	arrived := time.Now()
	c.fetching.Lock()
	defer c.fetching.Unlock()
	admitted := c.rules.Admit(c.from.Addr(), c.to.Port())
	if age := arrived.Sub(c.fetched); age < g.o.Fresh || !admitted && age < stale && !g.appeals.Allow() {
		return admitted
	}
	rules, err := g.fetch(ctx, c.station)
	if err != nil {
		g.o.Log.Warn("the ghost refused a caller, since it cannot read the VM's rules", "vm", c.haunt.vm, "error", err)
	}
	return rules.Admit(c.from.Addr(), c.to.Port())
}

// fetch is called with the station's lock held.
func (g *Ghost) fetch(ctx context.Context, s *station) (providers.Rules, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	began := time.Now()
	rules, err := g.o.Board.Rules(ctx, s.Post)
	if err != nil {
		return nil, err
	}
	s.rules, s.fetched = rules, began
	return rules, nil
}

// hold returns a connection to the guest as soon as it accepts one, or nil. It reads nothing, so it
// does not matter which side speaks first.
func (g *Ghost) hold(line context.Context, c call) *net.TCPConn {
	ctx, cancel := context.WithTimeout(line, g.o.Hold)
	defer cancel()
	for ctx.Err() == nil {
		phase, risen, changed := g.knock(line, c)
		if phase != through {
			select {
			case <-changed:
			case <-ctx.Done():
			}
			continue
		}
		booted := time.Since(risen) > g.o.Boot
		guest, err := dialer(c.StandIn).DialContext(ctx, "tcp4", netip.AddrPortFrom(c.Fixed, c.to.Port()).String())
		if err == nil {
			return guest.(*net.TCPConn)
		}
		if booted {
			break
		}
		pause.For(ctx, redialPause)
	}
	return nil
}

// knock asks for the VM if it sleeps and nobody has, and returns how it stands.
func (g *Ghost) knock(line context.Context, c call) (_ phase, risen time.Time, changed <-chan struct{}) {
	g.mu.Lock()
	defer g.mu.Unlock()
	h := c.haunt
	if h.phase == asleep && line.Err() == nil && time.Since(h.asked) > g.o.Hold {
		h.asked = time.Now()
		why := fmt.Sprintf("%s connected to %s", c.from.Addr(), netip.AddrPortFrom(c.Floating, c.to.Port()))
		g.tasks.Go(func() { g.o.Wake(h.vm, why) })
	}
	return h.phase, h.risen, h.changed
}

// relay copies both ways until both have ended. One side may finish sending and still listen.
func relay(line context.Context, a, b *net.TCPConn) {
	cut := func() { reset(a); reset(b) }
	defer a.Close()
	defer b.Close()
	defer context.AfterFunc(line, cut)()
	pump := func(to, from *net.TCPConn) {
		if _, err := io.Copy(to, from); err != nil || to.CloseWrite() != nil {
			cut()
		}
	}
	var back sync.WaitGroup
	back.Go(func() { pump(a, b) })
	pump(b, a)
	back.Wait()
}
