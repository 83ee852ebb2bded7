package config

import (
	"errors"
	"math"
	"path/filepath"
	"runtime"

	"github.com/pbnjay/memory"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
)

// maxSlots is far more tasks than one machine can run at once.
const maxSlots = 100_000

// ErrSeveralTypes is why LimitSlots leaves a configuration as it is.
var ErrSeveralTypes = errors.New("cannot be shared out among VM types")

// MachineSize returns what this machine has for tasks.
func MachineSize() jobs.Resources {
	gpus, _ := filepath.Glob("/dev/nvidia[0-9]*") // only a malformed pattern fails
	size := jobs.Resources{
		CPUs:   int32(runtime.GOMAXPROCS(0)), // unlike NumCPU, this heeds a container's quota
		GPUs:   int32(len(gpus)),
		Memory: int64(memory.TotalMemory()),
	}
	if size.Memory == 0 {
		size.Memory = UnlimitedMemory
	}
	return size
}

// thisMachine is one local pool with a single VM, as large as the machine.
func thisMachine() *Config {
	pool := Local.usualPool()
	pool.Name, pool.KeepsFiles = "local", true
	pool.Types = []providers.Type{{Name: "machine", Resources: MachineSize(), MIPS: providers.ReferenceMIPS, Max: 1}}
	return &Config{
		Implied:  true,
		Cloud:    providers.Cloud{Pools: []providers.Pool{pool}, WAN: math.Inf(1)},
		Backends: []Backend{{Provider: Local}},
		Service:  usualService(),
	}
}

// LimitSlots makes sure that at most this many tasks run at once; zero sets no limit. The default
// pool gets that many cores, whatever the machine has. A configuration with a single type is cut
// down to fit. One with several types and too many cores is refused, since the choice of what to
// leave out changes what a job costs. Under a limit, no pool shares its cores.
func (c *Config) LimitSlots(slots int) error {
	for i := range c.Cloud.Pools {
		c.Cloud.Pools[i].SharesCores = c.Cloud.Pools[i].SharesCores && slots == 0
	}
	only := &c.Cloud.Pools[0].Types[0]
	switch {
	case slots < 0 || slots > maxSlots:
		return jobs.Position{}.Errorf("-j must be from 1 to %d, not %d", maxSlots, slots)
	case slots == 0:
	case c.Implied:
		only.CPUs = int32(slots)
	case c.cores() <= float64(slots):
	case len(c.Cloud.Pools) == 1 && len(c.Cloud.Pools[0].Types) == 1:
		only.CPUs = min(only.CPUs, int32(slots))
		only.Max = slots / int(only.CPUs)
	default:
		return jobs.Position{File: c.Path}.Errorf("-j %d %w that have up to %.0f cores: "+
			"leave out -j, or lower their max and max_vms", slots, ErrSeveralTypes, c.cores())
	}
	return nil
}

// cores is an upper bound on the cores that can exist at once.
func (c *Config) cores() (total float64) {
	for _, pool := range c.Cloud.Pools {
		var byType, largest float64
		for _, t := range pool.Types {
			byType += float64(t.CPUs) * limit(t.Max)
			largest = max(largest, float64(t.CPUs))
		}
		total += min(byType, largest*limit(pool.MaxVMs))
	}
	return total
}

func limit(vms int) float64 {
	if vms == 0 {
		return math.Inf(1)
	}
	return float64(vms)
}
