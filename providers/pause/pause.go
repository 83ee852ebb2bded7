// Package pause waits between two calls to something that is far away, or is not ready yet.
package pause

import (
	"context"
	"math/rand/v2"
	"time"
)

// For waits that long and returns true, unless ctx ends first.
func For(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// Jittered returns from half of d up to d, so that callers who failed together do not return together.
func Jittered(d time.Duration) time.Duration { return d - rand.N(d/2+1) }
