package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spillway/spillway/jobs"
)

// A Node is one node in one of its partitions.
type Node struct {
	Name, Partition string
	States          []string // such as idle and drain
	jobs.Resources
	IdleCPUs int32
}

// Is reports whether the node is in any of some states.
func (n *Node) Is(states ...string) bool {
	return slices.ContainsFunc(n.States, func(state string) bool { return slices.Contains(states, state) })
}

// Works reports whether Slurm will give the node jobs, once it has room.
func (n *Node) Works() bool {
	return !n.Is("down", "drain", "fail", "future", "maint", "maintenance", "reserved", "not_responding", "invalid_reg", "unknown")
}

// Nodes lists each node once for each of its partitions. Callers share the listing.
func (c *Cluster) Nodes(ctx context.Context) ([]Node, error) { return c.nodes.get(ctx) }

func (c *Cluster) readNodes(ctx context.Context) ([]Node, error) {
	return table(ctx, c, []column[Node]{
		{"NodeList", func(n *Node, s string) { n.Name = s }},
		{"PartitionName", func(n *Node, s string) { n.Partition = s }},
		{"StateComplete", func(n *Node, s string) { n.States = strings.Split(strings.ToLower(s), "+") }},
		{"CPUs", func(n *Node, s string) { n.CPUs = int32(number(s)) }},
		{"CPUsState", func(n *Node, s string) { n.IdleCPUs = int32(number(s[strings.IndexByte(s, '/')+1:])) }}, // allocated/idle/other/total
		{"Memory", func(n *Node, s string) { n.Memory = number(s) << 20 }},
		{"Gres", func(n *Node, s string) { n.GPUs = parseGPUs(s) }},
	}, "sinfo", "--Node")
}

// A Partition is its limits on time, which are zero where it sets none.
type Partition struct {
	MaxTime, DefaultTime time.Duration
	// OverTime is its OverTimeLimit, as slurm.conf would have it, or "" if that is the cluster's.
	OverTime string
}

// Partition describes one.
func (c *Cluster) Partition(ctx context.Context, name string) (p Partition, err error) {
	out, err := c.run(ctx, "scontrol", "--all", "--oneliner", "show", "partition", name)
	for _, item := range strings.Fields(out) {
		switch key, value, _ := strings.Cut(item, "="); key {
		case "MaxTime":
			p.MaxTime = parseSpan(value)
		case "DefaultTime":
			p.DefaultTime = parseSpan(value)
		case "OverTimeLimit":
			p.OverTime = strings.TrimPrefix(value, "NONE")
		}
	}
	return p, err
}

// Overrun returns how long a partition's jobs can outlive their time limits.
func (c *Cluster) Overrun(ctx context.Context, partition string) (time.Duration, error) {
	const checkedEvery = 30 * time.Second // by slurmctld
	p, err := c.Partition(ctx, partition)
	if err != nil {
		return 0, err
	}
	settings, err := c.Settings(ctx)
	if p.OverTime == "" {
		p.OverTime = settings["OverTimeLimit"]
	}
	if strings.EqualFold(p.OverTime, "UNLIMITED") {
		return 0, fmt.Errorf("the OverTimeLimit of %s is unlimited, so no budget could cover its jobs", partition)
	}
	return time.Duration(number(p.OverTime))*time.Minute + time.Duration(number(settings["KillWait"]))*time.Second + checkedEvery, err
}

func (c *Cluster) control(ctx context.Context, args ...string) error {
	_, err := c.run(ctx, "scontrol", args...)
	return err
}

// unlessSaid drops an error that has a phrase in it.
func unlessSaid(err error, phrase string) error {
	if err != nil && strings.Contains(err.Error(), phrase) {
		return nil
	}
	return err
}

// Reserve puts a node in a reservation of the same name, so that only the jobs that name it run there.
func (c *Cluster) Reserve(ctx context.Context, node string) error {
	err := c.control(ctx, "create", "reservation", "ReservationName="+node, "Nodes="+node,
		"Users=root", "StartTime=now", "Duration=infinite", "Flags=IGNORE_JOBS")
	if err != nil && !errors.Is(err, ErrBusy) && c.control(ctx, "show", "reservation", node) == nil {
		return nil
	}
	return err
}

// Invite lets a user's jobs name a node's reservation.
func (c *Cluster) Invite(ctx context.Context, node, user string) error {
	return c.control(ctx, "update", "ReservationName="+node, "Users+="+user)
}

// Resume lets a drained node take jobs.
func (c *Cluster) Resume(ctx context.Context, node string) error {
	return c.control(ctx, "update", "NodeName="+node, "State=RESUME")
}

const noSuchNode = "Invalid node name"

// Drain keeps new jobs off a node, if there is one of that name.
func (c *Cluster) Drain(ctx context.Context, node string) error {
	return unlessSaid(c.control(ctx, "update", "NodeName="+node, "State=DRAIN", "Reason=Spillway is releasing it"), noSuchNode)
}

// Down ends a node's jobs at once, and puts those that allow it back in the queue.
func (c *Cluster) Down(ctx context.Context, node string) error {
	return unlessSaid(c.control(ctx, "update", "NodeName="+node, "State=DOWN", "Reason=its VM is gone"), noSuchNode)
}

// Delete removes what is left of a node and its reservation. Slurm refuses while a job uses either.
func (c *Cluster) Delete(ctx context.Context, node string) error {
	if err := unlessSaid(c.control(ctx, "delete", "ReservationName="+node), "reservation is invalid"); err != nil {
		return err
	}
	return unlessSaid(c.control(ctx, "delete", "NodeName="+node), noSuchNode)
}
