package slurm

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spillway/spillway/internal/engines"
	"github.com/spillway/spillway/internal/engines/slurm/cluster"
	"github.com/spillway/spillway/providers"
)

// crowdedWaits is for how many times its max_wait a partition is left alone after tasks have waited
// there in vain, unless it is seen to have room.
const crowdedWaits = 10

// Start implements providers.Provider.
func (p *Pool) Start(ctx context.Context, r providers.Request) error {
	var listener engines.Listener
	var crowded bool
	p.e.ask(func() {
		if m := p.e.machines[r.Name]; m != nil {
			if listener = m.listener; m.host != nil {
				m.host.size = r.Type.Resources
			}
		}
		crowded = time.Since(p.crowded) < crowdedWaits*p.MaxWait
	})
	switch {
	case listener == nil:
		return fmt.Errorf("the VM %s was not admitted", r.Name)
	case p.Cloud != nil:
		return p.Cloud.Start(ctx, r)
	case crowded && !p.hasRoom(ctx):
		return fmt.Errorf("%w: the partition %s is full", providers.ErrNoCapacity, p.Partition)
	}
	if err := listener.Enroll([]byte(p.Partition)); err != nil {
		return err
	}
	listener.Reachable(true)
	return nil
}

// hasRoom reports whether the partition has idle cores, and no job that waits for them.
func (p *Pool) hasRoom(ctx context.Context) bool {
	nodes, _ := p.e.cluster.Nodes(ctx) // a cluster that does not answer has no room
	if !slices.ContainsFunc(nodes, func(n cluster.Node) bool { return n.Partition == p.Partition && n.Works() && n.IdleCPUs > 0 }) {
		return false
	}
	queue, err := p.e.cluster.Queue(ctx)
	return err == nil && !slices.ContainsFunc(queue, func(job cluster.Job) bool {
		return job.State == cluster.Pending && job.Reason == "Resources" && slices.Contains(job.Partitions, p.Partition)
	})
}

// Stop implements providers.Provider. It fails rather than take a node from under someone's job.
func (p *Pool) Stop(ctx context.Context, name string) error {
	p.Dismiss(name)
	var err error
	if p.Cloud == nil {
		err = p.e.endSlots(ctx, name)
	} else {
		err = p.stopNode(ctx, name)
	}
	if err == nil {
		p.e.inbox.Put(func() { delete(p.e.machines, name) })
	}
	return err
}

// List implements providers.Provider.
func (p *Pool) List(ctx context.Context) (instances []providers.Instance, err error) {
	if p.Cloud != nil {
		p.e.inbox.Put(p.e.sweepIfDue)
		return p.Cloud.List(ctx)
	}
	p.e.ask(func() {
		for _, m := range p.e.machines {
			if m.pool == p {
				instances = append(instances, providers.Instance{Name: m.name})
			}
		}
	})
	return instances, nil
}

// Console implements providers.Provider.
func (p *Pool) Console(ctx context.Context, name string) (string, error) {
	if p.Cloud == nil {
		return "", nil
	}
	return p.Cloud.Console(ctx, name)
}
