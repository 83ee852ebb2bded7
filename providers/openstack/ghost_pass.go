package openstack

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/groups"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/rules"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"

	"github.com/spillway/spillway/providers"
)

// A VM sees what the ghost passes on as coming from the stand-in address, which its own rules may
// not admit. For that while its port gets a pass: one more security group, for that address alone.
// The owner's groups are never edited.

func (c *Connection) passes(ctx context.Context, p providers.Post) ([]groups.SecGroup, error) {
	list, err := all(ctx, groups.List(c.Network, groups.ListOpts{Name: passName(p), ProjectID: p.Project}), groups.ExtractGroups)
	return list, explain("listing security groups", err)
}

func passName(p providers.Post) string {
	return "spillway-ghost-" + p.StandIn.String() + "-" + p.Ghost.ID
}

// Admit implements providers.Switchboard.
func (s *Switchboard) Admit(ctx context.Context, p providers.Post, server string) error {
	c, err := s.connect(ctx)
	if err != nil {
		return err
	}
	port, err := c.plugOf(ctx, p, server)
	if err != nil || port.unfiltered() || len(port.Groups) == 0 { // it admits everybody, or nobody
		return err
	}
	pass, err := c.makePass(ctx, p, port)
	if err == nil {
		err = c.writePass(ctx, p, pass)
	}
	if err == nil {
		err = c.setPass(ctx, port.ID, pass.ID, true)
	}
	refusal := explain("letting the ghost reach "+p.Fixed.String(), err)
	if gophercloud.ResponseCodeIs(err, http.StatusConflict) && aboutQuota(refusal.Error()) {
		return fmt.Errorf("%w: %w", providers.ErrQuota, refusal)
	}
	return refusal
}

func (c *Connection) makePass(ctx context.Context, p providers.Post, port plug) (*groups.SecGroup, error) {
	made, err := c.passes(ctx, p)
	if err != nil {
		return nil, err
	}
	if len(made) > 0 {
		return &made[0], nil
	}
	stateless, err := c.stateless(ctx, port.Groups[0])
	if err != nil {
		return nil, err
	}
	request := groups.CreateOpts{Name: passName(p), ProjectID: p.Project, Description: "Spillway removes this when " + p.Floating.String() + " is back on its VM"}
	if stateless { // a port's groups must all be alike in this
		request.Stateful = new(false)
	}
	return groups.Create(ctx, c.Network, request).Extract()
}

func (c *Connection) stateless(ctx context.Context, id string) (bool, error) {
	var group struct{ Stateful *bool } // absent from a cloud that has only stateful groups
	err := groups.Get(ctx, c.Network, id).ExtractIntoStructPtr(&group, "security_group")
	return group.Stateful != nil && !*group.Stateful, err
}

// writePass leaves one rule each way; a stateless group needs both. Neutron gives a new group rules
// that would let everything out.
func (c *Connection) writePass(ctx context.Context, p providers.Post, pass *groups.SecGroup) error {
	standIn := p.StandIn.String() + "/32"
	missing := []rules.RuleDirection{rules.DirIngress, rules.DirEgress}
	for _, r := range pass.Rules {
		if r.RemoteIPPrefix == standIn {
			missing = slices.DeleteFunc(missing, func(d rules.RuleDirection) bool { return string(d) == r.Direction })
		} else if err := rules.Delete(ctx, c.Network, r.ID).Err; err != nil {
			return err
		}
	}
	for _, direction := range missing {
		if err := rules.Create(ctx, c.Network, rules.CreateOpts{
			SecGroupID: pass.ID, ProjectID: p.Project, Direction: direction,
			EtherType: rules.EtherType4, Protocol: rules.ProtocolTCP, RemoteIPPrefix: standIn,
		}).Err; err != nil {
			return err
		}
	}
	return nil
}

func (c *Connection) setPass(ctx context.Context, id, pass string, wanted bool) error {
	_, err := c.changePlug(ctx, id, func(port plug) *ports.UpdateOpts {
		if slices.Contains(port.Groups, pass) == wanted {
			return nil
		}
		list := slices.DeleteFunc(port.Groups, func(group string) bool { return group == pass })
		if wanted {
			list = append(list, pass)
		}
		return &ports.UpdateOpts{SecurityGroups: &list}
	})
	return err
}

// Dismiss implements providers.Switchboard.
func (s *Switchboard) Dismiss(ctx context.Context, p providers.Post) error {
	c, err := s.connect(ctx)
	if err != nil {
		return err
	}
	made, err := c.passes(ctx, p)
	if err != nil {
		return err
	}
	for _, pass := range made {
		if err := c.removePass(ctx, pass.ID); err != nil {
			return explain("removing the security group "+pass.Name, err)
		}
	}
	return nil
}

func (c *Connection) removePass(ctx context.Context, pass string) error {
	holders, err := c.plugs(ctx, ports.ListOpts{SecurityGroups: []string{pass}})
	if err != nil {
		return err
	}
	for _, port := range holders {
		if !slices.Contains(port.Groups, pass) {
			continue
		}
		if err := c.setPass(ctx, port.ID, pass, false); err != nil {
			return err
		}
	}
	return groups.Delete(ctx, c.Network, pass).Err
}
