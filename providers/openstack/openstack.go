// Package openstack runs a pool's VMs as the servers of an OpenStack project. It needs no more
// than the member role, and no floating IPs.
package openstack

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"

	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/pause"
)

// Settings say where a pool's servers run and what they boot. All may be left out.
type Settings struct {
	Cloud  string // see Connect
	Region string
	// Image and Network are names or ids. They can be left out where there is only one choice.
	Image          string
	Network        string
	KeyName        string
	SecurityGroups []string // the project's default group if there are none
	Zone           string
	// Disk is the bytes of a boot volume, which is deleted with its server. With 0 a server
	// boots from its flavor's own disk.
	Disk int64
	// ConfigDrive hands over user-data on a disk, for networks with no metadata service.
	ConfigDrive bool
	// WholeQuota has Types disregard the servers that exist, for a caller that follows the quota
	// itself and can win some of it back.
	WholeQuota bool
}

// wholeGiB rounds bytes up to the unit of Nova's and Cinder's disks.
func wholeGiB(bytes int64) int { return int((bytes + 1<<30 - 1) >> 30) }

// A Provider is a providers.Remote for one pool. It logs in when it is first used.
type Provider struct {
	settings Settings
	owner    Owner
	// settleTime is how long a create whose answer was lost may still take effect.
	settleTime time.Duration
	// schedulingTime is how long Start waits to hear whether a host has room.
	schedulingTime time.Duration
	born           time.Time

	connection cached[*Connection]
	recipe     cached[*recipe]

	mu sync.Mutex
	// seen has the name of each server by its id, until a direct look shows that it is gone.
	seen map[string]string
	// unsettled has the names whose create may yet take effect, and until when.
	unsettled map[string]time.Time
	// met has the names that were started or seen within settleTime of born.
	met map[string]bool
}

var _ providers.Remote = (*Provider)(nil)

// New returns the provider of owner's servers.
func New(settings Settings, owner Owner) *Provider {
	return &Provider{
		settings: settings, owner: owner, settleTime: 30 * time.Second, schedulingTime: 15 * time.Second, born: time.Now(),
		seen: map[string]string{}, unsettled: map[string]time.Time{}, met: map[string]bool{},
	}
}

// Connection returns the provider's own connection, logging in if need be.
func (p *Provider) Connection(ctx context.Context) (*Connection, error) {
	return p.connection.get(func() (*Connection, error) { return Connect(ctx, p.settings.Cloud, p.settings.Region) })
}

// Console implements providers.Remote.
func (p *Provider) Console(ctx context.Context, name string) (string, error) {
	const lines = 2000
	c, found, err := p.find(ctx, name)
	if err != nil {
		return "", err
	}
	if len(found) == 0 {
		return "", fmt.Errorf("there is no server %s", name)
	}
	text, err := servers.ShowConsoleOutput(ctx, c.Compute, found[0].ID, servers.ShowConsoleOutputOpts{Length: lines}).Extract()
	return text, explain("reading the console of "+name, err)
}

// A cached is a value that is fetched once it is needed. A failure is not kept.
type cached[T comparable] struct {
	mu    sync.Mutex
	value T
}

func (c *cached[T]) get(fetch func() (T, error)) (T, error) {
	var none T
	return c.replace(none, fetch)
}

// replace fetches the value anew, unless another caller has already replaced the stale one.
func (c *cached[T]) replace(stale T, fetch func() (T, error)) (T, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.value != stale {
		return c.value, nil
	}
	fresh, err := fetch()
	if err == nil {
		c.value = fresh
	}
	return fresh, err
}

// poll calls look, less and less often, until it is done or fails.
func poll(ctx context.Context, look func() (done bool, err error)) error {
	const first, longest = 100 * time.Millisecond, 2 * time.Second
	for delay := first; ; delay = min(2*delay, longest) {
		if done, err := look(); done || err != nil {
			return err
		}
		if !pause.For(ctx, delay) {
			return ctx.Err()
		}
	}
}
