package controller

import (
	"math"
	"time"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/autoscaler/steward"
)

// A Private is a pool's steward, and who carries out its actions. Perform is called on the loop, and must not wait.
type Private struct {
	Steward *steward.Steward
	Perform func(steward.Action)
}

// Consult runs f on the loop, where alone the steward may be read, and told of events.
func (c *Controller) Consult(f func(tell func(steward.Event))) {
	c.ask(func() { f(c.tellSteward) })
}

func (c *Controller) tellSteward(e steward.Event) {
	select {
	case <-c.done:
		return
	default:
	}
	if surveyed, ok := e.(steward.Surveyed); ok {
		surveyed.Workers = make(map[string]plan.VMID, len(c.vms))
		for id, v := range c.vms {
			surveyed.Workers[v.name] = id
		}
		e = surveyed
	}
	c.step(autoscaler.ToSteward{Event: e})
}

// keepEpoch follows the wall clock when that is set, or the machine has slept. The Scaler's does neither.
func (c *Controller) keepEpoch() {
	const noticeable = 0.1
	now := time.Now()
	if epoch := float64(now.UnixMicro())/1e6 - c.Seconds(now); math.Abs(epoch-c.scaler.Epoch) > noticeable {
		c.scaler.Epoch = epoch
	}
}
