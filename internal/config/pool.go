package config

import (
	"maps"
	"slices"

	"github.com/spillway/spillway/jobs/units"
	"github.com/spillway/spillway/jobs/yamlfile"
	"github.com/spillway/spillway/providers"
)

// readPool reads n twice: first for its provider, then over that provider's usual values.
func readPool(n yamlfile.Node) (providers.Pool, Backend, error) {
	var (
		pool    providers.Pool
		backend Backend
	)
	if err := poolFields(&pool, &backend).Decode(n, "a pool"); err != nil {
		return pool, backend, err
	}
	switch {
	case pool.Name == "":
		return pool, backend, n.Errorf("a pool needs a name")
	case backend.Provider == "":
		return pool, backend, n.Errorf("pool %q needs a provider: local, openstack, ec2 or slurm", pool.Name)
	case !backend.Provider.IsCloud() && len(backend.Stated.Types) == 0:
		return pool, backend, n.Errorf("pool %q has no types", pool.Name)
	}
	pool = backend.Provider.usualPool()
	if err := poolFields(&pool, &backend).Decode(n, "a pool"); err != nil {
		return pool, backend, err
	}
	stated := &backend.Stated
	stated.At, stated.Boot, stated.Bandwidth = n.At(), pool.Boot, pool.Bandwidth
	pool.Paid = pool.Paid || slices.ContainsFunc(stated.Types, func(t StatedType) bool { return t.Price > 0 || t.SpotPrice > 0 })
	if pool.Paid && backend.Provider != Local && n.Get("self_destruct").IsNull() {
		pool.SelfDestruct = paidFuse
	}
	pool.KeepsFiles = !pool.Paid || backend.Store != ""
	err := backend.settleEngine(n, &pool)
	if err == nil && !backend.Discovers() {
		err = stated.describe(&pool, nil)
	}
	switch {
	case err != nil:
	case pool.Paid && pool.MaxVMs == 0:
		err = n.Errorf("pool %q is paid, so it needs max_vms: the most VMs that it may have at once", pool.Name)
	case !pool.Paid && pool.EgressPerGB > 0:
		err = n.Errorf("pool %q charges for egress, so its types need prices", pool.Name)
	}
	return pool, backend, err
}

func poolFields(pool *providers.Pool, backend *Backend) yamlfile.Fields {
	billing := yamlfile.Fields{
		"increment": yamlfile.Set(&pool.Billing.Increment, parseSeconds),
		"minimum":   yamlfile.Set(&pool.Billing.Minimum, parseSeconds),
	}
	fields := yamlfile.Fields{
		"name":          yamlfile.Set(&pool.Name, yamlfile.Verbatim),
		"provider":      yamlfile.Set(&backend.Provider, parseProvider),
		"engine":        yamlfile.Set(&backend.Slurm.Used, parseEngine),
		"partition":     yamlfile.Set(&backend.Slurm.Partition, parseWord),
		"store":         yamlfile.Set(&backend.Store, parseStore),
		"boot":          yamlfile.Set(&pool.Boot, parseSeconds),
		"bandwidth":     yamlfile.Set(&pool.Bandwidth, units.ParseBandwidth),
		"max_vms":       yamlfile.Set(&pool.MaxVMs, yamlfile.AtLeast(1)),
		"egress_per_gb": yamlfile.Set(&pool.EgressPerGB, units.ParseMoney),
		"self_destruct": yamlfile.Set(&pool.SelfDestruct, parseSeconds),
		"share_cores":   yamlfile.Set(&pool.SharesCores, yamlfile.Bool),
		"billing":       func(n yamlfile.Node) error { return billing.Decode(n, "the billing") },
		"types":         yamlfile.SetList(&backend.Stated.Types, readType),
	}
	maps.Copy(fields, backend.cloudFields())
	return fields
}
