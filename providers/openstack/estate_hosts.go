package openstack

import (
	"cmp"
	"context"
	"net/url"
	"slices"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/availabilityzones"

	"github.com/spillway/spillway/providers"
)

// placementMicroversion, from the Rocky release, sums up every resource of a candidate.
const placementMicroversion = "1.27"

type hypervisor struct {
	ID      string `json:"id"` // also in Placement
	Name    string `json:"hypervisor_hostname"`
	State   string `json:"state"`
	Status  string `json:"status"`
	Service struct {
		Host string `json:"host"`
	} `json:"service"`
}

type link struct{ Rel string }

func hasNext(links []link) bool { return slices.Contains(links, link{"next"}) }

func (c *Connection) hypervisors(ctx context.Context) (list []hypervisor, err error) {
	for query := (url.Values{}); ; query.Set("marker", list[len(list)-1].ID) {
		page, err := fetch[struct {
			Hypervisors []hypervisor
			Links       []link `json:"hypervisors_links"`
		}](ctx, c.Compute, "os-hypervisors/detail?%s", query.Encode())
		if err != nil {
			return nil, explain("listing hosts", err)
		}
		if list = append(list, page.Hypervisors...); !hasNext(page.Links) || len(page.Hypervisors) == 0 {
			return list, nil
		}
	}
}

// hypervisor returns the zero value for an unknown name.
func (c *Connection) hypervisor(ctx context.Context, name string) (hypervisor, error) {
	list, err := c.hypervisors(ctx)
	if at := slices.IndexFunc(list, func(h hypervisor) bool { return h.Name == name }); at >= 0 {
		return list[at], nil
	}
	return hypervisor{}, err
}

// zoneHosts returns whether each host, by the name of its service, is in a zone. All are in none.
func (c *Connection) zoneHosts(ctx context.Context, zone string) (func(hypervisor) bool, error) {
	if zone == "" {
		return func(hypervisor) bool { return true }, nil
	}
	found, err := fetch[struct {
		Zones []availabilityzones.AvailabilityZone `json:"availabilityZoneInfo"`
	}](ctx, c.Compute, "os-availability-zone/detail")
	return func(h hypervisor) bool {
		return slices.ContainsFunc(found.Zones, func(z availabilityzones.AvailabilityZone) bool {
			_, has := z.Hosts[h.Service.Host]
			return has && z.ZoneName == zone
		})
	}, explain("listing zones", err)
}

type stock struct {
	Total, Reserved int
	Ratio           float64 `json:"allocation_ratio"`
}

func (s stock) physical() int { return s.Total - s.Reserved }
func (s stock) ceiling() int  { return int(float64(s.physical()) * s.Ratio) }

// An inventory is good for as long as its host's generation lasts.
type inventory struct {
	Generation int `json:"resource_provider_generation"`
	Stocks     struct {
		CPU    stock `json:"VCPU"`
		Memory stock `json:"MEMORY_MB"`
	} `json:"inventories"`
}

type usages struct {
	CPU    int `json:"VCPU"`
	Memory int `json:"MEMORY_MB"`
}

// A ledger is what Placement tells of all hosts in two calls.
type ledger struct {
	placement   *gophercloud.ServiceClient
	generations map[string]int
	used        map[string]usages // leaves out hosts whose memory is full
}

func (c *Connection) ledger(ctx context.Context) (*ledger, error) {
	placement, err := c.Service("placement", openstack.NewPlacementV1)
	if err != nil {
		return nil, err
	}
	placement.Microversion = placementMicroversion
	l := &ledger{placement, map[string]int{}, map[string]usages{}}
	listed, err := fetch[struct {
		Providers []struct {
			UUID       string
			Generation int
		} `json:"resource_providers"`
	}](ctx, placement, "resource_providers")
	if err != nil {
		return nil, explain("listing Placement's hosts", err)
	}
	for _, p := range listed.Providers {
		l.generations[p.UUID] = p.Generation
	}
	candidates, err := fetch[struct {
		Summaries map[string]struct {
			Resources map[string]struct{ Used int }
		} `json:"provider_summaries"`
	}](ctx, placement, "allocation_candidates?resources=MEMORY_MB:1")
	for id, s := range candidates.Summaries {
		l.used[id] = usages{s.Resources["VCPU"].Used, s.Resources["MEMORY_MB"].Used}
	}
	return l, explain("reading the hosts' usage", err)
}

// read makes calls only for what it does not know.
func (l *ledger) read(ctx context.Context, id string, known inventory) (_ inventory, _ usages, err error) {
	if known.Generation != l.generations[id] {
		if known, err = fetch[inventory](ctx, l.placement, "resource_providers/%s/inventories", id); err != nil {
			return known, usages{}, explain("reading a host's inventory", err)
		}
	}
	if used, ok := l.used[id]; ok {
		return known, used, nil
	}
	found, err := fetch[struct{ Usages usages }](ctx, l.placement, "resource_providers/%s/usages", id)
	return known, found.Usages, explain("reading a host's usage", err)
}

// hosts leaves out those with no shared cores, such as bare metal. One outside the pool's zone is Closed.
func (e *Estate) hosts(ctx context.Context, c *Connection) ([]providers.Host, error) {
	list, err := c.hypervisors(ctx)
	if err != nil {
		return nil, err
	}
	inZone, err := c.zoneHosts(ctx, e.p.settings.Zone)
	if err != nil {
		return nil, err
	}
	l, err := c.ledger(ctx)
	if err != nil {
		return nil, err
	}
	list = slices.DeleteFunc(list, func(h hypervisor) bool { return l.generations[h.ID] == 0 }) // it has yet to report
	hosts, err := inParallel(ctx, list, func(ctx context.Context, h hypervisor) (providers.Host, error) {
		e.mu.Lock()
		known := e.inventories[h.ID]
		e.mu.Unlock()
		known, used, err := l.read(ctx, h.ID, known)
		if err != nil {
			return providers.Host{}, err
		}
		e.mu.Lock()
		defer e.mu.Unlock()
		e.inventories[h.ID] = known
		cpu, memory := known.Stocks.CPU, known.Stocks.Memory
		return providers.Host{
			Name: h.Name, Closed: h.State != "up" || h.Status != "enabled" || !inZone(h), Booked: amountsOf(used.CPU, used.Memory),
			Physical: amountsOf(cpu.physical(), memory.physical()), Ceiling: amountsOf(cpu.ceiling(), memory.ceiling()),
		}, nil
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(hosts, func(a, b providers.Host) int { return cmp.Compare(a.Name, b.Name) })
	return slices.DeleteFunc(hosts, func(h providers.Host) bool { return h.Physical.CPUs <= 0 }), nil
}
