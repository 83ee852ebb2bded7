package pools

import (
	"context"
	"fmt"

	"github.com/spillway/spillway/providers"
)

// An unusable provider stands for one that could not be set up. It never claims to have stopped
// a VM, so any that the pool had stay on record.
type unusable struct{ cause error }

func (u unusable) Start(context.Context, providers.Request) error {
	return fmt.Errorf("%w: %w", providers.ErrConfig, u.cause)
}

func (u unusable) Stop(context.Context, string) error               { return u.cause }
func (unusable) List(context.Context) ([]providers.Instance, error) { return nil, nil }
func (u unusable) Console(context.Context, string) (string, error)  { return "", u.cause }
