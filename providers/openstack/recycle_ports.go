package openstack

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"

	"github.com/spillway/spillway/providers/recycle"
)

// A keptPort is the part of Neutron's port that is saved, and from which it can be made again.
type keptPort struct {
	ID        string            `json:"id,omitempty"`
	Name      string            `json:"name"`
	Project   string            `json:"project_id"`
	Network   string            `json:"network_id"`
	MAC       string            `json:"mac_address"`
	Addresses []recycle.Address `json:"fixed_ips"`
	Groups    []string          `json:"security_groups"`
	Pairs     []recycle.Pair    `json:"allowed_address_pairs,omitempty"`
	Guarded   *bool             `json:"port_security_enabled,omitempty"`
	Server    string            `json:"device_id,omitempty"`
	Kind      string            `json:"binding:vnic_type,omitempty"`
	DNSName   string            `json:"dns_name,omitempty"`
	Mark      string            `json:"description,omitempty"`
	Created   time.Time         `json:"created_at,omitzero"`
	Revision  int               `json:"revision_number,omitempty"`
}

const anyPortMark = "Spillway deletes this port after its server ("

// portMark is the description of a port that Nova made, and no longer knows that it is to delete.
func (o *outlook) portMark() string { return anyPortMark + tag("installation ", o.installation) + ")" }

func (c *Connection) keptPorts(ctx context.Context, filter url.Values) ([]keptPort, error) {
	found, err := fetch[struct{ Ports []keptPort }](ctx, c.Network, "ports?%s", filter.Encode())
	return found.Ports, explain("listing ports", err)
}

func (c *Connection) portsOf(ctx context.Context, r *resident) (saved []recycle.Port, err error) {
	list, err := c.keptPorts(ctx, url.Values{"device_id": {r.ID}})
	if err != nil {
		return nil, err
	}
	list = slices.DeleteFunc(list, func(p keptPort) bool { return p.Project != r.Project && r.devicePosition(p.MAC) < 0 })
	slices.SortFunc(list, func(a, b keptPort) int { return cmp.Compare(r.devicePosition(a.MAC), r.devicePosition(b.MAC)) })
	hostname := strings.NewReplacer(" ", "-", "_", "-", ".", "-").Replace(r.Name)
	for _, p := range list {
		var fault string
		switch {
		case p.Project != r.Project:
			fault = "belongs to another project"
		case cmp.Or(p.Kind, "normal") != "normal":
			fault = "is a device of its host"
		case p.DNSName != "" && !strings.EqualFold(p.DNSName, hostname): // Nova would refuse it
			fault = "has a DNS name that is not the server's"
		}
		if fault != "" {
			return nil, fmt.Errorf("%w: its port %s %s", recycle.ErrUnfit, p.ID, fault)
		}
		saved = append(saved, recycle.Port{
			ID: p.ID, Name: p.Name, Network: p.Network, MAC: p.MAC, Addresses: p.Addresses, Groups: p.Groups, Pairs: p.Pairs,
			Unguarded: p.Guarded != nil && !*p.Guarded,
		})
	}
	return saved, nil
}

// Plug implements recycle.Cloud.
func (e *Estate) Plug(ctx context.Context, wanted recycle.Port) (recycle.Plug, error) {
	o, err := e.outlook(ctx)
	if err != nil {
		return recycle.Plug{}, err
	}
	list, err := o.keptPorts(ctx, url.Values{"network_id": {wanted.Network}, "mac_address": {wanted.MAC}})
	for _, p := range list {
		if p.Network == wanted.Network && p.MAC == wanted.MAC {
			return recycle.Plug{Port: p.ID, Server: p.Server}, nil
		}
	}
	return recycle.Plug{}, err
}

