package openstack

import (
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/blockstorage/v3/limits"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/flavors"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/quotas"
)

// unlimited is the number of VMs that fit where no quota is set.
const unlimited = math.MaxInt32

// An allowance is one line of the project's quota.
type allowance struct {
	unit        string
	limit, used int // a limit below zero is none
	need        func(flavors.Flavor) int
}

// A quota is all that limits the project's servers.
type quota []allowance

// room returns how many more servers of a flavor fit, and the allowance that says so.
func (q quota) room(f flavors.Flavor) (count int, tightest allowance) {
	count = unlimited
	for _, a := range q {
		if a.limit < 0 || a.need(f) == 0 {
			continue
		}
		if fit := max(0, a.limit-a.used) / a.need(f); fit < count {
			count, tightest = fit, a
		}
	}
	return count, tightest
}

func (q quota) take(f flavors.Flavor, count int) {
	for i := range q {
		q[i].used += count * q[i].need(f)
	}
}

// checkFit fails if the flavor would not fit even in an empty project.
func (q quota) checkFit(f flavors.Flavor) error {
	for _, a := range q {
		if a.limit >= 0 && a.need(f) > a.limit {
			return misconfigured("flavor %s takes %d %s, and the project's whole quota is %d", f.Name, a.need(f), a.unit, a.limit)
		}
	}
	return nil
}

func (a allowance) String() string { return fmt.Sprintf("%d of %d %s", a.used, a.limit, a.unit) }

func (q quota) String() string {
	var parts []string
	for _, a := range q {
		if a.limit >= 0 {
			parts = append(parts, a.String())
		}
	}
	if len(parts) == 0 {
		return "unlimited"
	}
	return "others use " + strings.Join(parts, ", ")
}

// quota returns what the pool may have. Spillway's own servers do not count as used, whoever started
// them: they go when their work is done, and a restart must not find that they have left it no room.
func (p *Provider) quota(ctx context.Context) (quota, error) {
	c, err := p.Connection(ctx)
	if err != nil {
		return nil, err
	}
	own, err := c.tagged(ctx, []string{markerTag})
	if err != nil {
		return nil, err
	}
	a, err := c.absolute(ctx, c.Project.ID)
	if err != nil {
		return nil, err
	}
	q := quota{
		{"servers", a.MaxTotalInstances, a.TotalInstancesUsed, each(1)},
		{"cores", a.MaxTotalCores, a.TotalCoresUsed, func(f flavors.Flavor) int { return f.VCPUs }},
		{"MiB of memory", a.MaxTotalRAMSize, a.TotalRAMUsed, func(f flavors.Flavor) int { return f.RAM }},
	}
	ofNova := len(q)
	// Some clouds keep these details from members. Nova still refuses a server that has no port.
	if network, err := quotas.GetDetail(ctx, c.Network, c.Project.ID).Extract(); err == nil {
		q = append(q, allowance{"ports", network.Port.Limit, network.Port.Used + network.Port.Reserved, each(1)})
	} else if !refused(err) {
		return nil, explain("reading the quota of ports", err)
	}
	if p.settings.Disk > 0 {
		volumes, err := c.volumeQuota(ctx, wholeGiB(p.settings.Disk))
		if err != nil {
			return nil, err
		}
		q = append(q, volumes...)
	}
	for _, s := range own {
		if s.Status != "ERROR" { // which may have had neither port nor volume, and is about to go
			q.take(flavors.Flavor{VCPUs: s.Flavor.VCPUs, RAM: s.Flavor.RAM}, -1)
		}
	}
	for i := 0; i < ofNova && p.settings.WholeQuota; i++ {
		q[i].used = 0
	}
	return q, nil
}

func (c *Connection) volumeQuota(ctx context.Context, diskGiB int) (quota, error) {
	storage, err := c.Service("volume", openstack.NewBlockStorageV3)
	if err != nil {
		return nil, fmt.Errorf("%w, and the pool's disk needs one", err)
	}
	volumes, err := limits.Get(ctx, storage).Extract()
	if err != nil {
		return nil, explain("reading the quota of volumes", err)
	}
	a := volumes.Absolute
	return quota{
		{"volumes", a.MaxTotalVolumes, a.TotalVolumesUsed, each(1)},
		{"GiB of volumes", a.MaxTotalVolumeGigabytes, a.TotalGigabytesUsed, each(diskGiB)},
	}, nil
}

func each(amount int) func(flavors.Flavor) int { return func(flavors.Flavor) int { return amount } }
