package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spillway/spillway/internal/config"
	"github.com/spillway/spillway/internal/display/terminal"
	"github.com/spillway/spillway/internal/engines/slurm/cluster"
	"github.com/spillway/spillway/providers"
)

// checkSlurm submits nothing.
func (p *Pool) checkSlurm(ctx context.Context, cfg *config.Config, pool int) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	backend, slurm := &cfg.Backends[pool], cluster.New(cfg.Slurm.Conf, true)
	settings, err := slurm.Settings(ctx)
	if p.note("slurm", "the cluster "+settings["ClusterName"]+" answers, and has version "+settings["SLURM_VERSION"], err); err != nil {
		return
	}
	name := backend.Slurm.Partition
	partition, err := slurm.Partition(ctx, name)
	nodes, unlisted := slurm.Nodes(ctx)
	members := slices.DeleteFunc(slices.Clone(nodes), func(n cluster.Node) bool { return n.Partition != name })
	if err = cmp.Or(err, unlisted); err == nil && !backend.Provider.IsCloud() {
		err = checkTypes(cfg.Cloud.Pools[pool].Types, members)
	}
	if p.note("partition", name+" has "+terminal.Count(len(members), "node"), err); err != nil || !backend.Provider.IsCloud() {
		return
	}
	p.note("dynamic nodes", "slurm.conf allows them", checkDynamic(settings, nodes, cfg.Cloud.Pools[pool].MaxVMs))
	if !slices.ContainsFunc(cfg.Slurm.Watches, func(w config.Watch) bool { return w.Partition == name }) {
		return
	}
	if _, err := slurm.Overrun(ctx, name); err == nil && partition.DefaultTime+partition.MaxTime == 0 {
		p.add("watch", Warning, "jobs that give no --time will get no paid node, since "+name+" has no DefaultTime")
	} else {
		p.note("watch", "every job in "+name+" has a time limit", err)
	}
}

func checkTypes(types []providers.Type, nodes []cluster.Node) error {
	for _, t := range types {
		if t.Memory == config.UnlimitedMemory {
			t.Memory = 0
		}
		if !slices.ContainsFunc(nodes, func(n cluster.Node) bool { return n.Covers(t.Resources) }) {
			return fmt.Errorf("none of its nodes has the cores, memory and GPUs of the type %s", t.Name)
		}
	}
	return nil
}

func checkDynamic(settings map[string]string, nodes []cluster.Node, wanted int) error {
	const first, needsNoHelp = "22.05", "23.11" // from which on slurmctld passes nodes' addresses on
	version, names := settings["SLURM_VERSION"], map[string]bool{}
	if version < first {
		return errors.New("they need Slurm " + first + " or later")
	}
	for _, n := range nodes {
		if !n.Is("dynamic_norm") {
			names[n.Name] = true
		}
	}
	most, _ := strconv.Atoi(settings["MaxNodeCount"])
	var lacking []string
	need := func(met bool, setting string) {
		if !met {
			lacking = append(lacking, setting)
		}
	}
	least := len(names) + max(wanted, 1)
	need(most >= least, fmt.Sprintf("MaxNodeCount=%d or more", least))
	need(settings["SelectType"] == "select/cons_tres", "SelectType=select/cons_tres")
	need(settings["AuthType"] == "auth/munge" && !strings.Contains(settings["AuthInfo"], "/"), "AuthType=auth/munge, at its usual socket")
	need(version >= needsNoHelp || settings["TreeWidth"] == "65533", "TreeWidth=65533")
	need(version >= needsNoHelp || strings.Contains(settings["SlurmctldParameters"], "cloud_reg_addrs"), "SlurmctldParameters=cloud_reg_addrs")
	if len(lacking) > 0 {
		return errors.New("slurm.conf needs " + strings.Join(lacking, "; "))
	}
	return nil
}

// checkAccounts only warns of whoever runs it, who may be the operator of a service and submit nothing.
func (p *Pool) checkAccounts(cfg *config.Config, bars func(owner string) error) {
	if err := bars(""); err != nil {
		p.add("account", Warning, "you cannot run jobs here: "+err.Error())
	} else {
		p.add("account", OK, "you have one for your tasks to run as")
	}
	for _, user := range slices.Sorted(maps.Keys(cfg.Slurm.Accounts)) {
		if err := bars(user); err != nil {
			p.note("account", "", err)
		}
	}
}
