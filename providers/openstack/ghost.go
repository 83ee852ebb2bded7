package openstack

import (
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"sync"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/floatingips"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"

	"github.com/spillway/spillway/providers"
)

// GhostSettings say where the ghost is plugged in.
type GhostSettings struct {
	// Ports are the names or ids of ports of the machine that Spillway runs on, one to a network.
	// With none, no VM that has a floating IP can be recycled.
	Ports []string
	// MaxAddresses is the most fixed addresses on one port; by default 1,024.
	MaxAddresses int
}

// A Switchboard is the providers.Switchboard of Neutron. It needs the admin role for the VMs of
// other projects.
type Switchboard struct {
	connect  func(context.Context) (*Connection, error)
	settings GhostSettings

	changing sync.Mutex // the addresses of a ghost's port
	mu       sync.Mutex
	// members has each remote group's addresses as last seen, so that its VMs' rules share one copy.
	members map[string][]netip.Prefix
}

var _ providers.Switchboard = (*Switchboard)(nil)

// Switchboard returns one that shares the provider's login.
func (p *Provider) Switchboard(settings GhostSettings) *Switchboard {
	if settings.MaxAddresses <= 0 {
		settings.MaxAddresses = 1024
	}
	return &Switchboard{connect: p.Connection, settings: settings, members: map[string][]netip.Prefix{}}
}

func unhauntable(format string, args ...any) error {
	return fmt.Errorf("%w: %s", providers.ErrUnhauntable, fmt.Sprintf(format, args...))
}

// Posts implements providers.Switchboard.
func (s *Switchboard) Posts(ctx context.Context, server string) ([]providers.Post, error) {
	c, err := s.connect(ctx)
	if err != nil {
		return nil, err
	}
	own, err := c.plugs(ctx, ports.ListOpts{DeviceID: server})
	if err != nil {
		return nil, err
	}
	var posts []providers.Post
	for _, port := range own {
		floats, err := c.floatingOn(ctx, port.ID)
		if err != nil {
			return nil, err
		}
		for _, float := range floats {
			post, err := s.post(ctx, c, port, float)
			if err != nil {
				return nil, err
			}
			posts = append(posts, post)
		}
	}
	return posts, nil
}

// A floating is a floating IP.
type floating struct {
	ID       string     `json:"id"`
	Address  netip.Addr `json:"floating_ip_address"`
	Port     string     `json:"port_id"`
	Fixed    netip.Addr `json:"fixed_ip_address"`
	Revision *int       `json:"revision_number"`
}

func (c *Connection) floatingOn(ctx context.Context, port string) ([]floating, error) {
	list, err := all(ctx, floatingips.List(c.Network, floatingips.ListOpts{PortID: port}), into[floating](floatingips.ExtractFloatingIPsInto))
	return list, explain("listing floating IPs", err)
}

func (s *Switchboard) post(ctx context.Context, c *Connection, port plug, float floating) (providers.Post, error) {
	p := providers.Post{
		FloatingID: float.ID, Floating: float.Address, Fixed: float.Fixed, Project: port.Project, Network: port.Network,
		Subnet: port.subnetOf(float.Fixed), Port: port.ID, Groups: port.Groups, Unfiltered: port.unfiltered(),
	}
	ghost, err := s.portOn(ctx, c, p)
	if err != nil {
		return p, err
	}
	if ghost.Device == port.Device {
		return p, unhauntable("the ghost runs on it")
	}
	// A tenant could otherwise add a subnet that covers an address which this machine must reach.
	if !slices.ContainsFunc(ghost.Addresses, func(a plugAddress) bool { return a.Subnet == p.Subnet }) {
		return p, unhauntable("the ghost's port %s has no address in its subnet %s", ghost.ID, p.Subnet)
	}
	subnet, err := c.addressRange(ctx, p.Subnet)
	if err != nil {
		return p, err
	}
	p.Ghost, p.Prefix, p.Gateway = providers.GhostPort{ID: ghost.ID, MAC: ghost.MAC}, subnet.Prefix, subnet.Gateway
	if _, err := s.choose(ctx, c, p, subnet, nil); err != nil {
		return p, err
	}
	return p, s.checkReach(ctx, c, ghost, p)
}

// portOn returns the ghost's port on the post's network, where a router is sure to reach it.
func (s *Switchboard) portOn(ctx context.Context, c *Connection, p providers.Post) (plug, error) {
	for _, name := range s.settings.Ports {
		if port, err := c.namedPlug(ctx, name); err != nil || port.Network == p.Network {
			return port, err
		}
	}
	return plug{}, unhauntable("it has the floating IP %s, and the ghost has no port on its network %s", p.Floating, p.Network)
}

// Divert implements providers.Switchboard.
func (s *Switchboard) Divert(ctx context.Context, p providers.Post) error {
	return s.move(ctx, p, p.Port, p.Fixed, func(*Connection) (floatingips.UpdateOpts, error) {
		return floatingips.UpdateOpts{PortID: &p.Ghost.ID, FixedIP: p.StandIn.String()}, nil
	})
}

// Restore implements providers.Switchboard.
func (s *Switchboard) Restore(ctx context.Context, p providers.Post, server string) error {
	return s.move(ctx, p, p.Ghost.ID, p.StandIn, func(c *Connection) (floatingips.UpdateOpts, error) {
		if server == "" {
			return floatingips.UpdateOpts{PortID: new("")}, nil
		}
		port, err := c.plugOf(ctx, p, server)
		return floatingips.UpdateOpts{PortID: &port.ID, FixedIP: p.Fixed.String()}, err
	})
}

// move updates the floating IP only if it exists and points at this port and address.
func (s *Switchboard) move(
	ctx context.Context, p providers.Post, port string, fixed netip.Addr, to func(*Connection) (floatingips.UpdateOpts, error),
) error {
	c, err := s.connect(ctx)
	if err != nil {
		return err
	}
	return explain("moving the floating IP "+p.Floating.String(), untilCurrent(func() error {
		var float floating
		switch err := floatingips.Get(ctx, c.Network, p.FloatingID).ExtractInto(&float); {
		case notFound(err):
			return nil
		case err != nil || float.Port != port || float.Fixed != fixed:
			return err
		}
		change, err := to(c)
		if err != nil {
			return err
		}
		change.RevisionNumber = float.Revision
		return floatingips.Update(ctx, c.Network, float.ID, change).Err
	}))
}

// untilCurrent repeats a read and a write that somebody else's write came between.
func untilCurrent(change func() error) (err error) {
	const tries = 8
	for range tries {
		if err = change(); !gophercloud.ResponseCodeIs(err, http.StatusPreconditionFailed) {
			break
		}
	}
	return err
}
