package soak

import (
	"fmt"
	"math/rand/v2"

	"github.com/spillway/spillway/autoscaler/lease"
	"github.com/spillway/spillway/autoscaler/overbook"
	"github.com/spillway/spillway/autoscaler/steward"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/recycle"
	"github.com/spillway/spillway/providers/simulated"
)

// The pools, by index.
const lab, paid = 0, 1

const hostCores = 8

type dice struct{ *rand.Rand }

func oneOf[T any](d dice, values ...T) T { return values[d.IntN(len(values))] }

func (d dice) chance(p float64) bool { return p > 0 && d.Float64() < p }

func (d dice) between(low, high float64) float64 { return low + (high-low)*d.Float64() }

// A scenario is the clouds, the operator's settings, and the faults that reign for some seconds.
type scenario struct {
	cloud    *providers.Cloud
	site     simulated.Site
	settings steward.Settings
	faults   faults
	length   float64
}

func sizeOf(cores int32) jobs.Resources {
	return jobs.Resources{CPUs: cores, Memory: int64(cores) << 31}
}

func machineOf(cores int32) steward.Machine {
	return steward.Machine{Flavor: fmt.Sprint("c", cores), Image: "image", Key: "key", Size: sizeOf(cores)}
}

func drawScenario(d dice) scenario {
	s := scenario{cloud: drawCloud(d), site: drawSite(d), settings: steward.DefaultSettings(), faults: drawFaults(d), length: d.between(1.5*hour, 3*hour)}
	s.settings.Snapshots, s.settings.Boot = s.site.Method == recycle.BySnapshot, s.site.Times.Boot
	s.settings.Overbook.Strategy = oneOf(d, overbook.None, overbook.None, overbook.Forecast, overbook.Paper)
	s.settings.Calendar.Backfill = oneOf(d, lease.Aggressive, lease.Aggressive, lease.Conservative, lease.NoBackfill)
	s.settings.Reactive, s.settings.Headroom = d.chance(0.2), sizeOf(oneOf[int32](d, 0, 0, 0, 2))
	s.settings.Idle.Horizon, s.settings.Idle.Grace = oneOf(d, 0, 0, hour), oneOf(d, 5*minute, 30*minute)
	s.settings.Markets = []steward.Market{{Index: paid, Pool: &s.cloud.Pools[paid], DiskPrice: 0.002}}
	return s
}

func drawCloud(d dice) *providers.Cloud {
	return &providers.Cloud{WAN: 50e6, Pools: []providers.Pool{
		lab: {
			Name: "lab", Boot: oneOf(d, 20.0, 60), Bandwidth: 125e6, MaxVMs: oneOf(d, 2, 100), SelfDestruct: hour,
			Types: []providers.Type{{Name: "node", Resources: sizeOf(4), MIPS: 1000}, {Name: "half", Resources: sizeOf(2), MIPS: 1000}}[:1+d.IntN(2)],
		},
		paid: {
			Name: "rented", Paid: true, Boot: 60, Bandwidth: 125e6, MaxVMs: oneOf(d, 2, 8), SelfDestruct: 2 * minute,
			KeepsFiles: d.chance(0.5), EgressPerGB: 0.09,
			Billing: oneOf(d, providers.Billing{Increment: 1, Minimum: 60}, providers.Billing{Increment: 600, Minimum: 600}),
			Types: []providers.Type{
				{Name: "small", Resources: sizeOf(2), MIPS: 1200, Price: 0.085, SpotPrice: oneOf(d, 0, 0.03)},
				{Name: "large", Resources: sizeOf(8), MIPS: 1200, Price: 0.34},
			},
		},
	}}
}

func drawSite(d dice) simulated.Site {
	site := simulated.Site{Project: "lab", Method: oneOf(d, recycle.ByShelving, recycle.BySnapshot), Parks: d.chance(0.3), Times: simulated.PaperTimes}
	site.Times.Snapshot = oneOf(d, 30.0, 200)
	site.Times.Stop = oneOf(d, 0.0, 5)
	hosts := 1 + d.IntN(3)
	for i := range hosts {
		host := providers.Host{Name: fmt.Sprint("host", i+1), Physical: sizeOf(4 * hostCores), Ceiling: sizeOf(4 * hostCores)}
		host.Physical.CPUs = hostCores
		site.Hosts = append(site.Hosts, host)
	}
	for _, cores := range []int32{1, 2, 4, 8} {
		site.Flavors = append(site.Flavors, providers.Type{Name: machineOf(cores).Flavor, Resources: sizeOf(cores)})
	}
	if d.chance(0.2) {
		site.Quotas = []providers.Quota{{Project: site.Project, Left: sizeOf(int32(hosts) * hostCores), Servers: 100}}
	}
	return site
}
