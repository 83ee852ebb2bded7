// Package pools gives each pool of a configuration its provider and its engine.
package pools

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/spillway/spillway/internal/config"
	"github.com/spillway/spillway/internal/controller"
	"github.com/spillway/spillway/internal/engines"
	"github.com/spillway/spillway/internal/engines/hub"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/gpu"
	"github.com/spillway/spillway/providers/local"
)

// Check refuses a configuration with a pool that can be planned but not run.
func Check(cfg *config.Config) error {
	for i, backend := range cfg.Backends {
		if err := check(backend); err != nil {
			return jobs.Position{File: cfg.Path}.Errorf("pool %s: %w", cfg.Cloud.Pools[i].Name, err)
		}
	}
	return nil
}

func check(backend config.Backend) error {
	if backend.Provider != config.Local {
		return fmt.Errorf("this version cannot start %s VMs; it can plan and simulate them, and run on local pools", backend.Provider)
	}
	return nil
}

// Build sets up every pool that it can, and says by pool why it could not. They keep their files in
// dir. Local workers outlive their controller by patience.
func Build(cfg *config.Config, dir string, engine engines.Engine, patience time.Duration) (built []controller.Pool, faults []error) {
	self, lost := os.Executable()
	gpus := gpu.NewSet(os.Getenv(gpu.Variable))
	for i, pool := range cfg.Cloud.Pools {
		here := &local.Provider{
			Dir:      filepath.Join(dir, "pool-"+url.PathEscape(pool.Name)),
			Worker:   []string{self, "worker"},
			Boot:     time.Duration(pool.Boot * float64(time.Second)),
			GPUs:     gpus,
			Patience: patience,
		}
		provider, fault := providers.Provider(here), cmp.Or(check(cfg.Backends[i]), lost, here.Inherit())
		if fault != nil {
			provider = unusable{fault}
		}
		built, faults = append(built, controller.Pool{Engine: engine, Provider: provider}), append(faults, fault)
	}
	return built, faults
}

// A Set is the pools of a configuration, and the server that their workers dial.
type Set struct {
	Pools  []controller.Pool
	server *http.Server
}

// Open sets up the pools of a configuration for one run. They keep their files in dir.
func Open(cfg *config.Config, dir string) (*Set, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("listening for workers: %w", err)
	}
	workers := hub.New("ws://" + listener.Addr().String())
	built, faults := Build(cfg, dir, workers, 0)
	if err := errors.Join(faults...); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	set := &Set{Pools: built, server: &http.Server{Handler: workers, ReadHeaderTimeout: 10 * time.Second}}
	go func() { _ = set.server.Serve(listener) }() // it ends when the Set is closed
	return set, nil
}

// Close stops listening.
func (s *Set) Close() error { return s.server.Close() }
