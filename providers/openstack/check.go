package openstack

import (
	"cmp"
	"context"
	"fmt"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/availabilityzones"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/keypairs"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/groups"

	"github.com/spillway/spillway/providers"
)

// Check implements providers.Remote.
func (p *Provider) Check(ctx context.Context, types []providers.Type) []providers.Finding {
	var findings []providers.Finding
	note := func(subject, detail string, err error) {
		if err != nil {
			detail = ""
		}
		findings = append(findings, providers.Finding{Subject: subject, Detail: detail, Err: err})
	}
	c, err := p.Connection(ctx)
	if err != nil {
		note("credentials", "", err)
		return findings
	}
	note("credentials", "project "+c.Project.Name+" at "+c.client.IdentityEndpoint, nil)

	r := &recipe{Settings: p.settings}
	r.image, err = c.findImage(ctx, r.Image)
	note("image", r.image.Name+" ("+r.image.ID+")", err)
	r.network, err = c.findNetwork(ctx, r.Network)
	note("network", r.network.Name+" ("+r.network.ID+")", err)
	if r.KeyName != "" {
		note("key pair", r.KeyName, c.checkKeyPair(ctx, r.KeyName))
	}
	for _, group := range r.SecurityGroups {
		note("security group", group, c.checkSecurityGroup(ctx, group))
	}
	if r.Zone != "" {
		note("zone", r.Zone, c.checkZone(ctx, r.Zone))
	}
	q, err := p.quota(ctx)
	if note("quota", q.String(), err); err != nil {
		return findings
	}
	r.flavors, err = c.flavors(ctx)
	for _, t := range types {
		detail, fault := r.checkType(t, q)
		note("type "+t.Name, detail, cmp.Or(err, fault))
	}
	return findings
}

func (r *recipe) checkType(t providers.Type, q quota) (string, error) {
	f, err := r.flavor(t.Name)
	if err = cmp.Or(err, q.checkFit(f)); err != nil {
		return "", err
	}
	detail := fmt.Sprintf("%d cores, %d MiB", f.VCPUs, f.RAM)
	switch room, tightest := q.room(f); {
	case int(t.CPUs) > f.VCPUs:
		return "", misconfigured("the type states %d cpus, and its flavor has %d", t.CPUs, f.VCPUs)
	case room == 0:
		return "", fmt.Errorf("%w: there is no room for one while others use %v", providers.ErrQuota, tightest)
	case room == unlimited:
		return detail, nil
	default:
		return fmt.Sprintf("%s; the quota of %s has room for %d", detail, tightest.unit, room), nil
	}
}

func (c *Connection) checkKeyPair(ctx context.Context, name string) error {
	list, err := all(ctx, keypairs.List(c.Compute, nil), keypairs.ExtractKeyPairs)
	if err != nil {
		return explain("listing key pairs", err)
	}
	_, err = choose("key pair", name, list, func(k keypairs.KeyPair) (string, string) { return k.Name, k.Name })
	return err
}

func (c *Connection) checkSecurityGroup(ctx context.Context, name string) error {
	list, err := all(ctx, groups.List(c.Network, groups.ListOpts{ProjectID: c.Project.ID}), groups.ExtractGroups)
	if err != nil {
		return explain("listing security groups", err)
	}
	_, err = choose("security group", name, list, func(g groups.SecGroup) (string, string) { return g.ID, g.Name })
	return err
}

func (c *Connection) checkZone(ctx context.Context, name string) error {
	page, err := availabilityzones.List(c.Compute).AllPages(ctx) // gophercloud cannot walk these pages one by one
	if err != nil {
		return explain("listing zones", err)
	}
	list, err := availabilityzones.ExtractAvailabilityZones(page)
	if err != nil {
		return explain("listing zones", err)
	}
	_, err = choose("zone", name, list, func(z availabilityzones.AvailabilityZone) (string, string) { return z.ZoneName, z.ZoneName })
	return err
}
