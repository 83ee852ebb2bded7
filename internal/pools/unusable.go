package pools

import (
	"context"
	"fmt"

	"github.com/spillway/spillway/providers"
)

// A barred provider starts nothing, but can still list and stop.
type barred struct {
	providers.Provider
	cause error
}

func (b barred) Start(context.Context, providers.Request) error {
	return fmt.Errorf("%w: %w", providers.ErrConfig, b.cause)
}

// An unreachable provider stands for one that could not be set up. It never claims to have stopped
// a VM, so any that the pool had stay on record.
type unreachable struct{ cause error }

func (u unreachable) Start(context.Context, providers.Request) error   { return u.cause }
func (u unreachable) Stop(context.Context, string) error               { return u.cause }
func (unreachable) List(context.Context) ([]providers.Instance, error) { return nil, nil }
func (u unreachable) Console(context.Context, string) (string, error)  { return "", u.cause }
