// Package doctor checks a configuration against its clouds, before a job depends on it.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/spillway/spillway/internal/config"
	"github.com/spillway/spillway/internal/config/catalog"
	"github.com/spillway/spillway/internal/config/rating"
	"github.com/spillway/spillway/internal/display/terminal"
	"github.com/spillway/spillway/internal/pools"
	"github.com/spillway/spillway/providers"
)

const checkTimeout = 3 * time.Minute

// Examine checks every pool, and starts no VM. It describes the pools that leave their types to
// the cloud, and keeps those for planning.
func Examine(ctx context.Context, cfg *config.Config) *Report {
	r := &Report{Pools: make([]Pool, len(cfg.Backends))}
	for i, backend := range cfg.Backends {
		r.Pools[i] = Pool{Name: cfg.Cloud.Pools[i].Name, Provider: string(backend.Provider)}
		if backend.Provider.IsCloud() {
			r.Pools[i].checkCloud(ctx, cfg, i)
		}
		if backend.Slurm.Used {
			r.Pools[i].checkSlurm(ctx, cfg, i)
		}
	}
	if private := cfg.PrivateCloud; private != nil {
		r.Pools[private.Steward.Pool].checkPrivateCloud(ctx, cfg)
	}
	rating.Apply(cfg)
	gauge := rating.Open(cfg)
	for _, o := range cfg.Cloud.Offers() {
		if !o.Spot {
			r.Pools[o.PoolIndex].add("plans use", OK, describe(&o, gauge))
		}
	}
	r.checkReach(ctx, cfg)
	return r
}

func (p *Pool) checkCloud(ctx context.Context, cfg *config.Config, pool int) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	remote, err := pools.Onlooker(ctx, &cfg.Backends[pool])
	if err != nil {
		p.note("credentials", "", err)
		return
	}
	var undescribed error
	if cfg.Backends[pool].Discovers() {
		warn := func(text string) { undescribed = errors.New(text) }
		if err := catalog.Refresh(ctx, cfg, pool, remote, warn); err != nil {
			undescribed = err
		}
	}
	for _, f := range remote.Check(ctx, cfg.Cloud.Pools[pool].Types) {
		if f.Subject == "quota" && f.Err != nil && !errors.Is(f.Err, providers.ErrQuota) {
			p.add(f.Subject, Warning, "it could not be read: "+f.Err.Error()) // which keeps no VM from starting
		} else {
			p.note(f.Subject, f.Detail, f.Err)
		}
	}
	if undescribed != nil && p.failures() == 0 { // any other failure is the likely cause
		p.note("types", "", undescribed)
	}
}

func describe(o *providers.Offer, gauge *rating.Gauge) string {
	t := o.Type
	parts := []string{t.Name + ": " + terminal.Count(int(t.CPUs), "core")}
	if t.Memory != config.UnlimitedMemory {
		parts = append(parts, humanize.IBytes(uint64(t.Memory)))
	}
	if t.GPUs > 0 {
		parts = append(parts, terminal.Count(int(t.GPUs), "GPU"))
	}
	speed := fmt.Sprintf("%g MIPS", t.MIPS)
	if gauge.Rates(o) && gauge.Speed(o.PoolIndex, t.Name) == 0 {
		speed += " until one is rated"
	}
	if parts = append(parts, speed); t.Max > 0 {
		parts = append(parts, fmt.Sprintf("%d at most", t.Max))
	}
	if o.Pool.Paid {
		parts = append(parts, fmt.Sprintf("%.4g an hour", t.Price))
	}
	if t.SpotPrice > 0 {
		parts = append(parts, fmt.Sprintf("%.4g on the spot market", t.SpotPrice))
	}
	return strings.Join(parts, ", ")
}
