// Package catalog gives a pool the VM types and prices that its configuration leaves to its cloud.
// Whatever runs for real asks the cloud, and keeps the answer for what plans offline.
package catalog

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/spillway/spillway/internal/config"
	"github.com/spillway/spillway/internal/config/cache"
	"github.com/spillway/spillway/providers"
)

const (
	askTimeout = time.Minute
	staleAfter = 7 * 24 * time.Hour
)

// ErrNotAsked means that Recall has no answer to go by.
var ErrNotAsked = errors.New("its types are not known yet")

// An entry is a cloud's answer.
type entry struct {
	Asked time.Time `json:"asked"`
	// Region is set if the provider tells it. It may have come from the environment.
	Region string           `json:"region"`
	Types  []providers.Type `json:"types"`
}

type question struct {
	Site       config.Site
	Names      []string
	WholeQuota bool `json:",omitzero"`
}

func slot(cfg *config.Config, pool int) cache.Slot[entry] {
	return cache.At[entry]("types", question{cfg.Site(pool), cfg.Backends[pool].Stated.Names(), cfg.Backends[pool].OpenStack.WholeQuota})
}

// Recall describes every pool by its cloud's last answer. It never touches the network.
func Recall(cfg *config.Config, warn func(string)) error {
	for pool := range cfg.Backends {
		if !cfg.Backends[pool].Discovers() {
			continue
		}
		name := cfg.Cloud.Pools[pool].Name
		last, found := slot(cfg, pool).Load()
		if !found {
			return cfg.Backends[pool].Stated.At.Errorf("pool %q: %w: run `spillway doctor` once "+
				"to ask its cloud, or state each type's %s", name, ErrNotAsked, needs(&cfg.Backends[pool]))
		}
		if err := cfg.Describe(pool, last.Types); err != nil {
			return err
		}
		if time.Since(last.Asked) > staleAfter {
			warn(fmt.Sprintf("the types of pool %s are as its cloud gave them %s; `spillway doctor` asks again", name, humanize.Time(last.Asked)))
		}
	}
	return nil
}

func needs(b *config.Backend) string {
	keys := []string{"name", "cpus"}
	if b.Provider == config.EC2 {
		keys = append(keys, "price")
	}
	if b.Stated.Spot {
		keys = append(keys, "spot_price")
	}
	return strings.Join(keys, ", ")
}

// RefreshAll calls Refresh for every pool that needs it.
func RefreshAll(ctx context.Context, cfg *config.Config, open func(context.Context, *config.Backend) (providers.Remote, error), warn func(string)) error {
	for pool := range cfg.Backends {
		if !cfg.Backends[pool].Discovers() {
			continue
		}
		remote, err := open(ctx, &cfg.Backends[pool])
		if err != nil {
			return fmt.Errorf("pool %s: %w", cfg.Cloud.Pools[pool].Name, err)
		}
		if err := Refresh(ctx, cfg, pool, remote, warn); err != nil {
			return err
		}
	}
	return nil
}

// Refresh describes a pool that Discovers by asking its cloud. If that fails the last answer
// stands in, so that one cloud's outage does not keep a service from starting.
func Refresh(ctx context.Context, cfg *config.Config, pool int, remote providers.Remote, warn func(string)) error {
	name, kept := cfg.Cloud.Pools[pool].Name, slot(cfg, pool)
	answer := entry{Asked: time.Now()}
	if located, ok := remote.(interface{ Region() string }); ok {
		answer.Region = located.Region()
	}
	err := ask(ctx, cfg, pool, remote, &answer)
	if err == nil {
		if err := kept.Save(answer); err != nil {
			warn(fmt.Sprintf("could not keep the types of pool %s for plan and simulate: %v", name, err))
		}
		return nil
	}
	last, found := kept.Load()
	if !found || last.Region != answer.Region || ctx.Err() != nil || cfg.Describe(pool, last.Types) != nil {
		return err
	}
	warn(fmt.Sprintf("%v; using the answer of %s", err, humanize.Time(last.Asked)))
	return nil
}

func ask(ctx context.Context, cfg *config.Config, pool int, remote providers.Remote, answer *entry) (err error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	if answer.Types, err = remote.Types(ctx, cfg.Backends[pool].Stated.Names()); err != nil {
		return fmt.Errorf("asking for the types of pool %s: %w", cfg.Cloud.Pools[pool].Name, err)
	}
	return cfg.Describe(pool, answer.Types)
}
