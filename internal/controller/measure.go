package controller

import (
	"time"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/providers"
)

// Corrections come in waves, as VMs and tasks do, and each costs every job a new plan.
const (
	correctEvery = 5 * time.Second
	keepEvery    = time.Minute
)

// Cloud returns the pools with the figures that plans now use.
func (c *Controller) Cloud() *providers.Cloud { return c.cloud.Load() }

// measure times the boot of a VM that has just joined, and has it rated.
func (c *Controller) measure(v *vm) {
	c.config.Gauge.Booted(v.offer, time.Since(v.requested).Seconds())
	if c.config.Gauge.Rates(v.offer) {
		v.pool.Engine.Rate(v.name, int(v.offer.Type.CPUs))
	}
}

// Rated implements engines.Listener.
func (v *vm) Rated(mips float64) { v.c.config.Gauge.Rated(v.offer, mips) }

func (c *Controller) recalibrate() {
	if c.closing || c.restoring != nil || time.Since(c.corrected) < correctEvery {
		return
	}
	if cloud := c.config.Gauge.Correct(c.Cloud()); cloud != nil {
		c.corrected = time.Now()
		c.cloud.Store(cloud)
		c.step(autoscaler.Recalibrate{Cloud: cloud})
	}
	if time.Since(c.kept) > keepEvery {
		c.kept = time.Now()
		c.errand(func() func() { c.keepMeasurements(); return func() {} })
	}
}

func (c *Controller) keepMeasurements() {
	if err := c.config.Gauge.Save(); err != nil {
		c.config.Notify(Warning("could not keep what was measured of the clouds: " + err.Error()))
	}
}
