package config_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
)

func TestWhatIsStatedWinsOverWhatIsFound(t *testing.T) {
	size := jobs.Resources{CPUs: 4, Memory: 8 << 30}
	flavors := []providers.Type{{Name: "a", Resources: size, Max: 12}, {Name: "b", Resources: size, Max: 6}}
	priced := []providers.Type{{Name: "a", Resources: size, Price: 0.2, SpotPrice: 0.1}}
	bare := []providers.Type{{Name: "a", Resources: size}}
	const lab, aws = "provider: openstack", "provider: ec2, max_vms: 9"
	for _, c := range []struct {
		keys  string
		found []providers.Type
		want  string // name, cpus, max, price and spot price of each type; or the error
	}{
		{lab, flavors, "a 4 12 0 0; b 4 6 0 0; "},
		{lab + ", types: a", flavors[:1], "a 4 12 0 0; "},
		{lab + ", types: [a, b]", flavors, "a 4 6 0 0; b 4 3 0 0; "},
		{lab + ", types: [{name: a, cpus: 3, max: 8}, b]", flavors, "a 3 8 0 0; b 4 2 0 0; "},
		{lab + ", types: [a, a]", flavors, `two types named "a"`},
		{lab, bare, "needs max_vms"},
		{lab + ", max_vms: 2", bare, "a 4 0 0 0; "},
		{lab + ", max_vms: 2, types: [{name: a, price: 1}, b]", flavors, `type "b" needs a price`},
		{aws, priced, "a 4 0 0.2 0; "},
		{aws + ", spot: true", priced, "a 4 0 0.2 0.1; "},
		{aws + ", spot: true, types: [{name: a, cpus: 4, price: 0.05}]", priced, "a 4 0 0.05 0; "},
		{aws + ", types: [{name: a, spot_price: 0.07}]", priced, "a 4 0 0.2 0.07; "},
		{aws + ", types: [{name: a, cpus: 4}]", bare, `type "a" needs a price`},
	} {
		cfg := mustLoad(t, "pools: [{name: p, "+c.keys+"}]")
		if !cfg.Backends[0].Discovers() || cfg.Cloud.Pools[0].Types != nil {
			t.Errorf("%s has types before its cloud is asked", c.keys)
		}
		var got strings.Builder
		err := cfg.Describe(0, c.found)
		for _, t := range cfg.Cloud.Pools[0].Types {
			fmt.Fprint(&got, t.Name, " ", t.CPUs, t.Max, t.Price, t.SpotPrice, "; ")
		}
		if got.String() != c.want && (err == nil || got.Len() > 0 || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%s gives %q, %v; want %q", c.keys, got.String(), err, c.want)
		}
	}
}
