//go:build clouds

package ghost_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/floatingips"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/portsecurity"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/addressgroups"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/groups"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/rules"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/networks"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"

	"github.com/spillway/spillway/internal/caretaker/ghost"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/openstack"
)

// A neutron is the test bed's, with a VM that has a floating IP. The VM is only a port: the ghost
// never asks Nova.
type neutron struct {
	*site
	*openstack.Connection
	ctx                  context.Context
	private              string
	group, server, float string
	vm, ghostPort        *ports.Port
}

func newNeutron(t *testing.T, ghostsCloud string) *neutron {
	if os.Getenv("OS_CLOUD") != "testbed" {
		t.Skip("this runs only on the test bed")
	}
	n := &neutron{site: newSite(t), ctx: context.WithoutCancel(t.Context()), server: uuid.NewString()}
	n.Connection = n.connect("testbed")
	n.private, n.group = n.network("private"), n.newGroup()
	n.vm = n.newPort(n.Connection, ports.CreateOpts{NetworkID: n.private, DeviceID: n.server, SecurityGroups: &[]string{n.group}})
	n.ghostPort = n.newPort(n.connect(ghostsCloud), portsecurity.PortCreateOptsExt{
		CreateOptsBuilder: ports.CreateOpts{NetworkID: n.private, Name: "ghost-" + rand.Text()}, PortSecurityEnabled: new(false),
	})
	float, err := floatingips.Create(n.ctx, n.Network, floatingips.CreateOpts{FloatingNetworkID: n.network("public"), PortID: n.vm.ID}).Extract()
	must(t, err)
	t.Cleanup(func() { floatingips.Delete(n.ctx, n.Network, float.ID) })
	n.float = float.ID
	return n
}

func (n *neutron) connect(cloud string) *openstack.Connection {
	c, err := openstack.Connect(n.ctx, cloud, "")
	must(n.t, err)
	return c
}

func (n *neutron) network(name string) string {
	pages, err := networks.List(n.Network, networks.ListOpts{Name: name}).AllPages(n.ctx)
	must(n.t, err)
	list, err := networks.ExtractNetworks(pages)
	must(n.t, err)
	return list[0].ID
}

func (n *neutron) newGroup() string {
	group, err := groups.Create(n.ctx, n.Network, groups.CreateOpts{Name: "test"}).Extract()
	must(n.t, err)
	n.t.Cleanup(func() { groups.Delete(n.ctx, n.Network, group.ID) })
	return group.ID
}

func (n *neutron) newPort(c *openstack.Connection, request ports.CreateOptsBuilder) *ports.Port {
	port, err := ports.Create(n.ctx, c.Network, request).Extract()
	must(n.t, err)
	n.t.Cleanup(func() { ports.Delete(n.ctx, c.Network, port.ID) })
	return port
}

func (n *neutron) allow(r rules.CreateOpts) string {
	r.SecGroupID, r.Direction, r.EtherType = n.group, rules.DirIngress, rules.EtherType4
	made, err := rules.Create(n.ctx, n.Network, r).Extract()
	must(n.t, err)
	return made.ID
}

func (n *neutron) board(cloud string, most int) *openstack.Switchboard {
	return openstack.New(openstack.Settings{Cloud: cloud}, openstack.Owner{}).
		Switchboard(openstack.GhostSettings{Ports: []string{n.ghostPort.Name}, MaxAddresses: most})
}

// route plays the router.
func (n *neutron) route() netip.Addr {
	float, err := floatingips.Get(n.ctx, n.Network, n.float).Extract()
	must(n.t, err)
	address, _ := netip.ParseAddr(float.FixedIP) // invalid if it points nowhere
	return address
}

func (n *neutron) current(port *ports.Port) *ports.Port {
	now, err := ports.Get(n.ctx, n.Network, port.ID).Extract()
	must(n.t, err)
	return now
}

func fixedOf(port *ports.Port) netip.Addr { return netip.MustParseAddr(port.FixedIPs[0].IPAddress) }

