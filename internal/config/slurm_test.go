package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func loadWithSlurm(t *testing.T, text string) (*Config, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), FileName)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(path)
}

const (
	ownNodes    = "{name: own, provider: slurm, partition: batch, types: [{name: node, cpus: 8}]"
	rentedNodes = "{name: aws, provider: ec2, engine: Slurm, partition: batch, max_vms: 2, types: [{name: c6i.large, cpus: 2, price: 1}]"
)

func TestSlurmIsChosenPerPool(t *testing.T) {
	c, err := loadWithSlurm(t, "slurm: {accounts: {Ada: alovelace}, watch: {partition: batch, budget: 20, max_wait: 1h}}\npools: ["+ownNodes+"}, "+rentedNodes+"}]")
	if err != nil {
		t.Fatal(err)
	}
	own, rented, watch := &c.Backends[0], &c.Backends[1], c.Slurm.Watches[0]
	if !own.Slurm.Used || own.Serves("batch") || !rented.Serves("batch") || len(c.Remotes()) != 1 {
		t.Errorf("the pools are %+v and %+v", own.Slurm, rented.Slurm)
	}
	if c.Slurm.Accounts["ada"] != "alovelace" || *watch.Budget != 20 || watch.MaxWait != time.Hour {
		t.Errorf("the cluster is %+v", c.Slurm)
	}
}

func TestSlurmSettingsThatCannotWorkAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"pools: [{name: a, provider: slurm, types: [{name: n, cpus: 1}]}]":                              "needs a partition",
		"pools: [{name: a, provider: slurm, partition: b}]":                                             "has no types",
		"pools: [{name: a, provider: slurm, partition: 'b,c'}]":                                         "expected one name",
		"pools: [{name: a, provider: ec2, partition: b}]":                                               "needs engine: slurm",
		"pools: [{name: a, provider: local, engine: slurm, partition: b, types: [{name: n, cpus: 1}]}]": "write provider: slurm",
		"pools: [{name: a, provider: slurm, partition: b, types: [{name: n, cpus: 1, price: 1}]}]":      "cannot have prices",
		"pools: [" + ownNodes + ", engine: worker}]":                                                    "can only be slurm",
		"pools: [" + rentedNodes + ", shared: true}]":                                                   "this key is for slurm pools",
		"pools: [" + rentedNodes + ", share_cores: true}]":                                              "cannot have share_cores",
		"slurm: {sbatch: [-A, physics]}\npools: [" + ownNodes + "}]":                                    "expected a long option",
		"slurm: {watch: [{partition: batch}]}\npools: [" + ownNodes + "}]":                              "no pool can add nodes to batch",
		"slurm: {watch: [{partition: batch}]}\npools: [" + rentedNodes + "}]":                           "needs a budget",
	} {
		if _, err := loadWithSlurm(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngave %v, want %q", text, err, want)
		}
	}
}
