// Package pools gives each pool of a configuration its provider and its engine, and listens for
// their workers.
package pools

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"github.com/spillway/spillway/internal/certs"
	"github.com/spillway/spillway/internal/config"
	"github.com/spillway/spillway/internal/controller"
	"github.com/spillway/spillway/internal/engines/hub"
	"github.com/spillway/spillway/internal/engines/protocol"
	"github.com/spillway/spillway/internal/engines/slurm"
	"github.com/spillway/spillway/internal/staging"
	"github.com/spillway/spillway/internal/staging/wire"
	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/internal/worker/bootstrap"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/units"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/gpu"
	"github.com/spillway/spillway/providers/local"
)

// Options say whose pools to open.
type Options struct {
	Config *config.Config
	State  string // the state directory
	Store  *store.Store
	Claim  *store.Claim
	Depot  *staging.Depot // nil if nothing is staged
	// Lasting has workers wait for a controller that restarts.
	Lasting bool
	// Standby is from Warm, and for the caller to close.
	Standby *local.Standby
}

// A Set is the pools of a configuration, and the listeners that their workers dial.
type Set struct {
	Pools []controller.Pool
	// Faults says, by pool, why it can start no VM, or holds nil.
	Faults []error
	// Slurm is nil unless some pool uses it.
	Slurm *slurm.Engine

	options  Options
	self     string
	hub      *hub.Hub
	mux      *http.ServeMux
	identity *certs.Identity // nil for a run on this machine alone
	doors    []*door
	programs *bootstrap.Programs

	undertakers []func(needed bool)
	callbacks   map[string]string // by pool
}

// HasCloud reports whether some pool's VMs are other machines.
func HasCloud(cfg *config.Config) bool {
	return slices.ContainsFunc(cfg.Backends, func(b config.Backend) bool { return b.Provider != config.Local })
}

// Stages reports whether some pool's tasks cannot see a job's folder.
func Stages(cfg *config.Config) bool {
	return slices.ContainsFunc(cfg.Backends, func(b config.Backend) bool { return b.Provider != config.Local && !b.Slurm.Shared })
}

// OpenDepot opens the stores of a configuration's pools, and the one at home, whose URL may be "".
func OpenDepot(ctx context.Context, cfg *config.Config, state *store.Store, dir, home string) (*staging.Depot, error) {
	stores, prices := map[string]string{}, map[string]float64{}
	for i, backend := range cfg.Backends {
		pool := &cfg.Cloud.Pools[i]
		stores[pool.Name], prices[pool.Name] = backend.Store, pool.EgressPerGB
	}
	return staging.Open(ctx, state, staging.Options{Home: home, State: dir, Pools: stores, EgressPerGB: prices})
}

// Warm has a worker load while the state directory is opened, if the first pool is this machine.
// Otherwise it returns nil, and leaves any error to those who open the directory and the pools.
func Warm(cfg *config.Config, state string) *local.Standby {
	if cfg.Backends[0].Provider != config.Local {
		return nil
	}
	self, err := os.Executable()
	if err != nil {
		return nil
	}
	dir, err := store.StandbyDir(state)
	if err != nil {
		return nil
	}
	return local.Warm(workerCommand(self), dir)
}

func workerCommand(self string) []string { return []string{self, "worker"} }

// Open sets up every pool that it can, and calls no cloud. Workers get no answer before Serve.
func Open(ctx context.Context, o Options) (s *Set, err error) {
	s = &Set{options: o, mux: http.NewServeMux(), callbacks: map[string]string{}}
	if s.self, err = os.Executable(); err != nil {
		return nil, err
	}
	if err := s.listenAtHome(); err != nil {
		return nil, fmt.Errorf("listening for workers: %w", err)
	}
	s.mux.Handle(protocol.Path, s.hub)
	if o.Depot != nil {
		s.mux.Handle(wire.Prefix, o.Depot.Handler())
	}
	if err := s.openSlurm(); err != nil {
		s.Close()
		return nil, err
	}
	gpus, gate := gpu.NewSet(os.Getenv(gpu.Variable)), s.openGate()
	for i, backend := range o.Config.Backends {
		pool, opened := &o.Config.Cloud.Pools[i], controller.Pool{Engine: s.hub}
		var fault error
		switch {
		case backend.Provider == config.Local:
			opened.Provider, fault = s.local(pool, gpus)
		case backend.Slurm.Used:
			opened, fault = s.onSlurm(ctx, pool, &backend, gate)
		default:
			opened.Provider, fault = s.cloud(ctx, pool, &backend, gate)
		}
		s.Pools, s.Faults = append(s.Pools, opened), append(s.Faults, fault)
	}
	return s, nil
}

func (s *Set) local(pool *providers.Pool, gpus *gpu.Set) (providers.Provider, error) {
	p := &local.Provider{
		Dir:    filepath.Join(s.options.Claim.Dir, "pool-"+url.PathEscape(pool.Name)),
		Worker: workerCommand(s.self), Standby: s.options.Standby, Boot: units.Seconds(pool.Boot), GPUs: gpus,
	}
	if s.options.Lasting {
		p.Patience = s.options.Config.Service.OrphanAfter
	}
	if err := p.Inherit(); err != nil {
		return barred{unreachable{err}, err}, err
	}
	return p, nil
}

// Check returns a *jobs.Error for each pool that can start no VM, or run no task for whoever runs Spillway.
func (s *Set) Check() (err error) {
	cfg := s.options.Config
	for i, fault := range s.Faults {
		if fault == nil && s.Pools[i].Bars != nil {
			fault = s.Pools[i].Bars("")
		}
		if fault != nil {
			err = errors.Join(err, jobs.Position{File: cfg.Path}.Errorf("pool %s: %w", cfg.Cloud.Pools[i].Name, fault))
		}
	}
	return err
}

// Serve begins to answer workers.
func (s *Set) Serve(log *slog.Logger) {
	for _, d := range s.doors {
		go d.serve(log)
	}
}

// Close stops listening, and leaves any VM that remains to its pool's undertaker.
func (s *Set) Close() {
	for _, part := range s.undertakers {
		left, err := s.options.Store.VMs(s.options.Claim.Tag)
		part(err != nil || len(left) > 0)
	}
	for _, d := range s.doors {
		d.close()
	}
	if s.Slurm != nil {
		s.Slurm.Close()
	}
	if s.programs != nil {
		s.programs.Close()
	}
}