func (n *neutron) expectUndone(pointsAt netip.Addr) {
	n.t.Helper()
	pages, err := groups.List(n.Network, groups.ListOpts{}).AllPages(n.ctx)
	must(n.t, err)
	list, err := groups.ExtractGroups(pages)
	must(n.t, err)
	passLeft := slices.ContainsFunc(list, func(g groups.SecGroup) bool { return strings.HasSuffix(g.Name, n.ghostPort.ID) })
	if addresses := n.current(n.ghostPort).FixedIPs; n.route() != pointsAt || passLeft || len(n.records) > 0 ||
		!slices.Equal(addresses, n.ghostPort.FixedIPs) || !slices.Equal(n.current(n.vm).SecurityGroups, []string{n.group}) {
		n.t.Errorf("it points at %v; pass left: %v; the ghost has %v and %d records", n.route(), passLeft, addresses, len(n.records))
	}
}

func TestOnNeutronAVMReturnsAsAnotherServerOnAnotherPort(t *testing.T) {
	n := newNeutron(t, "testbed-admin") // so the ghost is in another project
	owner, port := n.Connection, freePort(t)
	n.Connection = n.connect("testbed-admin")
	tcp := rules.CreateOpts{Protocol: "tcp", PortRangeMin: int(port), PortRangeMax: int(port), RemoteIPPrefix: "127.31.0.0/24", ProjectID: owner.Project.ID}
	n.allow(tcp)
	board := n.board("testbed-admin", 0)
	g := n.open(n.options(board))
	must(t, g.Take(n.ctx, "vm", n.server))
	must(t, g.Take(n.ctx, "vm", n.server))
	g.Close()
	must(t, ports.Delete(n.ctx, n.Network, n.vm.ID).Err)

	g = n.open(n.options(board))
	standIn := netip.AddrPortFrom(n.route(), port)
	expectCut(t, dial(t, stranger, standIn))
	conn := dial(t, friend, standIn)
	if receive(t, n.wakes); len(n.wakes) > 0 {
		t.Error("a stranger woke it")
	}
	n.server = uuid.NewString()
	n.vm = n.newPort(owner, ports.CreateOpts{NetworkID: n.private, DeviceID: n.server, SecurityGroups: &[]string{n.group}, FixedIPs: n.vm.FixedIPs})
	guest, err := net.Listen("tcp4", netip.AddrPortFrom(fixedOf(n.vm), port).String())
	must(t, err)
	greet(t, guest)
	if err := g.Return(n.ctx, "vm", "another-server"); err == nil || !strings.Contains(err.Error(), "does not have the address") {
		t.Errorf("a return to another server gave %v", err)
	}
	done := returning(t, g, n.server)
	expectRead(t, conn, fmt.Sprintln("hello", standIn.Addr()))

	added := slices.DeleteFunc(n.current(n.vm).SecurityGroups, func(id string) bool { return id == n.group })
	pass, err := groups.Get(n.ctx, n.Network, added[0]).Extract()
	must(t, err)
	if len(pass.Rules) != 2 || slices.ContainsFunc(pass.Rules, func(r rules.SecGroupRule) bool {
		return r.Protocol != "tcp" || r.RemoteIPPrefix != standIn.Addr().String()+"/32"
	}) {
		t.Errorf("the pass has the rules %+v", pass.Rules)
	}
	conn.Close()
	must(t, receive(t, done))
	n.expectUndone(fixedOf(n.vm))
}

