package controller

import (
	"fmt"
	"slices"
	"time"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/jobs/units"
)

// A pool is paused for pauseFor when pauseAfter rounds of its VMs in a row have failed to join.
const (
	pauseAfter = 3
	pauseFor   = 10 * time.Minute
)

// A health is what speaks against starting VMs in one pool.
type health struct {
	fault       error // what a person has to put right
	rounds      int
	failedAt    time.Time
	pausedUntil time.Time
	// unsettled are the VMs whose start had an unknown outcome, and that could not be stopped.
	unsettled map[*vm]bool
}

func (h *health) recover() { *h = health{unsettled: h.unsettled} }

// hold says why no VM may be started now, or returns "".
func (h *health) hold() string {
	switch {
	case time.Now().Before(h.pausedUntil):
		return h.fault.Error()
	case len(h.unsettled) > 0:
		return "it is not yet known what came of an earlier request to its cloud"
	default:
		return ""
	}
}

// turnDown answers a request for a VM without asking its cloud.
func (c *Controller) turnDown(v *vm, why string) {
	v.phase, v.loss = gone, autoscaler.OverQuota
	delete(c.deposits, v.id)
	c.config.Notify(VMLost{About: v.about(), VM: v.label, Offer: v.offer, Cause: autoscaler.NoCapacity, Detail: why})
	c.errand(func() func() { return func() { c.stopIfIdle(v.offer.PoolIndex); c.reportLoss(v) } })
}

// noteSetback lets the plan move on from a VM that will not stop. If its start was in doubt, no
// other is asked of that pool meanwhile.
func (c *Controller) noteSetback(v *vm) {
	if v.doubtful && v.loss != "" && v.offer.Pool.Paid {
		v.loss = autoscaler.BootFailed // a refusal may have answered only the repeat of a request that worked
	}
	if h := &c.health[v.offer.PoolIndex]; v.doubtful && v.loss == autoscaler.BootFailed {
		if h.unsettled == nil {
			h.unsettled = map[*vm]bool{}
		}
		h.unsettled[v] = true
	}
	c.reportLoss(v)
}

// noteFailedBoot counts VMs that were requested together once.
func (c *Controller) noteFailedBoot(v *vm, cause error) {
	h := &c.health[v.offer.PoolIndex]
	if v.requested.Before(h.failedAt) {
		return
	}
	if h.rounds, h.failedAt = h.rounds+1, time.Now(); h.rounds >= pauseAfter {
		h.pausedUntil = h.failedAt.Add(pauseFor)
		c.noteTrouble(v.offer.PoolIndex, fmt.Errorf("paused for %s, since its VMs failed to join %d times in a row, the last because %w",
			units.FormatDuration(pauseFor.Seconds()), h.rounds, cause))
	}
}

// noteTrouble tells of a fault that will not pass by itself.
func (c *Controller) noteTrouble(pool int, fault error) {
	h := &c.health[pool]
	isNew := h.fault == nil || h.fault.Error() != fault.Error()
	if h.fault = fault; !c.stopIfIdle(pool) && isNew {
		c.config.Notify(Warning(c.trouble(pool).Error()))
	}
}

func (c *Controller) trouble(pool int) error {
	return fmt.Errorf("pool %s: %w", c.config.Cloud.Pools[pool].Name, c.health[pool].fault)
}

// stopIfIdle ends a run whose pool has such a fault, unless that would throw work away.
func (c *Controller) stopIfIdle(pool int) bool {
	atWork := func(vm autoscaler.VMStatus) bool { return vm.Running > 0 }
	if c.config.Lasting || c.health[pool].fault == nil || slices.ContainsFunc(c.scaler.VMs(), atWork) {
		return false
	}
	c.check(c.trouble(pool))
	return true
}
