package openstack

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/addressgroups"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/rules"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"

	"github.com/spillway/spillway/providers"
)

var everywhere = netip.PrefixFrom(netip.IPv4Unspecified(), 0)

// Rules implements providers.Switchboard.
func (s *Switchboard) Rules(ctx context.Context, p providers.Post) (providers.Rules, error) {
	c, err := s.connect(ctx)
	if err != nil {
		return nil, err
	}
	found, err := c.plugsAt(ctx, p)
	if err != nil {
		return nil, err
	}
	if len(found) > 0 && found[0].Project == p.Project {
		p.Groups, p.Unfiltered = found[0].Groups, found[0].unfiltered()
	}
	list, err := c.tcpRules(ctx, p.Groups, p.Unfiltered, rules.DirIngress)
	if err != nil {
		return nil, err
	}
	return s.expand(ctx, c, list)
}

// tcpRules returns those of the groups' rules that bear on TCP over IPv4, which floating IPs are.
func (c *Connection) tcpRules(ctx context.Context, groups []string, unfiltered bool, direction rules.RuleDirection) ([]rules.SecGroupRule, error) {
	if unfiltered {
		return []rules.SecGroupRule{{}}, nil
	}
	var found []rules.SecGroupRule
	for _, group := range groups {
		list, err := c.groupRules(ctx, group)
		if err != nil {
			return nil, err
		}
		found = append(found, slices.DeleteFunc(list, func(r rules.SecGroupRule) bool {
			return r.Direction != string(direction) || r.EtherType != string(rules.EtherType4) ||
				!slices.Contains([]string{"", "any", "tcp", "6"}, strings.ToLower(r.Protocol))
		})...)
	}
	return found, nil
}

func (c *Connection) groupRules(ctx context.Context, group string) ([]rules.SecGroupRule, error) {
	list, err := all(ctx, rules.List(c.Network, rules.ListOpts{SecGroupID: group}), rules.ExtractRules)
	return list, explain("listing the rules of security group "+group, err)
}

// expand puts addresses in place of remote groups.
func (s *Switchboard) expand(ctx context.Context, c *Connection, list []rules.SecGroupRule) (expanded providers.Rules, err error) {
	remotes := map[string][]netip.Prefix{}
	for _, r := range list {
		remote := cmp.Or(r.RemoteGroupID, r.RemoteAddressGroupID, r.RemoteIPPrefix)
		if _, known := remotes[remote]; !known {
			if remotes[remote], err = s.remote(ctx, c, r); err != nil {
				return nil, err
			}
		}
		expanded = append(expanded, providers.Rule{First: uint16(r.PortRangeMin), Last: uint16(cmp.Or(r.PortRangeMax, math.MaxUint16)), From: remotes[remote]})
	}
	return expanded, nil
}

func (s *Switchboard) remote(ctx context.Context, c *Connection, r rules.SecGroupRule) ([]netip.Prefix, error) {
	switch {
	case r.RemoteGroupID != "":
		members, err := c.plugs(ctx, ports.ListOpts{SecurityGroups: []string{r.RemoteGroupID}})
		if err != nil {
			return nil, err
		}
		return s.share(r.RemoteGroupID, addressesIn(r.RemoteGroupID, members)), nil
	case r.RemoteAddressGroupID != "":
		group, err := addressgroups.Get(ctx, c.Network, r.RemoteAddressGroupID).Extract()
		if err != nil {
			return nil, explain("looking at address group "+r.RemoteAddressGroupID, err)
		}
		return s.share(group.ID, prefixes(group.Addresses...)), nil
	case r.RemoteIPPrefix != "":
		return prefixes(r.RemoteIPPrefix), nil
	default:
		return []netip.Prefix{everywhere}, nil
	}
}

// addressesIn counts the members' address pairs, as Neutron does. It checks that they are members,
// since an older Neutron ignores that filter.
func addressesIn(group string, members []plug) (found []netip.Prefix) {
	for _, port := range members {
		if !slices.Contains(port.Groups, group) {
			continue
		}
		for _, a := range port.Addresses {
			found = append(found, netip.PrefixFrom(a.Address, a.Address.BitLen()))
		}
		for _, pair := range port.Pairs {
			found = append(found, prefixes(pair.Range)...)
		}
	}
	return found
}

