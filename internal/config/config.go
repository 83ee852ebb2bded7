// Package config reads spillway.yaml, which says what VMs can be had and at what price.
package config

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"

	"github.com/spillway/spillway/jobs/source"
	"github.com/spillway/spillway/jobs/units"
	"github.com/spillway/spillway/jobs/yamlfile"
	"github.com/spillway/spillway/providers"
)

// FileName is the name under which a configuration is looked for.
const FileName = "spillway.yaml"

// A Config is a valid configuration, with its defaults filled in.
type Config struct {
	Path string // "" for the default, which is this machine
	// Implied is set if no pool was stated, so that the only one is this machine.
	Implied bool
	Cloud   providers.Cloud
	// StatedWAN is the file's wan_bandwidth, or zero. Measurements may correct that of Cloud.
	StatedWAN float64
	// Backends say who runs each of Cloud.Pools, in the same order.
	Backends []Backend
	// DefaultBudget caps the jobs that have no budget of their own.
	DefaultBudget *float64
	// WorkerListen is the address on which clouds' VMs are answered, or "".
	WorkerListen string
	Service      Service
	// PrivateCloud is nil unless the service is to look after one.
	PrivateCloud *PrivateCloud
	Slurm        Cluster
}

// Find returns the path of the configuration in jobDir, or else in the working directory.
// It returns "" if neither has one.
func Find(jobDir string) string {
	for _, dir := range []string{jobDir, "."} {
		for _, name := range []string{FileName, "spillway.yml"} {
			path := filepath.Join(dir, name)
			if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
				return path
			}
		}
	}
	return ""
}

// Load reads the configuration at path. With no path it reads the one in the working directory,
// and failing that describes this machine. Errors are *jobs.Error.
func Load(path string) (*Config, error) {
	if path == "" {
		path = Find(".")
	}
	if path == "" {
		return thisMachine(), nil
	}
	file, err := source.Read(path)
	if err != nil {
		return nil, err
	}
	return parse(file)
}

func parse(file *source.File) (*Config, error) {
	root, err := yamlfile.Parse(file)
	if err != nil {
		return nil, err
	}
	c := &Config{Path: file.Path, Service: usualService()}
	var private yamlfile.Node
	fields := yamlfile.Fields{
		"wan_bandwidth":  yamlfile.Set(&c.StatedWAN, units.ParseBandwidth),
		"default_budget": yamlfile.SetOptional(&c.DefaultBudget, units.ParseMoney),
		"worker_listen":  yamlfile.Set(&c.WorkerListen, parseWorkerListen),
		"service":        c.readService,
		"private_cloud":  func(n yamlfile.Node) error { private = n; return nil },
		"slurm":          c.readCluster,
		"pools":          c.addPools,
	}
	if err := fields.Decode(root, "the configuration"); err != nil {
		return nil, err
	}
	if root.Get("pools").IsNull() && !root.Get("service").IsNull() {
		machine := thisMachine()
		c.Cloud.Pools, c.Backends, c.Implied = machine.Cloud.Pools, machine.Backends, true
	}
	if len(c.Cloud.Pools) == 0 {
		return nil, root.Errorf("the configuration has no pools")
	}
	if !private.IsNull() {
		if err := c.readPrivateCloud(private); err != nil {
			return nil, err
		}
	}
	if err := c.checkWatches(root.Get("slurm").Get("watch")); err != nil {
		return nil, err
	}
	if c.Cloud.WAN = c.StatedWAN; c.Cloud.WAN == 0 {
		c.Cloud.WAN = math.Inf(1)
		if len(c.Remotes()) > 0 {
			c.Cloud.WAN = usualWAN
		}
	}
	return c, nil
}

func (c *Config) addPools(list yamlfile.Node) error {
	named := map[string]bool{}
	for _, n := range list.Items() {
		pool, backend, err := readPool(n)
		if err != nil {
			return err
		}
		if named[pool.Name] {
			return n.Errorf("two pools are named %q", pool.Name)
		}
		named[pool.Name] = true
		c.Cloud.Pools = append(c.Cloud.Pools, pool)
		c.Backends = append(c.Backends, backend)
	}
	return nil
}
