// Package workertest runs real workers within a test's own process.
package workertest

import (
	"context"
	"os"
	"sync"

	"github.com/spillway/spillway/internal/worker"
	"github.com/spillway/spillway/providers"
)

// A Provider has goroutines for VMs.
type Provider struct{ stops sync.Map }

// Start implements providers.Provider.
func (p *Provider) Start(_ context.Context, r providers.Request) error {
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		_ = worker.Run(ctx, worker.Config{Join: r.Join, Environ: os.Environ(), Sweeper: []string{"true"}})
	})
	p.stops.Store(r.Name, func() { stop(); running.Wait() })
	return nil
}

// Stop implements providers.Provider.
func (p *Provider) Stop(_ context.Context, name string) error {
	if stop, ok := p.stops.LoadAndDelete(name); ok {
		stop.(func())()
	}
	return nil
}

// List implements providers.Provider.
func (p *Provider) List(context.Context) (listed []providers.Instance, _ error) {
	for name := range p.stops.Range {
		listed = append(listed, providers.Instance{Name: name.(string)})
	}
	return listed, nil
}

// Console implements providers.Provider.
func (*Provider) Console(context.Context, string) (string, error) { return "", nil }
