// Package simulated has clouds that exist only in memory, on their caller's clock. A Pool boots,
// loses and reclaims workers, and a Private has hosts with people's VMs on them. A seed decides
// every fault, so any run can be replayed.
package simulated

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/spillway/spillway/providers"
)

// Faults are the ways in which a pool lets its users down. The zero Faults has none.
type Faults struct {
	// The chances that a request meets each fault.
	SlowBoot, FailedBoot, NoCapacity float64
	// Loss is how often a VM vanishes, per hour of its life.
	Loss float64
	// Spot, if set, says when spot VMs can be had. Otherwise they always can.
	Spot *SpotTrace
}

// A slow boot takes up to slowestBoot times as long. A failed one shows after that.
const slowestBoot = 4

// A Fate is what will become of a VM that is left alone. A time that never comes is +Inf.
type Fate struct {
	Joins, Ends float64
	Reclaimed   bool // it ends because the spot market takes it back
}

// A Pool is the cloud behind one or more installations' providers.
type Pool struct {
	pool   *providers.Pool
	faults Faults
	now    func() float64
	// footing is nil unless the pool's VMs take room in a private cloud.
	footing *footing

	mu     sync.Mutex
	rng    *rand.Rand
	vms    map[key]*vm
	byType map[string]int
	spot   int
}

type key struct{ installation, name string }

type vm struct {
	providers.Request
	Fate
	free func() // gives up its host
}

// New returns an empty pool that reads the time, in seconds, from now.
func New(pool *providers.Pool, faults Faults, rng *rand.Rand, now func() float64) *Pool {
	return &Pool{pool: pool, faults: faults, now: now, rng: rng, vms: map[key]*vm{}, byType: map[string]int{}}
}

// SetFaults changes the faults of the VMs that are started from now on.
func (p *Pool) SetFaults(faults Faults) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.faults = faults
}

// A Provider is one installation's view of a Pool.
type Provider struct {
	*Pool
	installation string
}

// Provider returns the provider of the named installation.
func (p *Pool) Provider(installation string) *Provider { return &Provider{p, installation} }

// Start implements providers.Provider.
func (p *Provider) Start(_ context.Context, r providers.Request) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.vms[key{p.installation, r.Name}] != nil {
		return nil
	}
	if !p.hasRoom(r) || p.rng.Float64() < p.faults.NoCapacity {
		return fmt.Errorf("%s in %s: %w", r.Type.Name, p.pool.Name, providers.ErrNoCapacity)
	}
	free := func() {}
	if p.footing != nil {
		var err error
		if free, err = p.footing.seat(r, p.pool.Boot); err != nil {
			return err
		}
	}
	p.vms[key{p.installation, r.Name}] = &vm{r, p.draw(r), free}
	p.count(r, 1)
	return nil
}

func (p *Pool) hasRoom(r providers.Request) bool {
	full := r.Type.Max > 0 && p.byType[r.Type.Name] >= r.Type.Max || p.pool.MaxVMs > 0 && len(p.vms) >= p.pool.MaxVMs
	return !full && (!r.Spot || p.faults.Spot == nil || p.faults.Spot.Holds(p.now(), p.spot+1))
}

func (p *Pool) count(r providers.Request, change int) {
	if p.byType[r.Type.Name] += change; r.Spot {
		p.spot += change
	}
}

func (p *Pool) draw(r providers.Request) Fate {
	now, boot := p.now(), p.pool.Boot
	f := Fate{Joins: now + boot, Ends: math.Inf(1)}
	switch x := p.rng.Float64(); {
	case x < p.faults.FailedBoot:
		return Fate{Joins: math.Inf(1), Ends: now + slowestBoot*boot}
	case x < p.faults.FailedBoot+p.faults.SlowBoot:
		f.Joins += boot * (slowestBoot - 1) * p.rng.Float64()
	}
	if p.faults.Loss > 0 {
		f.Ends = f.Joins + p.rng.ExpFloat64()*3600/p.faults.Loss
	}
	if r.Spot && p.faults.Spot != nil {
		if at := p.faults.Spot.Reclaim(now, p.spot+1); at < f.Ends {
			f.Ends, f.Reclaimed = at, true
		}
	}
	return f
}

// Fate tells the simulator what will become of a VM that was started.
func (p *Provider) Fate(name string) Fate {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.vms[key{p.installation, name}].Fate
}

// Stop implements providers.Provider.
func (p *Provider) Stop(_ context.Context, name string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if v := p.vms[key{p.installation, name}]; v != nil {
		p.count(v.Request, -1)
		v.free()
		delete(p.vms, key{p.installation, name})
	}
	return nil
}

// List implements providers.Provider.
func (p *Provider) List(context.Context) ([]providers.Instance, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var list []providers.Instance
	for k, v := range p.vms {
		if k.installation == p.installation && v.Ends > p.now() {
			list = append(list, providers.Instance{Name: v.Name, Type: v.Type.Name})
		}
	}
	slices.SortFunc(list, func(a, b providers.Instance) int { return cmp.Compare(a.Name, b.Name) })
	return list, nil
}

// Console implements providers.Provider. A simulated VM prints nothing.
func (*Provider) Console(context.Context, string) (string, error) { return "", nil }
