package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/jobs/units"
	"github.com/spillway/spillway/providers"
)

const (
	roundEvery = 250 * time.Millisecond
	// A pool is listed every surveyEvery, and more often while one of its VMs is out of contact:
	// after searchEvery and a share of its boot time.
	surveyEvery     = 30 * time.Second
	searchEvery     = time.Second
	searchesPerBoot = 12
	// patience is how long a VM may be out of contact. One that is booting also gets bootMargin
	// times its pool's boot time.
	patience   = time.Minute
	bootMargin = 3
	// parallelStops bounds the calls with which leftovers are cleared.
	parallelStops = 16
)

// A survey is the state of the comparison of one pool's VMs with the controller's.
type survey struct {
	began    time.Time
	underWay bool
	backoff  time.Duration // added to the pause between searches while listings fail
}

// clearLeftovers stops every VM that either the store or a provider knows of. Their tasks must
// have ended before the job's files are looked at.
func (c *Controller) clearLeftovers(ctx context.Context) error {
	stored, err := c.config.Store.VMs(c.config.Tag)
	if err != nil {
		return err
	}
	for i, pool := range c.config.Cloud.Pools {
		var names []string
		stored = slices.DeleteFunc(stored, func(vm store.VM) bool {
			if vm.Pool == pool.Name {
				names = append(names, vm.Name)
			}
			return vm.Pool == pool.Name
		})
		if err := c.clearPool(ctx, c.config.Pools[i].Provider, names); err != nil {
			return fmt.Errorf("clearing pool %s of an earlier run's VMs: %w", pool.Name, err)
		}
	}
	for _, vm := range stored {
		c.warnOfLeftover(vm)
	}
	return nil
}

func (c *Controller) warnOfLeftover(vm store.VM) {
	c.config.Notify(Warning(fmt.Sprintf("an earlier run may have left the VM %s in pool %s, which is not in this configuration", vm.Name, vm.Pool)))
}

func (c *Controller) clearPool(ctx context.Context, provider providers.Provider, stored []string) error {
	listed, err := list(ctx, provider)
	if err != nil {
		return err
	}
	for _, name := range stored {
		listed[name] = nil
	}
	var stops errgroup.Group
	stops.SetLimit(parallelStops)
	for name := range listed {
		stops.Go(func() error {
			if err := stop(ctx, provider, name); err != nil {
				return err
			}
			return c.config.Store.Commit(store.RemoveVM(name))
		})
	}
	return stops.Wait()
}

// A listing gives each VM's providers.Instance.Err by its name.
type listing map[string]error

func list(ctx context.Context, provider providers.Provider) (names listing, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	instances, err := provider.List(ctx)
	names = make(listing, len(instances))
	for _, instance := range instances {
		names[instance.Name] = instance.Err
	}
	return names, err
}

// checkVMs gives up on the VMs that have been silent for too long, and starts the surveys that are due.
func (c *Controller) checkVMs() {
	for _, v := range c.vms {
		if v.phase != existing || v.awaySince.IsZero() {
			continue
		}
		switch away := time.Since(v.awaySince); {
		case v.joined && away > patience:
			c.lose(v, autoscaler.Vanished, "no contact for "+units.FormatDuration(away.Seconds()))
		case !v.joined && !v.stirring() && away > patience+bootMargin*units.Seconds(c.config.Gauge.LongestBoot(v.offer)):
			c.noteFault(v, v.silence(away))
		case time.Since(c.surveys[v.offer.PoolIndex].began) > min(away/2, searchEvery+units.Seconds(v.offer.Pool.Boot)/searchesPerBoot)+c.surveys[v.offer.PoolIndex].backoff:
			c.survey(v.offer.PoolIndex)
		}
	}
	for pool := range c.surveys {
		if time.Since(c.surveys[pool].began) > surveyEvery {
			c.survey(pool)
		}
	}
}

// survey compares a pool's listing with the controller's VMs, both ways.
func (c *Controller) survey(pool int) {
	if c.surveys[pool].underWay || c.closing {
		return
	}
	began := time.Now()
	c.surveys[pool].began, c.surveys[pool].underWay = began, true
	before := c.vmsOf(pool)
	go func() {
		listed, err := list(c.calls, c.config.Pools[pool].Provider)
		c.inbox.Put(func() {
			if c.noteListing(pool, err); err != nil {
				listed, before = nil, nil
			}
			c.compare(before, listed, began)
			// A VM that came or went during the listing is no stray.
			for _, v := range append(before, c.vmsOf(pool)...) {
				delete(listed, v.name)
			}
			c.stopStrays(pool, listed)
		})
	}()
}

// noteListing tells of a run of failures once, and eases off the cloud meanwhile.
func (c *Controller) noteListing(pool int, err error) {
	s := &c.surveys[pool]
	if err == nil {
		s.backoff = 0
		return
	}
	if s.backoff == 0 {
		c.config.Notify(Warning(fmt.Sprintf("could not list the VMs of pool %s: %v", c.config.Cloud.Pools[pool].Name, err)))
	}
	s.backoff = min(2*s.backoff+searchEvery, surveyEvery)
}

func (c *Controller) vmsOf(pool int) (vms []*vm) {
	for _, v := range c.vms {
		if v.offer.PoolIndex == pool {
			vms = append(vms, v)
		}
	}
	return vms
}

func (c *Controller) compare(vms []*vm, listed listing, began time.Time) {
	for _, v := range vms {
		switch fault, exists := listed[v.name]; {
		case v.phase != existing || v.started.After(began):
		case !exists:
			c.noteFault(v, errors.New("its pool no longer has it"))
		case fault != nil:
			c.noteFault(v, fault)
		}
	}
}

// stopStrays ends a survey. It tries once, since the next survey finds again what is left.
func (c *Controller) stopStrays(pool int, strays listing) {
	c.errand(func() func() {
		for name := range strays {
			warning := Warning("stopped the stray VM " + name)
			if err := stop(c.calls, c.config.Pools[pool].Provider, name); err != nil {
				warning = Warning(err.Error())
			}
			c.config.Notify(warning)
		}
		return func() { c.surveys[pool].underWay = false }
	})
}