// AssignPort implements recycle.Cloud. Nova finds the ports to delete by this field alone, whereas
// to detach one that it made would delete it.
func (e *Estate) AssignPort(ctx context.Context, port, server string) error {
	o, err := e.outlook(ctx)
	if err != nil {
		return err
	}
	change := ports.UpdateOpts{DeviceID: &server}
	if server == "" {
		if novas, err := o.madeByNova(ctx, port); err != nil {
			return err
		} else if novas {
			change.Description = new(o.portMark())
		}
	}
	return explain("updating the port "+port, ports.Update(ctx, o.Network, port, change).Err)
}

// madeByNova goes by signs, since no API tells: such a port has no name or description, and appeared
// while its server was first being built. Another installation's mark must give way to ours, or else
// that one would sweep the port of a VM that it does not know to be asleep.
func (c *Connection) madeByNova(ctx context.Context, port string) (bool, error) {
	const longestBuild = 10 * time.Minute // the time of launch moves with each unshelve or resize
	list, err := c.keptPorts(ctx, url.Values{"id": {port}})
	if err != nil || len(list) != 1 {
		return false, err
	}
	p := list[0]
	if p.Name != "" || p.Mark != "" || p.Server == "" {
		return strings.HasPrefix(p.Mark, anyPortMark), nil
	}
	r, err := c.resident(ctx, p.Server)
	if err != nil || r.deleted() {
		return false, err
	}
	built := r.Created.Add(longestBuild)
	if launched, err := time.Parse("2006-01-02T15:04:05", r.Launched); err == nil && launched.Before(built) {
		built = launched
	}
	return !p.Created.Before(r.Created) && !p.Created.After(built), nil
}

func (e *Estate) loosePorts(ctx context.Context, filter url.Values) (*outlook, []keptPort, error) {
	o, err := e.outlook(ctx)
	if err != nil {
		return nil, nil, err
	}
	filter.Set("description", o.portMark())
	list, err := o.keptPorts(ctx, filter)
	return o, slices.DeleteFunc(list, func(p keptPort) bool { return p.Mark != o.portMark() || p.Server != "" || p.Name != "" }), err
}

// LoosePorts implements recycle.Cloud. An owner keeps one by giving it a name.
func (e *Estate) LoosePorts(ctx context.Context) (loose []recycle.Port, _ error) {
	_, list, err := e.loosePorts(ctx, url.Values{})
	for _, p := range list {
		loose = append(loose, recycle.Port{ID: p.ID, Network: p.Network, MAC: p.MAC})
	}
	return loose, err
}

// DeleteLoosePort implements recycle.Cloud.
func (e *Estate) DeleteLoosePort(ctx context.Context, port string) error {
	o, list, err := e.loosePorts(ctx, url.Values{"id": {port}})
	if err != nil || len(list) != 1 {
		return err
	}
	unchanged := &gophercloud.RequestOpts{MoreHeaders: map[string]string{"If-Match": fmt.Sprint("revision_number=", list[0].Revision)}}
	_, err = o.Network.Delete(ctx, o.Network.ServiceURL("ports", port), unchanged) //nolint:bodyclose // gophercloud does
	if notFound(err) || gophercloud.ResponseCodeIs(err, http.StatusPreconditionFailed) {
		return nil
	}
	return explain("deleting the port "+port, err)
}

// CreatePort implements recycle.Cloud.
func (e *Estate) CreatePort(ctx context.Context, project string, p recycle.Port) error {
	o, err := e.outlook(ctx)
	if err != nil {
		return err
	}
	port := keptPort{
		Name: p.Name, Project: project, Network: p.Network, MAC: p.MAC, Pairs: p.Pairs,
		// Neutron would fill in its defaults for null.
		Addresses: append([]recycle.Address{}, p.Addresses...), Groups: append([]string{}, p.Groups...),
	}
	if p.Name == "" {
		port.Mark = o.portMark()
	}
	if p.Unguarded {
		port.Guarded = new(false)
	}
	_, err = o.Network.Post(ctx, o.Network.ServiceURL("ports"), map[string]keptPort{"port": port}, nil, nil) //nolint:bodyclose // gophercloud does
	return explain("making the port of "+p.MAC+" again", err)
}
