package ghost

import (
	"context"
	"errors"
	"maps"
	"net"
	"net/netip"
	"slices"

	"github.com/spillway/spillway/providers"
)

func (g *Ghost) allStations() []*station {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Collect(maps.Values(g.stations))
}

// openDoors has this machine take connections at the stand-in addresses, and at no former ones.
func (g *Ghost) openDoors(ctx context.Context) error {
	g.opening.Lock()
	defer g.opening.Unlock()
	if err := g.ctx.Err(); err != nil {
		return err
	}
	var local []*station
	var routed []providers.Post
	g.mu.Lock()
	for _, s := range g.stations {
		switch {
		case s.haunt.phase == gone:
		case s.StandIn.IsLoopback():
			local = append(local, s)
		default:
			routed = append(routed, s.Post)
		}
	}
	g.mu.Unlock()
	wanted, err := g.loopbackPorts(ctx, local)
	return errors.Join(err, g.loopback.open(wanted, g.serve), g.kernel.open(routed, g.serve))
}

// A loopbackDoor serves a cloud whose addresses are all of this machine, as a test bed's are. It
// needs no privileges, but one socket for each port.
type loopbackDoor struct {
	listeners map[netip.AddrPort]net.Listener
}

// loopbackPorts returns the ports that the rules name. Of a wide range it takes those of SSH and the web.
func (g *Ghost) loopbackPorts(ctx context.Context, local []*station) (wanted map[netip.AddrPort]bool, err error) {
	const narrow = 16
	wanted = map[netip.AddrPort]bool{}
	for _, s := range local {
		s.fetching.Lock()
		_, failure := g.fetch(ctx, s)
		rules := s.rules
		s.fetching.Unlock()
		err = errors.Join(err, failure)
		for _, r := range rules {
			for port := max(int(r.First), 1); port <= int(r.Last); port++ {
				if r.Last-r.First < narrow || port == 22 || port == 80 || port == 443 {
					address := netip.AddrPortFrom(s.StandIn, uint16(port))
					wanted[address] = wanted[address] || r.Last-r.First < narrow
				}
			}
		}
	}
	return wanted, err
}

// open listens at the wanted ports. Failing to is an error only for those that are marked true.
func (d *loopbackDoor) open(wanted map[netip.AddrPort]bool, serve func(net.Listener)) (err error) {
	kept := map[netip.AddrPort]net.Listener{}
	for address, listener := range d.listeners {
		if _, ok := wanted[address]; ok {
			kept[address] = listener
		} else {
			_ = listener.Close() // nothing is lost
		}
	}
	d.listeners = kept
	for address, needed := range wanted {
		if kept[address] != nil {
			continue
		}
		if listener, failure := net.Listen("tcp4", address.String()); failure == nil {
			kept[address] = listener
			serve(listener)
		} else if needed {
			err = errors.Join(err, failure)
		}
	}
	return err
}

func (d *loopbackDoor) close() { _ = d.open(nil, nil) }

// dialer calls from the stand-in address, which the VM's pass is for.
func dialer(standIn netip.Addr) *net.Dialer {
	d := &net.Dialer{Timeout: dialTimeout, LocalAddr: net.TCPAddrFromAddrPort(netip.AddrPortFrom(standIn, 0))}
	if !standIn.IsLoopback() {
		d.Control = transparent
	}
	return d
}
