package ghost

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"syscall"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/spillway/spillway/providers"
)

// rulePriority marks the routing rules that are the ghost's, and through them its addresses.
const rulePriority = 7423

// A kernelDoor puts the stand-in addresses on the interfaces of the ghost's ports, and has nftables
// hand one socket every TCP connection to them, whatever else listens at that port.
//
// Each address has a routing table, numbered by it, since Neutron drops what leaves by another
// port. All this outlives the process, so callers of a stopped service meet silence and try again.
type kernelDoor struct {
	lock, listener net.Listener
}

func (d *kernelDoor) open(posts []providers.Post, serve func(net.Listener)) error {
	if d.listener == nil {
		if len(posts) == 0 {
			return nil
		}
		if err := d.listen(); err != nil {
			return advise(err)
		}
		serve(d.listener)
	}
	// The firewall covers an address for all the time that the machine has it.
	present, err := removeOthers(posts)
	if err == nil {
		err = divert(posts, addressOf(d.listener.Addr()))
	}
	if err == nil {
		err = addMissing(posts, present)
	}
	return advise(err)
}

func (d *kernelDoor) listen() (err error) {
	if d.lock, err = net.Listen("unix", "@"+tableName); err != nil {
		return fmt.Errorf("another ghost runs on this machine: %w", err)
	}
	if d.listener, err = (&net.ListenConfig{Control: transparent}).Listen(context.Background(), "tcp4", "127.0.0.1:0"); err != nil {
		_ = d.lock.Close() // nothing is lost
	}
	return err
}

func (d *kernelDoor) close() {
	if d.listener != nil {
		_, _ = d.listener.Close(), d.lock.Close() // nothing is lost
	}
}

// transparent makes a socket one that the firewall may hand packets to.
func transparent(_, _ string, conn syscall.RawConn) error {
	var refusal error
	err := conn.Control(func(fd uintptr) { refusal = unix.SetsockoptInt(int(fd), unix.SOL_IP, unix.IP_TRANSPARENT, 1) })
	return errors.Join(err, refusal)
}

func advise(err error) error {
	if errors.Is(err, unix.EPERM) {
		return fmt.Errorf("the ghost needs CAP_NET_ADMIN (AmbientCapabilities= in the service's unit): %w", err)
	}
	return err
}

func checkInterface(port providers.GhostPort) error {
	interfaces, err := net.Interfaces()
	if err == nil {
		_, err = interfaceOf(port, interfaces)
	}
	return err
}

func interfaceOf(port providers.GhostPort, interfaces []net.Interface) (index int, err error) {
	at := slices.IndexFunc(interfaces, func(i net.Interface) bool { return strings.EqualFold(i.HardwareAddr.String(), port.MAC) })
	switch {
	case at < 0:
		return 0, fmt.Errorf("no interface of this machine has the MAC address %s: attach the port %s to it", port.MAC, port.ID)
	case interfaces[at].Flags&net.FlagUp == 0:
		return 0, fmt.Errorf("the interface %s of the ghost's port %s is down", interfaces[at].Name, port.ID)
	default:
		return interfaces[at].Index, nil
	}
}

func tableOf(standIn netip.Addr) int { return int(binary.BigEndian.Uint32(standIn.AsSlice())) }

func ipNet(p netip.Prefix) *net.IPNet {
	return &net.IPNet{IP: p.Addr().AsSlice(), Mask: net.CIDRMask(p.Bits(), 32)}
}

func single(a netip.Addr) *net.IPNet { return ipNet(netip.PrefixFrom(a, 32)) }

func ruleFor(standIn netip.Addr) *netlink.Rule {
	rule := netlink.NewRule()
	rule.Priority, rule.Src, rule.Table = rulePriority, single(standIn), tableOf(standIn)
	return rule
}

// removeOthers takes former stand-ins off the machine, and returns those that it has.
func removeOthers(posts []providers.Post) (present map[netip.Addr]bool, err error) {
	rules, err := netlink.RuleList(netlink.FAMILY_V4)
	if err != nil {
		return nil, fmt.Errorf("listing routing rules: %w", err)
	}
	addresses, err := netlink.AddrList(nil, netlink.FAMILY_V4)
	if err != nil {
		return nil, fmt.Errorf("listing addresses: %w", err)
	}
	held, wanted, present := map[netip.Addr]netlink.Addr{}, map[netip.Addr]bool{}, map[netip.Addr]bool{}
	for _, a := range addresses {
		if ones, _ := a.Mask.Size(); ones == 32 {
			held[netip.AddrFrom4([4]byte(a.IP.To4()))] = a
		}
	}
	for _, p := range posts {
		wanted[p.StandIn] = true
	}
	for _, rule := range rules {
		if rule.Priority != rulePriority || rule.Src == nil {
			continue
		}
		standIn := netip.AddrFrom4([4]byte(rule.Src.IP.To4()))
		a, ok := held[standIn]
		if present[standIn] = ok; !wanted[standIn] && rule.Table == tableOf(standIn) {
			if err := remove(standIn, a); err != nil {
				return nil, fmt.Errorf("taking %s off this machine: %w", standIn, err)
			}
		}
	}
	return present, nil
}

// remove leaves the rule for last, as the mark of what there is to do.
func remove(standIn netip.Addr, held netlink.Addr) error {
	if held.IPNet != nil {
		routes, err := netlink.RouteListFiltered(netlink.FAMILY_V4, &netlink.Route{Table: tableOf(standIn)}, netlink.RT_FILTER_TABLE)
		for i := range routes {
			err = errors.Join(err, netlink.RouteDel(&routes[i]))
		}
		if err := errors.Join(err, netlink.AddrDel(nil, &held)); err != nil {
			return err
		}
	}
	return netlink.RuleDel(ruleFor(standIn))
}

func addMissing(posts []providers.Post, present map[netip.Addr]bool) error {
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	routes := map[int]int{} // by table; an interface loses its routes whenever it goes down
	if err := netlink.RouteListFilteredIter(netlink.FAMILY_V4, &netlink.Route{}, netlink.RT_FILTER_TABLE, func(r netlink.Route) bool {
		routes[r.Table]++
		return true
	}); err != nil {
		return fmt.Errorf("listing routes: %w", err)
	}
	for _, p := range posts {
		if present[p.StandIn] && routes[tableOf(p.StandIn)] == 2 {
			continue
		}
		link, failure := interfaceOf(p.Ghost, interfaces)
		if failure == nil {
			failure = add(p, link)
		}
		if failure != nil && err == nil { // the other networks' addresses are still added
			err = fmt.Errorf("putting %s on this machine: %w", p.StandIn, failure)
		}
	}
	return err
}

func add(p providers.Post, link int) error {
	if err := netlink.RuleAdd(ruleFor(p.StandIn)); err != nil && !errors.Is(err, unix.EEXIST) {
		return err
	}
	if err := netlink.AddrReplace(nil, &netlink.Addr{IPNet: single(p.StandIn), LinkIndex: link}); err != nil {
		return err
	}
	table := tableOf(p.StandIn)
	if err := netlink.RouteReplace(&netlink.Route{Table: table, LinkIndex: link, Dst: ipNet(p.Prefix), Scope: netlink.SCOPE_LINK}); err != nil || !p.Gateway.IsValid() {
		return err
	}
	return netlink.RouteReplace(&netlink.Route{Table: table, LinkIndex: link, Gw: p.Gateway.AsSlice(), Flags: int(netlink.FLAG_ONLINK)})
}
