package openstack

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/netip"
	"slices"

	"github.com/google/uuid"
	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/subnets"
	"github.com/gophercloud/gophercloud/v2/pagination"

	"github.com/spillway/spillway/providers"
)

// A plug is a port of Neutron's, as opposed to one of TCP's.
type plug struct {
	ID        string        `json:"id"`
	Name      string        `json:"name"`
	Project   string        `json:"project_id"`
	Network   string        `json:"network_id"`
	Device    string        `json:"device_id"`
	MAC       string        `json:"mac_address"`
	Addresses []plugAddress `json:"fixed_ips"`
	Groups    []string      `json:"security_groups"`
	Filtered  *bool         `json:"port_security_enabled"`
	Revision  *int          `json:"revision_number"`
	Pairs     []struct {
		Range string `json:"ip_address"`
	} `json:"allowed_address_pairs"`
}

type plugAddress struct {
	Subnet  string     `json:"subnet_id"`
	Address netip.Addr `json:"ip_address"`
}

func (p plug) unfiltered() bool { return p.Filtered != nil && !*p.Filtered }

// subnetOf is empty unless the port has the address.
func (p plug) subnetOf(address netip.Addr) string {
	if at := slices.IndexFunc(p.Addresses, func(a plugAddress) bool { return a.Address == address }); at >= 0 {
		return p.Addresses[at].Subnet
	}
	return ""
}

// into reads a page into a type of our own.
func into[T any](extract func(pagination.Page, any) error) func(pagination.Page) ([]T, error) {
	return func(page pagination.Page) (list []T, err error) {
		err = extract(page, &list)
		return list, err
	}
}

func (c *Connection) plugs(ctx context.Context, query ports.ListOpts) ([]plug, error) {
	list, err := all(ctx, ports.List(c.Network, query), into[plug](ports.ExtractPortsInto))
	return list, explain("listing ports", err)
}

// namedPlug looks for a name in Spillway's own project only, since anybody can give a port any name.
func (c *Connection) namedPlug(ctx context.Context, name string) (plug, error) {
	query := ports.ListOpts{Name: name, ProjectID: c.Project.ID}
	if uuid.Validate(name) == nil {
		query = ports.ListOpts{ID: name}
	}
	list, err := c.plugs(ctx, query)
	switch {
	case err != nil:
		return plug{}, err
	case len(list) != 1:
		return plug{}, misconfigured("the ghost's port %q must be one port, and project %s has %d; give its id", name, c.Project.Name, len(list))
	default:
		return list[0], nil
	}
}

// plugsAt goes by the VM's address, since its port may have been made anew. There is one, or none.
func (c *Connection) plugsAt(ctx context.Context, p providers.Post) ([]plug, error) {
	list, err := c.plugs(ctx, ports.ListOpts{NetworkID: p.Network, FixedIPs: []ports.FixedIPOpts{{IPAddress: p.Fixed.String()}}})
	return slices.DeleteFunc(list, func(port plug) bool { return port.subnetOf(p.Fixed) == "" }), err
}

func (c *Connection) plugOf(ctx context.Context, p providers.Post, server string) (plug, error) {
	list, err := c.plugsAt(ctx, p)
	switch {
	case err != nil:
		return plug{}, err
	case len(list) == 0 || list[0].Device != server:
		return plug{}, fmt.Errorf("the server %s does not have the address %s, where %s pointed", server, p.Fixed, p.Floating)
	default:
		return list[0], nil
	}
}

// changePlug updates a port as it is now, unless it is gone or edit returns nil.
func (c *Connection) changePlug(ctx context.Context, id string, edit func(plug) *ports.UpdateOpts) (exists bool, err error) {
	err = untilCurrent(func() error {
		var port plug
		if err := ports.Get(ctx, c.Network, id).ExtractInto(&port); err != nil {
			if notFound(err) {
				return nil
			}
			return err
		}
		exists = true
		change := edit(port)
		if change == nil {
			return nil
		}
		change.RevisionNumber = port.Revision
		return ports.Update(ctx, c.Network, id, change).Err
	})
	return exists, err
}

