package config

import (
	"errors"
	"maps"
	"slices"

	"github.com/spillway/spillway/jobs/units"
	"github.com/spillway/spillway/jobs/yamlfile"
	"github.com/spillway/spillway/providers"
)

// UnlimitedMemory is the memory of a type that states none. 64 TiB is more than any VM has,
// and 100,000 such VMs still sum within an int64.
const UnlimitedMemory = 1 << 46

// A vmType is a type with the place where it was written.
type vmType struct {
	providers.Type
	node yamlfile.Node
}

// readPool reads n twice: first for its provider, then over that provider's usual values.
func readPool(n yamlfile.Node) (providers.Pool, Backend, error) {
	var (
		pool    providers.Pool
		backend Backend
		types   []vmType
	)
	if err := poolFields(&pool, &backend, &types).Decode(n, "a pool"); err != nil {
		return pool, backend, err
	}
	switch {
	case pool.Name == "":
		return pool, backend, n.Errorf("a pool needs a name")
	case backend.Provider == "":
		return pool, backend, n.Errorf("pool %q needs a provider: local, openstack or ec2", pool.Name)
	case len(types) == 0:
		return pool, backend, n.Errorf("pool %q has no types", pool.Name)
	}
	pool = backend.Provider.usualPool()
	if err := poolFields(&pool, &backend, &types).Decode(n, "a pool"); err != nil {
		return pool, backend, err
	}
	pool.Paid = pool.Paid || slices.ContainsFunc(types, func(t vmType) bool { return t.Price > 0 || t.SpotPrice > 0 })
	pool.KeepsFiles = !pool.Paid || backend.Provider == Local || backend.Store != ""
	err := addTypes(&pool, types)
	switch {
	case err != nil:
	case pool.Paid && pool.MaxVMs == 0:
		err = n.Errorf("pool %q is paid, so it needs max_vms: the most VMs that it may have at once", pool.Name)
	case !pool.Paid && pool.EgressPerGB > 0:
		err = n.Errorf("pool %q charges for egress, so its types need prices", pool.Name)
	}
	return pool, backend, err
}

func poolFields(pool *providers.Pool, backend *Backend, types *[]vmType) yamlfile.Fields {
	billing := yamlfile.Fields{
		"increment": yamlfile.Set(&pool.Billing.Increment, parseSeconds),
		"minimum":   yamlfile.Set(&pool.Billing.Minimum, parseSeconds),
	}
	fields := yamlfile.Fields{
		"name":          yamlfile.Set(&pool.Name, yamlfile.Verbatim),
		"provider":      yamlfile.Set(&backend.Provider, parseProvider),
		"store":         yamlfile.Set(&backend.Store, parseStore),
		"boot":          yamlfile.Set(&pool.Boot, parseSeconds),
		"bandwidth":     yamlfile.Set(&pool.Bandwidth, units.ParseBandwidth),
		"max_vms":       yamlfile.Set(&pool.MaxVMs, yamlfile.AtLeast(1)),
		"egress_per_gb": yamlfile.Set(&pool.EgressPerGB, units.ParseMoney),
		"self_destruct": yamlfile.Set(&pool.SelfDestruct, parseSeconds),
		"billing":       func(n yamlfile.Node) error { return billing.Decode(n, "the billing") },
		"types":         yamlfile.SetList(types, readType),
	}
	maps.Copy(fields, backend.cloudFields())
	return fields
}

func addTypes(pool *providers.Pool, types []vmType) error {
	named := map[string]bool{}
	for _, t := range types {
		switch {
		case named[t.Name]:
			return t.node.Errorf("pool %q has two types named %q", pool.Name, t.Name)
		case pool.Paid && t.Price == 0:
			return t.node.Errorf("type %q needs a price above zero, since pool %q is paid", t.Name, pool.Name)
		case !pool.Paid && pool.MaxVMs == 0 && t.Max == 0:
			t.Max = 1
		}
		named[t.Name] = true
		pool.Types = append(pool.Types, t.Type)
	}
	return nil
}

func readType(n yamlfile.Node) (vmType, error) {
	t := vmType{node: n}
	t.MIPS, t.Memory = providers.ReferenceMIPS, UnlimitedMemory
	err := yamlfile.Fields{
		"name":       yamlfile.Set(&t.Name, yamlfile.Verbatim),
		"cpus":       yamlfile.Set(&t.CPUs, yamlfile.AtLeast[int32](1)),
		"gpus":       yamlfile.Set(&t.GPUs, yamlfile.AtLeast[int32](0)),
		"memory":     yamlfile.Set(&t.Memory, units.ParseMemory),
		"mips":       yamlfile.Set(&t.MIPS, parseMIPS),
		"max":        yamlfile.Set(&t.Max, yamlfile.AtLeast(1)),
		"price":      yamlfile.Set(&t.Price, units.ParseMoney),
		"spot_price": yamlfile.Set(&t.SpotPrice, units.ParseMoney),
	}.Decode(n, "a type")
	switch {
	case err != nil:
	case t.Name == "":
		err = n.Errorf("a type needs a name")
	case t.CPUs == 0:
		err = n.Errorf("type %q needs cpus", t.Name)
	}
	return t, err
}

func parseSeconds(text string) (float64, error) {
	span, err := units.ParseDuration(text)
	return span.Seconds(), err
}

func parseMIPS(text string) (float64, error) {
	mips, err := units.ParseNumber(text)
	if err == nil && mips == 0 {
		err = errors.New("must be above zero")
	}
	return mips, err
}
