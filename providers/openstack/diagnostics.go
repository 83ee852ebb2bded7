package openstack

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/gophercloud/gophercloud/v2"

	"github.com/spillway/spillway/providers"
)

// readingLife is the seconds after which a reading is too old to measure from.
const readingLife = 3600

// Diagnostics is a providers.Meter that asks Nova about each running guest, which by default needs
// the admin role. Nova has counters, so a guest is known from the second look on. Its memory is
// never known, since libvirt reports what the guest was given.
type Diagnostics struct {
	p *Provider

	mu   sync.Mutex // held through a measurement, so that readings are in order
	last map[string]reading
	// closedUntil spares a cloud that keeps its diagnostics from a member, which is no fault.
	closedUntil time.Time
}

var _ providers.Meter = (*Diagnostics)(nil)

// Diagnostics returns a meter for the cloud that the pool is in.
func (p *Provider) Diagnostics() *Diagnostics { return &Diagnostics{p: p, last: map[string]reading{}} }

// A reading has a counter for each core, disk and network device.
type reading struct {
	at                 float64
	host               string
	since              float64
	cpu, disk, network []float64
	err                error
}

// Measure implements providers.Meter. It fails only if no guest could be read. If it runs out of
// time, the guests that it missed come first in the next.
func (d *Diagnostics) Measure(ctx context.Context, guests []providers.Guest) (usage []providers.Usage, err error) {
	c, err := d.p.Connection(ctx)
	if err != nil {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if time.Now().Before(d.closedUntil) {
		return nil, nil
	}
	oldest := unixSeconds(time.Now()) - readingLife
	maps.DeleteFunc(d.last, func(_ string, r reading) bool { return r.at < oldest })
	var running []*providers.Guest
	for i := range guests {
		if g := &guests[i]; g.State == providers.Active {
			running = append(running, g)
		}
	}
	slices.SortStableFunc(running, func(a, b *providers.Guest) int { return cmp.Compare(d.last[a.ID].at, d.last[b.ID].at) })
	readings, _ := inParallel(ctx, running, func(ctx context.Context, g *providers.Guest) (reading, error) { return c.read(ctx, g), nil })
	var worked bool
	for i, r := range readings {
		id := running[i].ID
		switch {
		case errors.Is(r.err, errNotRunning):
			delete(d.last, id)
		case r.err != nil:
			err = cmp.Or(err, r.err)
		default:
			if u, known := r.usageSince(d.last[id]); known {
				u.VM = id
				usage = append(usage, u)
			}
			d.last[id], worked = r, true
		}
	}
	switch {
	case worked:
		return usage, nil
	case c.keptFromMember(err):
		d.closedUntil = time.Now().Add(time.Hour)
		return nil, nil
	default:
		return nil, err
	}
}

func (c *Connection) keptFromMember(err error) bool {
	return errors.Is(err, providers.ErrConfig) && !c.isAdmin()
}

var errNotRunning = errors.New("the server is not running")

func (c *Connection) read(ctx context.Context, g *providers.Guest) reading {
	found, err := fetch[struct {
		CPUs  []struct{ Time *float64 } `json:"cpu_details"`
		Disks []struct {
			Read    *float64 `json:"read_bytes"`
			Written *float64 `json:"write_bytes"`
		} `json:"disk_details"`
		NICs []struct {
			Received *float64 `json:"rx_octets"`
			Sent     *float64 `json:"tx_octets"`
		} `json:"nic_details"`
	}](ctx, c.Compute, "servers/%s/diagnostics", url.PathEscape(g.ID))
	if notFound(err) || gophercloud.ResponseCodeIs(err, http.StatusConflict) {
		return reading{err: errNotRunning}
	}
	r := reading{at: unixSeconds(time.Now()), host: g.Host, since: g.Since, err: explain("reading the diagnostics of "+g.Name, err)}
	for _, cpu := range found.CPUs {
		r.cpu = append(r.cpu, counter(cpu.Time))
	}
	for _, disk := range found.Disks {
		r.disk = append(r.disk, counter(disk.Read), counter(disk.Written))
	}
	for _, nic := range found.NICs {
		r.network = append(r.network, counter(nic.Received), counter(nic.Sent))
	}
	return r
}

func counter(value *float64) float64 {
	if value == nil {
		return providers.Unknown
	}
	return *value
}

// usageSince knows nothing across a restart or a migration, at which the counters begin again.
func (r reading) usageSince(before reading) (u providers.Usage, known bool) {
	const nanosecond = 1e-9
	seconds := r.at - before.at
	cpu := rateOf(before.cpu, r.cpu, seconds)
	if cpu < 0 || slices.Max(r.cpu) == 0 || r.host != before.host || r.since != before.since {
		return u, false
	}
	return providers.Usage{
		From: before.at, To: r.at, CPU: cpu * nanosecond, Memory: providers.Unknown,
		Disk: rateOf(before.disk, r.disk, seconds), Network: rateOf(before.network, r.network, seconds),
	}, true
}

// rateOf is Unknown unless every counter was read both times, and none has gone back.
func rateOf(before, after []float64, seconds float64) (rate float64) {
	if len(before) != len(after) || len(after) == 0 || seconds <= 0 {
		return providers.Unknown
	}
	for i := range after {
		if before[i] < 0 || after[i] < before[i] {
			return providers.Unknown
		}
		rate += (after[i] - before[i]) / seconds
	}
	return rate
}