func TestOnNeutronEveryKindOfRuleCounts(t *testing.T) {
	t.Parallel()
	n := newNeutron(t, "testbed")
	board := n.board("testbed", 0)
	posts, err := board.Posts(n.ctx, n.server)
	must(t, err)
	peers := n.newGroup()
	peer := n.newPort(n.Connection, ports.CreateOpts{
		NetworkID: n.private, SecurityGroups: &[]string{peers}, AllowedAddressPairs: []ports.AddressPair{{IPAddress: "127.33.0.0/24"}},
	})
	named, err := addressgroups.Create(n.ctx, n.Network, addressgroups.CreateOpts{Addresses: []string{"127.31.0.1/32"}}).Extract()
	must(t, err)
	defer addressgroups.Delete(n.ctx, n.Network, named.ID)
	byAddressGroup := n.allow(rules.CreateOpts{Protocol: "6", PortRangeMin: 8000, PortRangeMax: 8100, RemoteAddressGroupID: named.ID})
	n.allow(rules.CreateOpts{RemoteGroupID: peers})
	n.allow(rules.CreateOpts{Protocol: "udp"})
	n.allow(rules.CreateOpts{Protocol: "tcp", PortRangeMin: 443, PortRangeMax: 443})
	expect := func(admitted bool, callers ...string) {
		t.Helper()
		found, err := board.Rules(n.ctx, posts[0])
		must(t, err)
		for _, caller := range callers {
			if c := netip.MustParseAddrPort(caller); found.Admit(c.Addr(), c.Port()) != admitted {
				t.Errorf("%s: admitted is not %v", caller, admitted)
			}
		}
	}
	expect(true, "127.31.0.1:8000", "127.31.0.1:8100", "127.32.0.1:443", fixedOf(peer).String()+":22", "127.33.0.4:22")
	expect(false, "127.31.0.1:7999", "127.31.0.1:8101", "127.31.0.2:8000", "127.32.0.1:22", fixedOf(n.ghostPort).String()+":22")
	must(t, rules.Delete(n.ctx, n.Network, byAddressGroup).Err)
	expect(false, "127.31.0.1:8000")
	must(t, ports.Update(n.ctx, n.Network, n.vm.ID, portsecurity.PortUpdateOptsExt{
		UpdateOptsBuilder: ports.UpdateOpts{SecurityGroups: &[]string{}}, PortSecurityEnabled: new(false),
	}).Err)
	expect(true, "127.32.0.1:22")
}

func TestOnNeutronWhatCannotBeHauntedAndWhatIsLetGo(t *testing.T) {
	t.Parallel()
	n := newNeutron(t, "testbed")
	n.allow(rules.CreateOpts{Protocol: "tcp", PortRangeMin: 1000, PortRangeMax: 2000})
	unfit := func(board *openstack.Switchboard, says string) {
		t.Helper()
		if err := n.open(n.options(board)).Take(n.ctx, "vm", n.server); !errors.Is(err, providers.ErrUnhauntable) || !strings.Contains(err.Error(), says) {
			t.Errorf("Take returned %v, want %q", err, says)
		}
	}
	unfit(n.board("testbed", 1), "its limit")
	unfit(openstack.New(openstack.Settings{}, openstack.Owner{}).Switchboard(openstack.GhostSettings{}), "no port on its network")

	board := n.board("testbed", 0)
	if findings := ghost.Check(n.ctx, board); findings[0].Err != nil || !strings.Contains(findings[0].Detail, "every VM") {
		t.Errorf("the findings are %v", findings)
	}
	posts, err := board.Posts(n.ctx, n.server)
	must(t, err)
	if posts[0].StandIn = fixedOf(n.vm); !errors.Is(board.Claim(n.ctx, posts[0]), providers.ErrAddressTaken) {
		t.Error("a taken address gave", board.Claim(n.ctx, posts[0]))
	}
	g := n.open(n.options(board))
	must(t, g.Take(n.ctx, "vm", n.server))
	other := n.newPort(n.Connection, ports.CreateOpts{NetworkID: n.private})
	must(t, floatingips.Update(n.ctx, n.Network, n.float, floatingips.UpdateOpts{PortID: &other.ID}).Err)
	must(t, g.Return(n.ctx, "vm", n.server))
	n.expectUndone(fixedOf(other)) // where its owner has put it

	must(t, floatingips.Update(n.ctx, n.Network, n.float, floatingips.UpdateOpts{PortID: &n.vm.ID}).Err)
	must(t, g.Take(n.ctx, "vm", n.server))
	must(t, g.Release(n.ctx, "vm"))
	n.expectUndone(netip.Addr{})

	must(t, floatingips.Update(n.ctx, n.Network, n.float, floatingips.UpdateOpts{PortID: &n.vm.ID}).Err)
	must(t, ports.Update(n.ctx, n.Network, n.ghostPort.ID, portsecurity.PortUpdateOptsExt{UpdateOptsBuilder: ports.UpdateOpts{}, PortSecurityEnabled: new(true)}).Err)
	unfit(board, "TCP ports 1000-2000")
}