// An addressRange is a subnet.
type addressRange struct {
	Prefix  netip.Prefix                      `json:"cidr"`
	Gateway netip.Addr                        `json:"gateway_ip"`
	Pools   []struct{ Start, End netip.Addr } `json:"allocation_pools"`
}

func (c *Connection) addressRange(ctx context.Context, id string) (r addressRange, err error) {
	err = subnets.Get(ctx, c.Network, id).ExtractIntoStructPtr(&r, "subnet")
	return r, explain("looking at subnet "+id, err)
}

// Choose implements providers.Switchboard. Were Neutron to choose, a crash could leave an address
// on the port that no record names.
func (s *Switchboard) Choose(ctx context.Context, p providers.Post, avoid map[netip.Addr]bool) (netip.Addr, error) {
	c, err := s.connect(ctx)
	if err != nil {
		return netip.Addr{}, err
	}
	subnet, err := c.addressRange(ctx, p.Subnet)
	if err != nil {
		return netip.Addr{}, err
	}
	return s.choose(ctx, c, p, subnet, avoid)
}

func (s *Switchboard) choose(ctx context.Context, c *Connection, p providers.Post, subnet addressRange, avoid map[netip.Addr]bool) (netip.Addr, error) {
	neighbours, err := c.plugs(ctx, ports.ListOpts{NetworkID: p.Network})
	if err != nil {
		return netip.Addr{}, err
	}
	used := map[netip.Addr]bool{}
	for _, port := range neighbours {
		if port.ID == p.Ghost.ID && len(port.Addresses) >= s.settings.MaxAddresses {
			return netip.Addr{}, unhauntable("the ghost's port %s has %d addresses, which is its limit", port.ID, len(port.Addresses))
		}
		for _, a := range port.Addresses {
			used[a.Address] = true
		}
	}
	const plenty = 4096
	var free []netip.Addr
	for _, pool := range subnet.Pools {
		for a := pool.End; !a.Less(pool.Start) && a.IsValid() && len(free) < plenty; a = a.Prev() {
			if !used[a] && !avoid[a] {
				free = append(free, a)
			}
		}
	}
	if len(free) == 0 {
		return netip.Addr{}, unhauntable("its subnet %s has no free address for the ghost", subnet.Prefix)
	}
	return free[rand.N(len(free))], nil // a member cannot see whether another project has it
}

// Claim implements providers.Switchboard.
func (s *Switchboard) Claim(ctx context.Context, p providers.Post) error {
	exists, err := s.setStandIn(ctx, p, true)
	err, conflict := explain("adding "+p.StandIn.String()+" to the ghost's port", err), gophercloud.ResponseCodeIs(err, http.StatusConflict)
	switch {
	case err == nil && !exists:
		return unhauntable("the ghost's port %s is gone", p.Ghost.ID)
	case conflict && mentions(err.Error(), "already allocated", "is in use"):
		return fmt.Errorf("%w: %w", providers.ErrAddressTaken, err)
	case errors.Is(err, providers.ErrConfig), errors.Is(err, providers.ErrQuota): // such as a limit on a port's addresses
		return unhauntable("%v", err)
	default:
		return err
	}
}

// Unclaim implements providers.Switchboard.
func (s *Switchboard) Unclaim(ctx context.Context, p providers.Post) error {
	_, err := s.setStandIn(ctx, p, false)
	return explain("removing "+p.StandIn.String()+" from the ghost's port", err)
}

func (s *Switchboard) setStandIn(ctx context.Context, p providers.Post, wanted bool) (exists bool, err error) {
	c, err := s.connect(ctx)
	if err != nil {
		return false, err
	}
	s.changing.Lock()
	defer s.changing.Unlock()
	return c.changePlug(ctx, p.Ghost.ID, func(port plug) *ports.UpdateOpts {
		if has := port.subnetOf(p.StandIn) != ""; has == wanted {
			return nil
		}
		addresses := slices.DeleteFunc(port.Addresses, func(a plugAddress) bool { return a.Address == p.StandIn })
		if wanted {
			addresses = append(addresses, plugAddress{p.Subnet, p.StandIn})
		}
		return &ports.UpdateOpts{FixedIPs: addresses}
	})
}
