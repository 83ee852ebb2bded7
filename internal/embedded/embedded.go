// Package embedded runs one job to its end under a controller of its own, with no service.
package embedded

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/autoscaler/trace"
	"github.com/spillway/spillway/internal/config"
	"github.com/spillway/spillway/internal/config/rating"
	"github.com/spillway/spillway/internal/controller"
	"github.com/spillway/spillway/internal/display/terminal"
	"github.com/spillway/spillway/internal/pools"
	"github.com/spillway/spillway/internal/staging"
	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/workflow"
)

// releaseTimeout is how long the end of a run waits for clouds that will not stop their VMs.
const releaseTimeout = 5 * time.Minute

// Interrupted is the notice that a run's context has ended.
const Interrupted = controller.Warning("interrupted: stopping tasks and releasing VMs")

// Options say what to run, and how.
type Options struct {
	Config *config.Config
	Graph  *workflow.Graph
	File   string // of the job, by which it is known when it is run again
	State  string // the state directory

	Fresh, BestEffort, Record bool
	Watcher                   Watcher
}

// A Watcher follows a run. Its methods must not wait.
type Watcher interface {
	Notify(controller.Notice)
	// Watch is given a way to ask after the job, once it has been submitted.
	Watch(status func() controller.Status)
}

// A Result is how a job that was submitted ended.
type Result struct {
	Status controller.Status
	Trace  *trace.Trace // if Options.Record is set
}

// Run returns when the job has ended or ctx has, and every VM is released. An error may come with a Result.
func Run(ctx context.Context, o Options) (*Result, error) {
	standby := pools.Warm(o.Config, o.State)
	defer standby.Close()
	state, err := store.Open(o.State)
	if err != nil {
		return nil, err
	}
	defer state.Close()
	source, err := state.Source(o.File)
	if err != nil {
		return nil, err
	}
	claim, err := state.ClaimJob(source)
	if errors.Is(err, store.ErrClaimed) {
		return nil, fmt.Errorf("%s is already running: another process holds its lock in %s", o.File, o.State)
	} else if err != nil {
		return nil, err
	}
	defer claim.Close()
	s := controller.Submission{Source: source, Graph: o.Graph, Fresh: o.Fresh, BestEffort: o.BestEffort}
	if pools.Stages(o.Config) {
		if s.Depot, err = pools.OpenDepot(ctx, o.Config, state, o.State, ""); err != nil {
			return nil, err
		}
		defer s.Depot.Close()
	}
	return control(ctx, o, pools.Options{Config: o.Config, State: o.State, Store: state, Claim: claim, Depot: s.Depot, Standby: standby}, s)
}

func control(ctx context.Context, o Options, where pools.Options, s controller.Submission) (*Result, error) {
	set, err := pools.Open(ctx, where)
	if err != nil {
		return nil, err
	}
	defer set.Close()
	if err := set.Check(); err != nil {
		return nil, err
	}
	set.Serve(slog.New(slog.DiscardHandler))
	c, err := controller.Start(ctx, controller.Config{
		Cloud: &o.Config.Cloud, Pools: set.Pools, Store: where.Store, Tag: where.Claim.Tag, Notify: o.Watcher.Notify, Record: o.Record,
		Staged: s.Depot != nil,
		Gauge:  rating.Open(o.Config),
	})
	if err != nil {
		return nil, err
	}
	return supervise(ctx, c, s, o.Watcher)
}

func supervise(ctx context.Context, c *controller.Controller, s controller.Submission, watcher Watcher) (*Result, error) {
	job, err := c.Submit(ctx, s)
	if err != nil {
		return nil, errors.Join(err, c.Close(releaseTimeout))
	}
	watcher.Watch(func() controller.Status { return c.Status(job) })
	select {
	case <-job.Ended():
	case <-ctx.Done():
		watcher.Notify(Interrupted)
	}
	err = c.Close(releaseTimeout)
	result := &Result{c.Status(job), c.Trace()}
	if folder := job.Folder(); folder != nil {
		err = errors.Join(err, deliver(ctx, folder, &result.Status, watcher))
	}
	return result, err
}

// deliver brings home what a staged job has made, finished or not. After an interruption that is
// left to the run that resumes it.
func deliver(ctx context.Context, folder *staging.Folder, status *controller.Status, watcher Watcher) error {
	if ctx.Err() != nil || status.State == autoscaler.JobRefused {
		return nil
	}
	done, err := folder.Deliver(ctx, status.Goal.Budget)
	if done.Replaced > 0 {
		watcher.Notify(controller.Warning(fmt.Sprintf("outputs have replaced %s: see %s beside each", terminal.Count(done.Replaced, "file"), done.Aside)))
	}
	if spent, err := folder.Spent(); err == nil && spent > status.Spent {
		status.Spent, status.Egress = spent, status.Egress+spent-status.Spent
	}
	if staging.IsShortfall(err) {
		watcher.Notify(controller.Warning(fmt.Sprintf("some outputs are kept in a pool's store until the job is run with a larger budget: %v", err)))
		if status.State == autoscaler.JobDone {
			status.State, status.Why = autoscaler.JobOverBudget, "the budget cannot bring all of the outputs home"
		}
		return nil
	}
	if err != nil {
		return fmt.Errorf("bringing the outputs into the job's folder: %w; they are kept, and running the same command again delivers them", err)
	} else if status.State != autoscaler.JobDone || status.Failed > 0 {
		return nil
	}
	if err := folder.Finish(status.Tasks); err != nil {
		return err
	}
	if done.Away > 0 {
		watcher.Notify(controller.Warning(fmt.Sprintf("%s that only passed between tasks will stay in a paid pool's store until the job next finishes", terminal.Count(done.Away, "file"))))
	}
	if err := folder.Tidy(ctx, done.Away > 0); err != nil {
		watcher.Notify(controller.Warning(err.Error()))
	}
	return nil
}
