package controller

import (
	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/internal/staging"
	"github.com/spillway/spillway/internal/store"
)

// Payer charges a live job for what is fetched of it.
func (c *Controller) Payer(j *Job) staging.Payer { return c.payer(autoscaler.Attempt{Job: j.id}) }

func (c *Controller) payer(a autoscaler.Attempt) staging.Payer {
	return func(cargo autoscaler.Cargo, cost float64, record store.Change) error {
		done := make(chan error, 1)
		c.ask(func() {
			c.decided = nil
			if !c.left && !c.closing {
				c.step(autoscaler.Egress{Attempt: a, Cargo: cargo, Cost: cost})
			}
			switch {
			case c.decided == nil:
				done <- staging.ErrNotLive
			case c.decided.Refused != nil:
				done <- c.decided.Refused
			default: // the charge is ahead of it in the queue
				c.config.Store.Queue(record, func(err error) { done <- err })
				c.config.Store.Hurry()
			}
		})
		return <-done
	}
}
