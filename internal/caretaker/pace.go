package caretaker

import (
	"context"
	"fmt"
	"time"
)

const (
	// callsAtOnce bounds the steps of all errands and loans together.
	callsAtOnce = 8
	callTimeout = 3 * time.Minute

	firstPause = 200 * time.Millisecond
	// The longest pauses are while the cloud is at work, and while it fails.
	longestWait, longestRetry = 5 * time.Second, 30 * time.Second
	// worthTelling is how many failures in a row the operator hears of.
	worthTelling = 3
)

// call takes one step on the cloud, in its turn.
func (c *Caretaker) call(step func(context.Context) error) error {
	select {
	case c.calls <- struct{}{}:
		defer func() { <-c.calls }()
	case <-c.ctx.Done():
		return c.ctx.Err()
	}
	ctx, cancel := context.WithTimeout(c.ctx, callTimeout)
	defer cancel()
	return step(ctx)
}

// A pace spaces out the tries at one thing.
type pace struct {
	c        *Caretaker
	doing    string
	last     time.Duration
	failures int
}

// note tells of a run of failures once.
func (p *pace) note(err error) {
	if err == nil || p.c.ctx.Err() != nil {
		p.failures = 0
		return
	}
	p.c.Log.Info("a step has failed", "doing", p.doing, "error", err)
	if p.failures++; p.failures == worthTelling {
		p.c.warn(fmt.Sprintf("%s keeps failing, and is being tried again: %v", p.doing, err))
	}
}

// pause is longer each time, unless it is interrupted. It reports whether the caretaker goes on.
func (p *pace) pause(interrupt <-chan struct{}) bool {
	longest := longestWait
	if p.failures > 0 {
		longest = longestRetry
	}
	p.last = min(max(firstPause, p.last*3/2), longest)
	select {
	case <-p.c.ctx.Done():
	case <-interrupt:
	case <-time.After(p.last):
	}
	return p.c.ctx.Err() == nil
}

// insist tries until it works, or reports that the caretaker is stopping.
func (c *Caretaker) insist(doing string, try func() error) bool {
	for p := (pace{c: c, doing: doing}); ; {
		err := try()
		if err == nil {
			return true
		}
		if p.note(err); !p.pause(nil) {
			return false
		}
	}
}
