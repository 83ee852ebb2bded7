package openstack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/flavors"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/keypairs"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servergroups"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"

	"github.com/spillway/spillway/providers/pause"
	"github.com/spillway/spillway/providers/recycle"
)

// wakeUserData takes the place of the owner's. A server with a new id is a first boot to cloud-init,
// which would run the owner's setup again over the data that it has gathered since, and would
// replace the host keys, the default user's password and the package sources.
const wakeUserData = `#cloud-config
users: []
ssh_deletekeys: false
preserve_hostname: true
apt: {preserve_sources_list: true}
`

// Describe implements recycle.Cloud.
func (e *Estate) Describe(ctx context.Context, id string) (config recycle.Config, err error) {
	o, r, err := e.look(ctx, id)
	if err != nil {
		return config, err
	}
	if r.deleted() {
		return config, fmt.Errorf("%w: the server has been deleted", recycle.ErrChanged)
	}
	size := amountsOf(r.Flavor.VCPUs, r.Flavor.RAM)
	config = recycle.Config{
		Name: r.Name, Description: r.Description, Project: r.Project, User: r.User,
		FlavorName: r.Flavor.Name, CPUs: size.CPUs, Memory: size.Memory, Zone: r.Zone, Group: cmp.Or(r.Groups...), Key: r.Key,
		ConfigDrive: r.ConfigDrive != "", AccessIPv4: r.AccessIPv4, AccessIPv6: r.AccessIPv6, Metadata: r.Metadata,
		Tags: slices.DeleteFunc(r.Tags, func(t string) bool { return strings.HasPrefix(t, successorTag) }),
	}
	there, err := e.in(ctx, o.Connection, r.Project)
	if errors.Is(err, errNoRole) {
		return config, fmt.Errorf("%w: %w", recycle.ErrUnfit, errNoRole)
	}
	if err != nil {
		return config, err
	}
	if config.Flavor, err = there.flavorOf(ctx, r); err != nil {
		return config, err
	}
	config.Ports, err = o.portsOf(ctx, r)
	return config, err
}

// flavorOf compares more than the name, since a server keeps a copy of a flavor that has been replaced.
func (c *Connection) flavorOf(ctx context.Context, r *resident) (string, error) {
	list, err := c.flavors(ctx)
	if err != nil {
		return "", err
	}
	at := slices.IndexFunc(list, func(f flavors.Flavor) bool {
		return f.Name == r.Flavor.Name && f.VCPUs == r.Flavor.VCPUs && f.RAM == r.Flavor.RAM && f.Disk == r.Flavor.Disk &&
			maps.Equal(f.ExtraSpecs, r.Flavor.Specs)
	})
	if at < 0 {
		return "", fmt.Errorf("%w: its flavor, %s, has been changed or withdrawn", recycle.ErrUnfit, r.Flavor.Name)
	}
	return list[at].ID, nil
}

// A revival is a request to create a server, with the fields that gophercloud lacks.
type revival struct {
	servers.CreateOpts
	description, key string
}

func (r revival) ToServerCreateMap() (map[string]any, error) {
	request, err := keypairs.CreateOptsExt{CreateOptsBuilder: r.CreateOpts, KeyName: r.key}.ToServerCreateMap()
	if fields, ok := request["server"].(map[string]any); ok && r.description != "" {
		fields["description"] = r.description
	}
	return request, err
}

// Boot implements recycle.Cloud. The choice of host is Nova's if the user is no admin of the
// server's project, or the host is in another zone than the server was.
func (e *Estate) Boot(ctx context.Context, from recycle.Image, host string) (string, error) {
	o, err := e.outlook(ctx)
	if err != nil {
		return "", err
	}
	if id, err := e.earlierBoot(ctx, from); id != "" || err != nil {
		return id, err
	}
	config := from.Config
	there, err := e.in(ctx, o.Connection, config.Project)
	if err != nil {
		return "", err
	}
	request := revival{description: config.Description, CreateOpts: servers.CreateOpts{
		Name: config.Name, ImageRef: from.ID, FlavorRef: config.Flavor, AvailabilityZone: config.Zone, Networks: "none",
		Metadata: config.Metadata, Tags: append(slices.Clone(config.Tags), successorTag+from.Server), UserData: []byte(wakeUserData),
		ConfigDrive: &config.ConfigDrive, AccessIPv4: config.AccessIPv4, AccessIPv6: config.AccessIPv6,
	}}
	var networks []servers.Network
	for _, port := range config.Ports {
		networks = append(networks, servers.Network{Port: port.ID})
		request.Networks = networks
	}
	var hints servers.SchedulerHintOpts
	if request.key, hints.Group, err = there.stillThere(ctx, config); err != nil {
		return "", err
	}
	if request.HypervisorHostname, err = there.hostWithin(ctx, host, config.Zone); err != nil {
		return "", err
	}
	var made server
	err = servers.Create(ctx, there.computeAt(estateMicroversion), request, hints).ExtractInto(&made)
	return made.ID, explain("booting "+config.Name+" from its snapshot", err)
}

// earlierBoot allows for a create that the process before this one died in, and that Nova may still
// be at. A twin would fail for want of the ports, and could unplug them as it did.
func (e *Estate) earlierBoot(ctx context.Context, from recycle.Image) (id string, err error) {
	const longestCreate = 10 * time.Second
	if !pause.For(ctx, time.Until(e.p.born.Add(longestCreate))) {
		return "", ctx.Err()
	}
	found, err := e.Successors(ctx, from.Server, from.ID)
	if err != nil || len(found) == 0 {
		return "", err
	}
	return found[0].ID, nil
}

// stillThere returns the server's key pair and group, if they can be had. A key pair belongs to one
// user, but the guest has its key on its disk.
func (c *Connection) stillThere(ctx context.Context, config *recycle.Config) (key, group string, err error) {
	if config.Key != "" && config.User == c.user {
		if err := keypairs.Get(ctx, c.Compute, config.Key, nil).Err; err == nil {
			key = config.Key
		} else if !notFound(err) {
			return "", "", explain("looking at key pair "+config.Key, err)
		}
	}
	if config.Group != "" {
		if err := servergroups.Get(ctx, c.Compute, config.Group).Err; err == nil {
			group = config.Group
		} else if !notFound(err) {
			return "", "", explain("looking at server group "+config.Group, err)
		}
	}
	return key, group, nil
}

// hostWithin returns the host if it can be asked for.
func (c *Connection) hostWithin(ctx context.Context, host, zone string) (string, error) {
	if host == "" || !c.isAdmin() {
		return "", nil
	}
	h, err := c.hypervisor(ctx, host)
	if err != nil {
		return "", err
	}
	inZone, err := c.zoneHosts(ctx, zone)
	if err != nil || !inZone(h) {
		return "", err
	}
	return h.Name, nil
}
