package config

import (
	"cmp"
	"errors"
	"slices"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/units"
	"github.com/spillway/spillway/jobs/yamlfile"
	"github.com/spillway/spillway/providers"
)

// UnlimitedMemory is the memory of a type that states none. 64 TiB is more than any VM has,
// and 100,000 such VMs still sum within an int64.
const UnlimitedMemory = 1 << 46

// Stated is what the file says of a pool, before the cloud is asked or anything is measured.
type Stated struct {
	At              jobs.Position
	Boot, Bandwidth float64
	Spot            bool // any type may be rented on the spot market
	Types           []StatedType
}

// A StatedType is zero where the file says nothing.
type StatedType struct {
	providers.Type
	At jobs.Position
}

// Names lists the types that the file names.
func (s *Stated) Names() (names []string) {
	for _, t := range s.Types {
		names = append(names, t.Name)
	}
	return names
}

// HasMIPS reports whether the file gives the speed of a type.
func (s *Stated) HasMIPS(name string) bool {
	return slices.ContainsFunc(s.Types, func(t StatedType) bool { return t.Name == name && t.MIPS > 0 })
}

// Discovers reports whether the pool leaves to its cloud something that planning needs. Such a
// pool has no types until Config.Describe gives it some.
func (b *Backend) Discovers() bool {
	lacks := func(t StatedType) bool {
		return t.CPUs == 0 || b.Provider == EC2 && (t.Price == 0 || b.Stated.Spot && t.SpotPrice == 0)
	}
	return b.Provider.IsCloud() && (len(b.Stated.Types) == 0 || slices.ContainsFunc(b.Stated.Types, lacks))
}

// Describe sets a pool's types from what its providers.Remote says of Stated.Names. Whatever the
// file states wins. After an error the pool is as it was.
func (c *Config) Describe(pool int, found []providers.Type) error {
	return c.Backends[pool].Stated.describe(&c.Cloud.Pools[pool], found)
}

func (s *Stated) describe(pool *providers.Pool, found []providers.Type) error {
	var types []providers.Type
	for _, t := range s.merge(found) {
		switch {
		case slices.ContainsFunc(types, func(earlier providers.Type) bool { return earlier.Name == t.Name }):
			return t.At.Errorf("pool %q has two types named %q", pool.Name, t.Name)
		case t.CPUs == 0:
			return t.At.Errorf("type %q needs cpus", t.Name)
		case pool.Paid && t.Price == 0:
			return t.At.Errorf("type %q needs a price above zero, since pool %q is paid%s", t.Name, pool.Name, unpriced(found))
		case pool.MaxVMs > 0 || t.Max > 0:
		case found != nil:
			return s.At.Errorf("pool %q needs max_vms, since its cloud sets no quota", pool.Name)
		default:
			t.Max = 1
		}
		t.MIPS, t.Memory = cmp.Or(t.MIPS, providers.ReferenceMIPS), cmp.Or(t.Memory, UnlimitedMemory)
		types = append(types, t.Type)
	}
	pool.Types = types
	return nil
}

func unpriced(found []providers.Type) string {
	if found == nil {
		return ""
	}
	return " and its cloud has told none"
}

// merge fills in the stated types. With none, it takes those that were found.
func (s *Stated) merge(found []providers.Type) []StatedType {
	types, share := slices.Clone(s.Types), s.shareOfQuota(found)
	if len(types) == 0 {
		for _, f := range found {
			types = append(types, StatedType{providers.Type{Name: f.Name}, s.At})
		}
	}
	for i := range types {
		t := &types[i]
		f := named(found, t.Name)
		t.CPUs, t.GPUs, t.Memory = cmp.Or(t.CPUs, f.CPUs), cmp.Or(t.GPUs, f.GPUs), cmp.Or(t.Memory, f.Memory)
		if t.Price = cmp.Or(t.Price, f.Price); s.Spot && f.SpotPrice < t.Price {
			t.SpotPrice = cmp.Or(t.SpotPrice, f.SpotPrice)
		}
		if t.Max == 0 && f.Max > 0 {
			t.Max = max(1, int(share*float64(f.Max)))
		}
	}
	return types
}

// shareOfQuota is the part that each type with no max gets. The cloud offers every named type the
// whole quota, and a plan must not count on it twice.
func (s *Stated) shareOfQuota(found []providers.Type) float64 {
	left, takers := 1.0, 0.0
	for _, t := range s.Types {
		if t.Max == 0 {
			takers++
		} else if room := named(found, t.Name).Max; room > 0 {
			left -= float64(t.Max) / float64(room)
		}
	}
	const roundingError = 1e-9
	return left/max(takers, 1) + roundingError
}

func named(types []providers.Type, name string) providers.Type {
	if i := slices.IndexFunc(types, func(t providers.Type) bool { return t.Name == name }); i >= 0 {
		return types[i]
	}
	return providers.Type{}
}

// readType takes a type's keys, or its name alone.
func readType(n yamlfile.Node) (t StatedType, err error) {
	t.At = n.At()
	fields := yamlfile.Fields{
		"name":       yamlfile.Set(&t.Name, parseName),
		"cpus":       yamlfile.Set(&t.CPUs, yamlfile.AtLeast[int32](1)),
		"gpus":       yamlfile.Set(&t.GPUs, yamlfile.AtLeast[int32](0)),
		"memory":     yamlfile.Set(&t.Memory, units.ParseMemory),
		"mips":       yamlfile.Set(&t.MIPS, parseMIPS),
		"max":        yamlfile.Set(&t.Max, yamlfile.AtLeast(1)),
		"price":      yamlfile.Set(&t.Price, units.ParseMoney),
		"spot_price": yamlfile.Set(&t.SpotPrice, units.ParseMoney),
	}
	if n.IsMap() || n.IsList() || n.IsNull() {
		err = fields.Decode(n, "a type")
	} else {
		err = fields["name"](n)
	}
	if err == nil && t.Name == "" {
		err = n.Errorf("a type needs a name")
	}
	return t, err
}

func parseMIPS(text string) (float64, error) {
	mips, err := units.ParseNumber(text)
	if err == nil && mips == 0 {
		err = errors.New("must be above zero")
	}
	return mips, err
}
