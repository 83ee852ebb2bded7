// Package pools gives each pool of a configuration its provider and its engine.
package pools

import (
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/spillway/spillway/internal/config"
	"github.com/spillway/spillway/internal/controller"
	"github.com/spillway/spillway/internal/engines/hub"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers/gpu"
	"github.com/spillway/spillway/providers/local"
)

// Check refuses a configuration with a pool that can be planned but not run.
func Check(cfg *config.Config) error {
	for i, backend := range cfg.Backends {
		if backend.Provider != config.Local {
			return jobs.Position{File: cfg.Path}.Errorf("pool %s: this version cannot start %s VMs; it can plan and simulate them, and run on local pools",
				cfg.Cloud.Pools[i].Name, backend.Provider)
		}
	}
	return nil
}

// A Set is the pools of a configuration, and the server that their workers dial.
type Set struct {
	Pools  []controller.Pool
	server *http.Server
}

// Open sets up the pools of a configuration that has passed Check. They keep their files in dir.
func Open(cfg *config.Config, dir string) (*Set, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("listening for workers: %w", err)
	}
	workers := hub.New("ws://" + listener.Addr().String())
	set := &Set{server: &http.Server{Handler: workers, ReadHeaderTimeout: 10 * time.Second}}
	go func() { _ = set.server.Serve(listener) }() // it ends when the Set is closed

	gpus := gpu.NewSet(os.Getenv(gpu.Variable))
	for _, pool := range cfg.Cloud.Pools {
		set.Pools = append(set.Pools, controller.Pool{Engine: workers, Provider: &local.Provider{
			Dir:    filepath.Join(dir, "pool-"+url.PathEscape(pool.Name)),
			Worker: []string{self, "worker"},
			Boot:   time.Duration(pool.Boot * float64(time.Second)),
			GPUs:   gpus,
		}})
	}
	return set, nil
}

// Close stops listening.
func (s *Set) Close() error { return s.server.Close() }
