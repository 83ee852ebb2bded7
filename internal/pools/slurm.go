package pools

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/spillway/spillway/internal/config"
	"github.com/spillway/spillway/internal/controller"
	"github.com/spillway/spillway/internal/engines/slurm"
	"github.com/spillway/spillway/internal/engines/slurm/node"
	"github.com/spillway/spillway/internal/engines/slurm/watch"
	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/internal/worker/bootstrap"
	"github.com/spillway/spillway/providers"
)

// runPatience is how long a run's Slurm jobs outlive it. No later run takes them back.
const runPatience = 30 * time.Second

func (s *Set) openSlurm() (err error) {
	o := s.options
	if !slices.ContainsFunc(o.Config.Backends, func(b config.Backend) bool { return b.Slurm.Used }) {
		return nil
	}
	options := slurm.Options{
		Settings: o.Config.Slurm, Hub: s.hub, Dir: o.Claim.Dir, Prefix: controller.VMPrefix(o.Claim.Tag), Program: s.self,
		Rents:    slices.ContainsFunc(o.Config.Backends, func(b config.Backend) bool { return b.Slurm.Used && b.Provider.IsCloud() }),
		Patience: runPatience, Overflows: len(o.Config.Backends) > 1,
	}
	if o.Lasting {
		options.Patience = o.Config.Service.OrphanAfter
	}
	if s.Slurm, err = slurm.New(options); err == nil {
		s.mux.Handle(node.Prefix, s.Slurm.Handler())
	}
	return err
}

// onSlurm opens a pool even with a fault, for the sake of the jobs and nodes that it already has.
func (s *Set) onSlurm(ctx context.Context, pool *providers.Pool, backend *config.Backend, g gate) (opened controller.Pool, fault error) {
	o := slurm.PoolOptions{Name: pool.Name, SlurmSettings: backend.Slurm, Pin: s.identity.Pin()}
	if backend.Provider.IsCloud() {
		o.Program = bootstrap.Program
		if o.Cloud, fault = s.cloud(ctx, pool, backend, g); fault == nil {
			_, fault = s.Slurm.Kit()
		}
	} else if fault = g.err; fault == nil {
		s.callbacks[pool.Name], fault = g.callback(backend)
	}
	o.URL = "wss://" + s.callbacks[pool.Name]
	p := s.Slurm.Pool(o)
	if opened = (controller.Pool{Provider: p, Engine: p, Bars: s.barsFromSlurm}); fault != nil {
		opened.Provider = barred{p, fault}
	}
	return opened, fault
}

func (s *Set) barsFromSlurm(owner string) error {
	account, err := s.Slurm.Account(owner)
	if err == nil && !s.options.Lasting && !Stages(s.options.Config) && int(account.UID) != os.Geteuid() {
		return fmt.Errorf("shared has tasks write in your own folders, which %s cannot: run Spillway as %[1]s, or leave shared out", account.Name)
	}
	return err
}

// Watch adds nodes for the jobs in the partitions that the configuration watches, until ctx ends.
func (s *Set) Watch(ctx context.Context, c *controller.Controller, state *store.Store, warn func(string)) {
	var watchers sync.WaitGroup
	defer watchers.Wait()
	for _, w := range s.options.Config.Slurm.Watches {
		o := watch.Options{Watch: w, Cluster: s.Slurm.Cluster(), Controller: c, Store: state, Warn: warn}
		for i, backend := range s.options.Config.Backends {
			o.Serving = append(o.Serving, backend.Serves(w.Partition) && s.Faults[i] == nil)
		}
		watchers.Go(func() { watch.Run(ctx, o) })
	}
}
