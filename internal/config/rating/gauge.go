// Package rating corrects a configuration by what real VMs have shown: the speed of each type, and
// each pool's boot time and bandwidths.
package rating

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/spillway/spillway/internal/config"
	"github.com/spillway/spillway/internal/config/cache"
	"github.com/spillway/spillway/internal/staging/wire"
	"github.com/spillway/spillway/providers"
)

// Smaller differences than these ratios are noise, and not worth a new plan.
const (
	speedTolerance  = 1.1
	timingTolerance = 1.25
)

// timingsLast bounds the harm of a bad day: plans shun a pool that looks slow, and so it is never
// timed again.
const timingsLast = 7 * 24 * time.Hour

// A Gauge gathers measurements, on top of those of earlier runs. It is safe for concurrent use.
// A nil Gauge measures nothing.
type Gauge struct {
	mu    sync.Mutex
	pools map[int]*record // those that are measured
}

// A record is what is known of one pool.
type record struct {
	backend *config.Backend
	unsaved bool

	speeds      map[string]figure // in MIPS, by type
	speedsSlot  cache.Slot[map[string]figure]
	timings     timings
	timingsSlot cache.Slot[timings]
}

// timings are in seconds, and for transfers in seconds a byte, so that slow ones count in full.
type timings struct {
	Boot figure    `json:"boot"`
	LAN  figure    `json:"lan"`
	WAN  figure    `json:"wan"`
	Last time.Time `json:"last"`
}

// circumstances are what timings depend on. A user who changes one starts them afresh.
type circumstances struct {
	Site           config.Site
	Image, Setup   string
	Store          string
	Boot, LAN, WAN float64
}

// Open returns the gauge of a configuration. Speeds matter only beside each other, so a local pool
// is rated only if it works beside a real cloud, and never if it stands in for a paid one.
func Open(cfg *config.Config) *Gauge {
	if len(cfg.Remotes()) == 0 {
		return nil
	}
	g := &Gauge{pools: map[int]*record{}}
	for i := range cfg.Backends {
		b, site := &cfg.Backends[i], cfg.Site(i)
		if b.Provider == config.Local && cfg.Cloud.Pools[i].Paid {
			continue
		}
		r := &record{backend: b, speedsSlot: cache.At[map[string]figure]("speeds", site)}
		r.timingsSlot = cache.At[timings]("timings", circumstances{
			site, b.OpenStack.Image + b.EC2.Image, b.Setup, b.Store, b.Stated.Boot, b.Stated.Bandwidth, cfg.StatedWAN,
		})
		if r.speeds, _ = r.speedsSlot.Load(); r.speeds == nil {
			r.speeds = map[string]figure{}
		}
		if kept, _ := r.timingsSlot.Load(); time.Since(kept.Last) < timingsLast {
			r.timings = kept
		}
		g.pools[i] = r
	}
	return g
}

// Apply corrects a configuration by what earlier runs have measured.
func Apply(cfg *config.Config) {
	if corrected := Open(cfg).Correct(&cfg.Cloud); corrected != nil {
		cfg.Cloud = *corrected
	}
}

func (g *Gauge) record(o *providers.Offer) *record {
	if g == nil {
		return nil
	}
	return g.pools[o.PoolIndex]
}

// Rates reports whether VMs of an offer should run the benchmark.
func (g *Gauge) Rates(o *providers.Offer) bool {
	r := g.record(o)
	return r != nil && !r.backend.Stated.HasMIPS(o.Type.Name)
}

// LongestBoot is the boot time to allow for. Quick boots must not cut short the slow one for which
// the user has left room.
func (g *Gauge) LongestBoot(o *providers.Offer) float64 {
	if r := g.record(o); r != nil {
		return max(o.Pool.Boot, r.backend.Stated.Boot)
	}
	return o.Pool.Boot
}

// Rated takes the result of a VM's benchmark.
func (g *Gauge) Rated(o *providers.Offer, mips float64) {
	if !g.Rates(o) {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	r := g.record(o)
	speed := r.speeds[o.Type.Name]
	speed.add(mips)
	r.speeds[o.Type.Name], r.unsaved = speed, true
}

// Booted takes the time from the request for a VM until it joined.
func (g *Gauge) Booted(o *providers.Offer, seconds float64) {
	g.time(o, func(t *timings) { t.Boot.add(seconds) })
}

// Moved takes the transfers of one attempt. The controller is across the WAN from a paid pool.
func (g *Gauge) Moved(o *providers.Offer, traffic wire.Traffic) {
	if traffic == (wire.Traffic{}) {
		return
	}
	g.time(o, func(t *timings) {
		home := &t.LAN
		if o.Pool.Paid {
			home = &t.WAN
		}
		home.add(traffic.Service.Pace())
		t.LAN.add(traffic.Store.Pace())
	})
}

// time leaves out local pools, whose timings are just what they are set to be.
func (g *Gauge) time(o *providers.Offer, add func(*timings)) {
	if r := g.record(o); r != nil && r.backend.Provider != config.Local {
		g.mu.Lock()
		defer g.mu.Unlock()
		add(&r.timings)
		r.timings.Last, r.unsaved = time.Now(), true
	}
}

// Speed returns the rating of a pool's type, or zero if it has none.
func (g *Gauge) Speed(pool int, name string) float64 {
	if g == nil || g.pools[pool] == nil {
		return 0
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.pools[pool].speeds[name].Mean
}

// Correct returns a corrected copy of the configuration's cloud, or nil if no figure is far off.
func (g *Gauge) Correct(cloud *providers.Cloud) *providers.Cloud {
	if g == nil {
		return nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	next := &providers.Cloud{Pools: slices.Clone(cloud.Pools), WAN: cloud.WAN, Risk: cloud.Risk}
	changed, slowestWAN := false, 0.0
	for i, r := range g.pools {
		changed = r.correct(&next.Pools[i]) || changed
		if wan := r.timings.WAN; wan.known() {
			slowestWAN = max(slowestWAN, wan.Mean)
		}
	}
	if slowestWAN > 0 && correct(&next.WAN, 1/slowestWAN, timingTolerance) || changed {
		return next
	}
	return nil
}

func (r *record) correct(pool *providers.Pool) (changed bool) {
	pool.Types = slices.Clone(pool.Types)
	for i := range pool.Types {
		t := &pool.Types[i]
		if speed := r.speeds[t.Name]; speed.known() && !r.backend.Stated.HasMIPS(t.Name) {
			changed = correct(&t.MIPS, math.Ceil(speed.Mean), speedTolerance) || changed
		}
	}
	if boot := r.timings.Boot; boot.known() {
		changed = correct(&pool.Boot, math.Ceil(boot.Mean), timingTolerance) || changed
	}
	if lan := r.timings.LAN; lan.known() {
		changed = correct(&pool.Bandwidth, 1/lan.Mean, timingTolerance) || changed
	}
	return changed
}

// Save keeps what is new for later runs and quotes.
func (g *Gauge) Save() (err error) {
	if g == nil {
		return nil
	}
	for _, r := range g.pools {
		g.mu.Lock()
		unsaved, speeds, timings := r.unsaved, maps.Clone(r.speeds), r.timings
		r.unsaved = false
		g.mu.Unlock()
		if unsaved {
			err = cmp.Or(err, r.speedsSlot.Save(speeds), r.timingsSlot.Save(timings))
		}
	}
	return err
}
