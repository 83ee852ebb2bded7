package caretaker

import (
	"context"
	"time"

	"github.com/spillway/spillway/autoscaler/steward"
	"github.com/spillway/spillway/providers/recycle"
)

// sweepRegularly also sweeps as soon as an errand has found its VM gone.
func (c *Caretaker) sweepRegularly() {
	for c.insist("the sweep for what deleted VMs have left", func() error { return c.call(c.sweep) }) {
		select {
		case <-c.ctx.Done():
			return
		case <-c.gone.Ready():
			c.gone.Take()
		case <-time.After(roundsPerAudit * c.settings.Interval):
		}
	}
}

// sweep has each sleeper checked whose snapshot it does not see, since no survey would miss that one.
func (c *Caretaker) sweep(ctx context.Context) error {
	exists := map[string]bool{}
	_ = c.View(func(v View) { // the first survey is over
		for _, g := range v.Guests() {
			exists[g.Server] = true
		}
	})
	kept, err := recycle.Sweep(ctx, c.Cloud.Estate, exists)
	if kept == nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for vm, r := range c.errands {
		if p := &r.Errand.Passage; !r.running && p.Step == recycle.Asleep && p.Method == recycle.BySnapshot && !kept[p.Image] {
			r.give(steward.Forget{VM: vm})
		}
	}
	return err
}
