package config

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spillway/spillway/jobs/units"
	"github.com/spillway/spillway/jobs/yamlfile"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/sla"
)

const usualMaxWait = 2 * time.Minute

// A Cluster holds what all the pools that use Slurm share. Its paths are "" unless they are stated.
type Cluster struct {
	Conf, MungeKey string
	Program        string            // Spillway's, on the cluster's own nodes
	Accounts       map[string]string // by Spillway's user
	Sbatch         []string          // options for every submission
	Watches        []Watch
}

// A Watch has the service add nodes for the jobs that wait in a partition.
type Watch struct {
	Partition string
	Policy    sla.Policy
	Budget    *float64 // for a calendar month
	// MaxWait gives the jobs that have no deadline a time by which to start. Zero gives them none.
	MaxWait time.Duration
}

// SlurmSettings are a pool's own.
type SlurmSettings struct {
	Used      bool // its tasks go through Slurm
	Partition string
	// Shared says that the nodes see a job's folder, so that nothing need be staged.
	Shared bool
	// MaxWait is how long a job in a hurry waits in the queue before it looks elsewhere.
	MaxWait time.Duration
}

// Serves reports whether a pool's VMs become nodes of a partition.
func (b *Backend) Serves(partition string) bool {
	return b.Provider.IsCloud() && b.Slurm.Used && b.Slurm.Partition == partition
}

func (b *Backend) partitionFields() yamlfile.Fields {
	return yamlfile.Fields{
		"shared":   yamlfile.Set(&b.Slurm.Shared, yamlfile.Bool),
		"max_wait": yamlfile.Set(&b.Slurm.MaxWait, parseSpan),
		"callback": yamlfile.Set(&b.Callback, parseCallback),
	}
}

func parseEngine(name string) (slurm bool, err error) {
	if engine := strings.ToLower(strings.TrimSpace(name)); engine == "worker" || engine == string(Slurm) {
		return engine == string(Slurm), nil
	}
	return false, fmt.Errorf("unknown engine %q: use worker or slurm", name)
}

// settleEngine checks a pool's keys for Slurm against each other, and fills in what they imply.
func (b *Backend) settleEngine(n yamlfile.Node, pool *providers.Pool) error {
	s := &b.Slurm
	if b.Provider == Slurm && n.Get("engine").IsNull() {
		s.Used = true
	}
	if s.MaxWait == 0 && s.Used {
		s.MaxWait = usualMaxWait
	}
	switch {
	case b.Provider == Slurm && !s.Used:
		return n.Errorf("pool %q is a Slurm partition, so its engine can only be slurm", pool.Name)
	case b.Provider == Slurm && pool.Paid:
		return n.Errorf("pool %q is a Slurm partition, which is private, so its types cannot have prices", pool.Name)
	case b.Provider == Local && s.Used:
		return n.Errorf("pool %q is local, so it has no VMs to make nodes of: to use a partition's own nodes, write provider: slurm", pool.Name)
	case s.Used && s.Partition == "":
		return n.Errorf("pool %q uses Slurm, so it needs a partition", pool.Name)
	case s.Used && pool.SharesCores:
		return n.Errorf("pool %q uses Slurm, which gives each task cores of its own, so it cannot have share_cores", pool.Name)
	case !s.Used && s.Partition != "":
		return n.Errorf("pool %q names a partition, so it needs engine: slurm", pool.Name)
	}
	return nil
}

// parseWord takes a name that Slurm's commands will not read as a list, an option or a setting.
func parseWord(text string) (string, error) {
	text = strings.TrimSpace(text)
	if text == "" || text[0] == '-' || strings.ContainsAny(text, ",=+*[] \t\r\n") {
		return "", fmt.Errorf("expected one name, not %q", text)
	}
	return text, nil
}

func (c *Config) readCluster(n yamlfile.Node) error {
	s := &c.Slurm
	return yamlfile.Fields{
		"conf":      yamlfile.Set(&s.Conf, c.parsePath),
		"munge_key": yamlfile.Set(&s.MungeKey, c.parsePath),
		"program":   yamlfile.Set(&s.Program, c.parsePath),
		"accounts":  setByUser(&s.Accounts, "account", parseWord),
		"sbatch":    yamlfile.SetList(&s.Sbatch, readOption),
		"watch":     yamlfile.SetList(&s.Watches, readWatch),
	}.Decode(n, "slurm")
}

func readOption(n yamlfile.Node) (string, error) {
	option, err := readName(n)
	if err == nil && !strings.HasPrefix(option, "--") {
		err = fmt.Errorf("expected a long option with its value, such as --account=physics, not %q", option)
	}
	return option, err
}

func readWatch(n yamlfile.Node) (w Watch, err error) {
	err = yamlfile.Fields{
		"partition": yamlfile.Set(&w.Partition, parseWord),
		"policy":    yamlfile.Set(&w.Policy, sla.ParsePolicy),
		"budget":    yamlfile.SetOptional(&w.Budget, units.ParseMoney),
		"max_wait":  yamlfile.Set(&w.MaxWait, parseSpan),
	}.Decode(n, "a watch")
	if err == nil && w.Partition == "" {
		err = n.Errorf("a watch needs a partition")
	}
	return w, err
}

// checkWatches makes sure that each has pools to start nodes in, and a cap on what they may cost.
func (c *Config) checkWatches(list yamlfile.Node) error {
	for i, n := range list.Items() {
		w, served := c.Slurm.Watches[i], false
		if slices.ContainsFunc(c.Slurm.Watches[:i], func(earlier Watch) bool { return earlier.Partition == w.Partition }) {
			return n.Errorf("the partition %s is watched twice", w.Partition)
		}
		for p, pool := range c.Cloud.Pools {
			serves := c.Backends[p].Serves(w.Partition)
			if served = served || serves; serves && pool.Paid && w.Budget == nil {
				return n.Errorf("pool %q is paid, so the watch on %s needs a budget: the most that it may spend in a month", pool.Name, w.Partition)
			}
		}
		if !served {
			return n.Errorf("no pool can add nodes to %s: give an openstack or ec2 pool engine: slurm and partition: %[1]s", w.Partition)
		}
	}
	return nil
}
