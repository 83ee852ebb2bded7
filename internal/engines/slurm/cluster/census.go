package cluster

import (
	"context"
	"sync"
	"time"

	"github.com/spillway/spillway/providers/pause"
)

// After a listing, slurmctld is left alone for restShare times as long as that took, within these bounds.
const (
	restShare    = 4
	shortestRest = 250 * time.Millisecond
	longestRest  = 20 * time.Second
	// failedRest follows a listing that failed, which may be because slurmctld has too much to do.
	failedRest = 2 * time.Second
)

// A census shares one listing among all who wait for one, so that slurmctld is asked no more often
// for a thousand tasks or nodes than for one.
type census[T any] struct {
	take func(context.Context) ([]T, error)

	mu          sync.Mutex
	began, next time.Time
	rows        []T
	err         error
}

// get returns a listing that was begun after the call. The caller must not change it.
func (c *census[T]) get(ctx context.Context) ([]T, error) {
	asked := time.Now()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.began.After(asked) {
		return c.rows, c.err
	}
	if !pause.For(ctx, time.Until(c.next)) {
		return nil, ctx.Err()
	}
	began := time.Now()
	rows, err := c.take(ctx)
	if ctx.Err() == nil { // otherwise the error is this caller's alone
		c.began, c.rows, c.err = began, rows, err
	}
	rest := failedRest
	if err == nil {
		rest = min(max(shortestRest, restShare*time.Since(began)), longestRest)
	}
	c.next = time.Now().Add(rest)
	return rows, err
}
