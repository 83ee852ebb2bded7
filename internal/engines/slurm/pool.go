package slurm

import (
	"cmp"
	"time"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/internal/config"
	"github.com/spillway/spillway/internal/engines"
	"github.com/spillway/spillway/providers"
)

// PoolOptions describe one pool to an Engine.
type PoolOptions struct {
	Name string
	config.SlurmSettings
	// Cloud starts the VMs that become nodes, and Program is where they keep Spillway's. With no
	// Cloud, a VM is only a share of the partition's own nodes.
	Cloud   providers.Provider
	Program string
	// URL and Pin are where slots find the Engine's Handler, up to its prefix.
	URL, Pin string
}

// A Pool is both the engines.Engine and the providers.Provider of a pool, since a node must leave
// the cluster before its VM goes.
type Pool struct {
	PoolOptions
	e *Engine
	// crowded, which is the loop's, is when a share was last given up because its tasks did not start.
	crowded time.Time
}

// Pool adds one.
func (e *Engine) Pool(o PoolOptions) *Pool {
	o.Program = cmp.Or(o.Program, e.options.Settings.Program, e.options.Program)
	return &Pool{PoolOptions: o, e: e}
}

// Admit implements engines.Engine.
func (p *Pool) Admit(vm string, l engines.Listener) providers.Join {
	m := p.add(vm, l, false)
	if m.host == nil {
		return providers.Join{}
	}
	return p.e.options.Hub.Admit(vm, agentListener{l, m})
}

// Adopt implements engines.Engine.
func (p *Pool) Adopt(vm string, badge []byte, l engines.Listener) {
	p.e.adopting.Add(1)
	if m := p.add(vm, l, true); m.host != nil {
		p.e.options.Hub.Adopt(vm, badge, agentListener{l, m})
	}
}

func (p *Pool) add(vm string, l engines.Listener, adopted bool) *machine {
	m := newMachine(p, vm, l, adopted)
	p.e.inbox.Put(func() { p.e.machines[vm] = m })
	return m
}

// Dismiss implements engines.Engine. A node's agent stays in contact until Stop, since it would
// power off at once.
func (p *Pool) Dismiss(vm string) { p.e.with(vm, (*machine).dismiss) }

// Run implements engines.Engine.
func (p *Pool) Run(vm string, t *engines.Task) { p.e.with(vm, func(m *machine) { m.run(t) }) }

// Drop implements engines.Engine.
func (p *Pool) Drop(vm string, a autoscaler.Attempt) { p.e.with(vm, func(m *machine) { m.drop(a) }) }

// Rate implements engines.Engine. A share of a partition is on no node in particular, so it gives no answer.
func (p *Pool) Rate(vm string, cores int) {
	if p.Cloud != nil {
		p.e.options.Hub.Rate(vm, cores)
	}
}