// prefixes reads ranges and single addresses of IPv4. What is neither admits nobody.
func prefixes(texts ...string) (found []netip.Prefix) {
	for _, text := range texts {
		if !strings.Contains(text, "/") {
			text += "/32"
		}
		if p, err := netip.ParsePrefix(text); err == nil && p.Addr().Is4() {
			found = append(found, p)
		}
	}
	return found
}

func (s *Switchboard) share(group string, members []netip.Prefix) []netip.Prefix {
	slices.SortFunc(members, netip.Prefix.Compare)
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Equal(s.members[group], members) {
		s.members[group] = members
	}
	return s.members[group]
}

// plugRules returns what a port's groups let in or out.
func (s *Switchboard) plugRules(ctx context.Context, c *Connection, port plug, direction rules.RuleDirection) (providers.Rules, error) {
	list, err := c.tcpRules(ctx, port.Groups, port.unfiltered(), direction)
	if err != nil {
		return nil, err
	}
	return s.expand(ctx, c, list)
}

// checkReach fails unless the ghost's own groups let through all that the VM's do. They are the
// operator's to widen, since they guard Spillway's machine too. Members of a remote group are left
// out: behind a floating IP they are not seen by the addresses that make them members.
func (s *Switchboard) checkReach(ctx context.Context, c *Connection, ghost plug, p providers.Post) error {
	list, err := c.tcpRules(ctx, p.Groups, p.Unfiltered, rules.DirIngress)
	if err != nil {
		return err
	}
	needed, err := s.expand(ctx, c, slices.DeleteFunc(list, func(r rules.SecGroupRule) bool { return r.RemoteGroupID != "" }))
	if err != nil {
		return err
	}
	in, err := s.plugRules(ctx, c, ghost, rules.DirIngress)
	if err != nil {
		return err
	}
	out, err := s.plugRules(ctx, c, ghost, rules.DirEgress)
	if err != nil {
		return err
	}
	for _, r := range needed {
		first := max(r.First, 1)
		if at := slices.IndexFunc(r.From, func(callers netip.Prefix) bool { return !in.Cover(callers, first, r.Last) }); at >= 0 {
			return unhauntable("it admits %s to TCP ports %d-%d, and the security groups of the ghost's port %s do not", r.From[at], first, r.Last, ghost.ID)
		}
		if !out.Cover(netip.PrefixFrom(p.Fixed, p.Fixed.BitLen()), first, r.Last) {
			return unhauntable("the security groups of the ghost's port %s do not let TCP out to ports %d-%d of %s", ghost.ID, first, r.Last, p.Fixed)
		}
	}
	return nil
}

// Check implements providers.Switchboard.
func (s *Switchboard) Check(ctx context.Context) (found []providers.GhostPort, findings []providers.Finding) {
	if len(s.settings.Ports) == 0 {
		return nil, []providers.Finding{{Subject: "ghost", Off: true, Detail: "private_cloud names no ghost.ports, so VMs with a floating IP are not recycled"}}
	}
	c, err := s.connect(ctx)
	if err != nil {
		return nil, []providers.Finding{{Subject: "ghost", Err: err}}
	}
	for _, name := range s.settings.Ports {
		finding := providers.Finding{Subject: "ghost port " + name}
		var port plug
		if port, finding.Err = c.namedPlug(ctx, name); finding.Err == nil {
			found = append(found, providers.GhostPort{ID: port.ID, MAC: port.MAC})
			finding.Detail, finding.Err = s.checkPlug(ctx, c, port)
		}
		findings = append(findings, finding)
	}
	return found, findings
}

func (s *Switchboard) checkPlug(ctx context.Context, c *Connection, port plug) (string, error) {
	in, err := s.plugRules(ctx, c, port, rules.DirIngress)
	if err != nil {
		return "", err
	}
	serves := "every VM"
	if !in.Cover(everywhere, 1, math.MaxUint16) {
		serves = "only VMs that admit no more than its own security groups do"
	}
	return fmt.Sprintf("on network %s it serves %s, and has %d of at most %d addresses", port.Network, serves, len(port.Addresses), s.settings.MaxAddresses), nil
}
