package slurm

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spillway/spillway/internal/engines"
	"github.com/spillway/spillway/internal/engines/slurm/cluster"
	"github.com/spillway/spillway/jobs"
)

// mostRefusals allows for a node whose state changed between the listing and the command.
const mostRefusals = 3

// A host is the state of a machine that is a dynamic node.
type host struct {
	size          jobs.Resources // of its type
	memory        int64          // that it has joined with
	inContact     bool           // its agent
	equipped      bool           // it has the key, so its slurmd may register at any moment
	opening, open bool
	refusals      int // by Slurm, to open it
	// paid has the jobs of others that were let onto the node, as false once they have left.
	// funded is when the last of them must end.
	paid   map[string]bool
	funded time.Time
	news   chan struct{} // for its agent, that funded has changed
	busy   bool          // its agent last said that such a job runs
}

// An agentListener hears of a node's agent. The controller is told of it only once the node takes jobs.
type agentListener struct {
	engines.Listener
	m *machine
}

// Found implements engines.Listener. An agent holds no attempts.
func (agentListener) Found([]engines.Held) {}

// Reachable implements engines.Listener.
func (a agentListener) Reachable(yes bool) {
	m := a.m
	m.e.inbox.Put(func() {
		switch m.host.inContact = yes; {
		case m.dismissed:
		case m.announced:
			m.listener.Reachable(yes)
		case !m.host.opening:
			m.host.opening = true
			m.open()
		}
	})
}

// open waits for slurmd to register the node, reserves it and lets it take jobs.
func (m *machine) open() {
	m.e.errand(func() func() {
		node, err := m.pool.reserve(m.name)
		return func() {
			switch {
			case m.dismissed:
			case node == nil && err == nil, errors.Is(err, cluster.ErrBusy):
				m.open()
			case err != nil:
				m.listener.Failed(err, "")
			default:
				m.resume(node)
			}
		}
	})
}

// reserve returns nil if the node has yet to register.
func (p *Pool) reserve(name string) (*cluster.Node, error) {
	nodes, err := p.e.cluster.Nodes(p.e.ctx)
	i := slices.IndexFunc(nodes, func(n cluster.Node) bool { return n.Name == name && n.Partition == p.Partition })
	switch {
	case i >= 0:
		return &nodes[i], p.e.cluster.Reserve(p.e.ctx, name)
	case slices.ContainsFunc(nodes, func(n cluster.Node) bool { return n.Name == name }):
		return nil, fmt.Errorf("its node is not in the partition %s: give that Nodes=ALL, or a NodeSet with Feature=%s", p.Partition, Feature)
	default:
		return nil, err
	}
}

// resume is a step of its own, so that a node which was dismissed meanwhile stays drained.
func (m *machine) resume(node *cluster.Node) {
	m.e.errand(func() func() {
		var err error
		if node.Is("drain", "down") {
			err = m.e.cluster.Resume(m.e.ctx, m.name)
		}
		return func() { m.noteResumption(node, err) }
	})
}

func (m *machine) noteResumption(node *cluster.Node, err error) {
	if m.host.open, m.host.memory = err == nil, node.Memory; err == nil || m.dismissed {
		return
	}
	if !errors.Is(err, cluster.ErrBusy) {
		m.host.refusals++
	}
	if m.host.refusals < mostRefusals {
		m.open()
	} else {
		m.listener.Failed(fmt.Errorf("its node is %s, and Slurm will not open it: %w", strings.Join(node.States, "+"), err), "")
	}
}
