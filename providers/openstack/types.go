package openstack

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/flavors"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
)

// usefulCores is the largest flavor that is chosen unasked. Larger ones seldom find a host in a
// busy cloud.
const usefulCores = 16

// Types implements providers.Remote. Max is what the quota has room for beside servers that are not Spillway's,
// or 0 if there is no quota. Named types each get all of that room, and at least one VM. Given no
// names, Types shares the room out among a few flavors, so that all their VMs fit at once.
func (p *Provider) Types(ctx context.Context, names []string) ([]providers.Type, error) {
	c, err := p.Connection(ctx)
	if err != nil {
		return nil, err
	}
	r, err := c.resolve(ctx, p.settings)
	if err != nil {
		return nil, err
	}
	q, err := p.quota(ctx)
	if err != nil {
		return nil, err
	}
	if len(names) == 0 {
		return r.shareOut(q)
	}
	types := make([]providers.Type, len(names))
	for i, name := range names {
		f, err := r.flavor(name)
		if err = cmp.Or(err, q.checkFit(f)); err != nil {
			return nil, err
		}
		room, _ := q.room(f)
		types[i] = typeOf(f, max(1, room))
		types[i].Name = name
	}
	return types, nil
}

func (r *recipe) shareOut(q quota) (types []providers.Type, err error) {
	candidates := slices.DeleteFunc(slices.Clone(r.flavors), func(f flavors.Flavor) bool {
		_, unusable := r.flavor(f.Name)
		return unusable != nil || special(f)
	})
	if len(candidates) == 0 {
		return nil, misconfigured("no plain flavor has the memory and disk for image %s: name the pool's types, or set its disk", r.image.Name)
	}
	if slices.ContainsFunc(candidates, func(f flavors.Flavor) bool { return f.VCPUs <= usefulCores }) {
		candidates = slices.DeleteFunc(candidates, func(f flavors.Flavor) bool { return f.VCPUs > usefulCores })
	}
	for {
		f, room := bestFlavor(candidates, q)
		if room == 0 {
			break
		}
		if types = append(types, typeOf(f, room)); room == unlimited {
			break
		}
		q.take(f, room)
	}
	if len(types) == 0 {
		return nil, fmt.Errorf("%w: no flavor fits: %v", providers.ErrQuota, q)
	}
	return types, nil
}

// bestFlavor returns the largest of the flavors that turn the quota into nearly the most cores.
func bestFlavor(candidates []flavors.Flavor, q quota) (best flavors.Flavor, room int) {
	const nearly = 0.75
	cores := func(f flavors.Flavor) float64 {
		room, _ := q.room(f)
		return float64(room) * float64(f.VCPUs)
	}
	most := cores(slices.MaxFunc(candidates, func(a, b flavors.Flavor) int { return cmp.Compare(cores(a), cores(b)) }))
	good := slices.DeleteFunc(slices.Clone(candidates), func(f flavors.Flavor) bool { return cores(f) < nearly*most })
	best = slices.MaxFunc(good, func(a, b flavors.Flavor) int {
		return cmp.Or(cmp.Compare(a.VCPUs, b.VCPUs), cmp.Compare(cores(a), cores(b)), cmp.Compare(a.RAM, b.RAM), cmp.Compare(a.Disk, b.Disk))
	})
	room, _ = q.room(best)
	return best, room
}

func typeOf(f flavors.Flavor, room int) providers.Type {
	t := providers.Type{Name: f.Name, Resources: jobs.Resources{CPUs: int32(f.VCPUs), Memory: int64(f.RAM) << 20, GPUs: gpus(f)}}
	if room != unlimited {
		t.Max = room
	}
	return t
}

// special reports whether a flavor asks for scarce hardware, such as a GPU or a whole machine.
func special(f flavors.Flavor) bool {
	for key := range f.ExtraSpecs {
		if mentions(key, "pci_passthrough:", "accel:", ":vgpu", ":pgpu") || strings.HasPrefix(key, "resources:CUSTOM_") {
			return true
		}
	}
	return false
}

// gpus counts what is plainly a GPU. A PCI alias may as well be a network card.
func gpus(f flavors.Flavor) int32 {
	total, _ := strconv.Atoi(cmp.Or(f.ExtraSpecs["resources:VGPU"], f.ExtraSpecs["resources:PGPU"])) // 0 if absent
	for device := range strings.SplitSeq(f.ExtraSpecs["pci_passthrough:alias"], ",") {
		if alias, number, _ := strings.Cut(device, ":"); mentions(alias, "gpu", "nvidia") {
			count, _ := strconv.Atoi(strings.TrimSpace(number))
			total += count
		}
	}
	return int32(total)
}
