package doctor

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"syscall"

	"github.com/spillway/spillway/internal/config"
	"github.com/spillway/spillway/internal/pools"
	"github.com/spillway/spillway/internal/staging"
	"github.com/spillway/spillway/internal/store"
)

// checkReach sets the pools up as a run would, which shows where their VMs would look for it.
func (r *Report) checkReach(ctx context.Context, cfg *config.Config) {
	if !pools.HasCloud(cfg) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	err := inScratchState(func(dir string, state *store.Store, claim *store.Claim) error {
		set, err := pools.Open(ctx, pools.Options{Config: cfg, State: dir, Store: state, Claim: claim})
		if err != nil {
			return err
		}
		defer set.Close()
		for pool, backend := range cfg.Backends {
			if backend.Provider == config.Local {
				continue
			}
			r.Pools[pool].checkCallback(ctx, set.Callback(pool), set.Faults[pool])
			if bars := set.Pools[pool].Bars; bars != nil {
				r.Pools[pool].checkAccounts(cfg, bars)
			}
			if address := cfg.Backends[pool].Store; address != "" {
				r.Pools[pool].note("store", "this machine can write, read and delete there", staging.Probe(ctx, address, state.Installation()))
			}
		}
		return nil
	})
	if err != nil {
		r.Pools[len(r.Pools)-1].note("reach", "", err)
	}
}

func inScratchState(use func(dir string, state *store.Store, claim *store.Claim) error) error {
	dir, err := os.MkdirTemp("", "spillway-doctor-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	state, err := store.Open(dir)
	if err != nil {
		return err
	}
	defer state.Close()
	claim, err := state.Claim("doctor")
	if err != nil {
		return err
	}
	defer claim.Close()
	return use(dir, state, claim)
}

func (p *Pool) checkCallback(ctx context.Context, address string, fault error) {
	const subject = "reach"
	switch {
	case errors.Is(fault, syscall.EADDRINUSE):
		p.add(subject, Warning, fault.Error()+"; that is as it should be if the service is running")
	case fault != nil:
		if !slices.ContainsFunc(p.Checks, func(c Check) bool { return c.Detail == fault.Error() }) {
			p.note(subject, "", fault)
		}
	default:
		host, _, _ := net.SplitHostPort(address)
		if _, err := net.DefaultResolver.LookupHost(ctx, host); err != nil {
			p.add(subject, Warning, fmt.Sprintf("VMs will dial %s, a name that this machine cannot look up: %v", address, err))
		} else {
			p.add(subject, OK, "VMs will dial "+address+"; only --boot shows that they get through")
		}
	}
}
