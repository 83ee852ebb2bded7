package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/jobs/units"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/pause"
)

// longestSetup is how long a VM that is in touch may take to join.
const longestSetup = 30 * time.Minute

// start repeats a request for as long as it is throttled, up to the limit of a call.
func start(ctx context.Context, provider providers.Provider, r providers.Request) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	const tries = 4
	for try, delay := 1, 2*firstRetry; ; try, delay = try+1, 2*delay {
		err := provider.Start(ctx, r)
		if try == tries || !errors.Is(err, providers.ErrThrottled) {
			return err
		}
		if !pause.For(ctx, pause.Jittered(delay)) {
			return err
		}
	}
}

// Booting implements engines.Listener.
func (v *vm) Booting() { v.c.inbox.Put(func() { v.stirred = time.Now() }) }

func (v *vm) stirring() bool {
	return time.Since(v.stirred) < patience && time.Since(v.requested) < longestSetup
}

func (v *vm) silence(away time.Duration) error {
	hint := "nothing was heard from it, so check that it can reach this machine"
	if !v.stirred.IsZero() {
		hint = "it did reach this machine, so check the pool's setup script"
	}
	return fmt.Errorf("it had not joined after %s; %s", units.FormatDuration(away.Seconds()), hint)
}

// Failed implements engines.Listener.
func (v *vm) Failed(cause error, log string) {
	v.c.inbox.Put(func() {
		if v.fault, v.log = cause, log; v.phase == existing {
			v.c.noteFault(v, cause)
		}
	})
}

// noteFault takes the reason why a VM did not start, or is of no more use.
func (c *Controller) noteFault(v *vm, err error) {
	cause := autoscaler.BootFailed
	switch {
	case errors.Is(err, providers.ErrReclaimed):
		cause = autoscaler.Reclaimed
	case v.joined:
		cause = autoscaler.Vanished
	case errors.Is(err, providers.ErrConfig):
		cause = autoscaler.NoCapacity // it may be this type's alone, and asking again costs nothing
		c.noteTrouble(v.offer.PoolIndex, err)
	case errors.Is(err, providers.ErrQuota), errors.Is(err, providers.ErrThrottled):
		cause = autoscaler.OverQuota
	case errors.Is(err, providers.ErrNoCapacity), errors.Is(err, store.ErrDisk), errors.Is(err, syscall.ENOSPC):
		cause = autoscaler.NoCapacity
	default:
		c.noteFailedBoot(v, err)
	}
	c.lose(v, cause, strings.TrimPrefix(err.Error(), string(cause)+": "))
}

// lose gives up on a VM. It tries to destroy it before the Scaler hears, so that a task does not
// start again while its first attempt may still be writing.
func (c *Controller) lose(v *vm, cause autoscaler.Loss, detail string) {
	v.loss, v.phase = cause, stopping
	v.released = v.id < plan.NoVM // the Scaler has never heard of it
	lost := VMLost{About: v.about(), VM: v.label, Offer: v.offer, Cause: cause, Detail: detail, Console: v.log}
	keepIn := ""
	if v.job != nil && cause == autoscaler.BootFailed {
		keepIn = v.job.run.Logs
	}
	c.errand(func() func() {
		if cause == autoscaler.BootFailed || cause == autoscaler.Vanished {
			ctx, cancel := context.WithTimeout(c.calls, consoleTimeout)
			defer cancel()
			console, _ := v.pool.Provider.Console(ctx, v.name) // it may have gone with the VM
			if keepIn != "" && console+lost.Console != "" {
				lost.Log = keepConsole(filepath.Join(keepIn, v.label+".console.log"), console+lost.Console)
			}
			lost.Console = cmp.Or(lost.Console, console)
		}
		c.config.Notify(lost)
		return func() { c.destroy(v) }
	})
}

// keepConsole returns the file's path, or "" if it could not be written.
func keepConsole(path, text string) string {
	if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(text), 0o600) != nil {
		return ""
	}
	return path
}
