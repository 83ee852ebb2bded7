package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/internal/controller"
	"github.com/spillway/spillway/internal/display/progress"
	"github.com/spillway/spillway/internal/display/report"
	"github.com/spillway/spillway/internal/embedded"
)

var errInterrupted = errors.New("interrupted: run the same command again to resume")

type runFlags struct {
	jobFlags
	state             stateFlag
	bestEffort, fresh bool
	records           recordFlags
}

func runCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:     "run JOB",
		Short:   "Run a job to its end, or resume an unfinished one",
		Example: "  spillway run commands.txt -j 8\n  spillway run job.yaml --deadline 2h --budget 5",
		Args:    cobra.ExactArgs(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) },
	}
	f.add(cmd)
	f.addConfig(cmd)
	f.addTerms(cmd)
	f.state.add(cmd)
	f.records.add(cmd)
	f.addSlots(cmd)
	cmd.Flags().BoolVar(&f.bestEffort, "best-effort", false, "run even if the deadline or budget cannot be met; the budget still holds")
	cmd.Flags().BoolVar(&f.fresh, "fresh", false, "start an unfinished job again from nothing")
	return cmd
}

func (f *runFlags) run(cmd *cobra.Command, path string) error {
	cfg, graphs, err := f.load(cmd, asAsked, path)
	if err != nil {
		return err
	}
	if err := cmp.Or(checkRunnable(cfg, graphs[0], path), f.records.check(path, cfg.Path)); err != nil {
		return err
	}
	economize(graphs[0].Tasks(), whileRunning)
	ctx, release := interruptible(cmd.Context())
	defer release()
	display := progress.Start(os.Stderr)
	result, err := embedded.Run(ctx, embedded.Options{
		Config: cfg, Graph: graphs[0], File: placeOf(path), State: f.state.dirFor(path),
		Fresh: f.fresh, BestEffort: f.bestEffort, Record: f.records.wanted(), Watcher: display,
	})
	failures := display.Close()
	if result == nil {
		return cmp.Or(interruption(ctx), err)
	}
	if result.Status.State != autoscaler.JobRefused {
		err = errors.Join(err, f.records.write(report.Report{
			Title: graphs[0].Job().Name, Kind: report.Run, Trace: result.Trace, Graphs: graphs, Cloud: &cfg.Cloud,
		}))
	}
	return errors.Join(err, f.printSummary(cmd, progress.Summarize(result.Status, failures)), verdict(ctx, &result.Status))
}

// The percentages by which the heap may grow between collections. Each plan leaves behind arrays as
// long as the job, and sending leaves copies of its text. Neither holds pointers, so they cost little to collect.
const whileRunning, whileSending = 40, 10

// economize has a large job's garbage collected sooner.
func economize(tasks, growthPercent int) {
	const large = 100_000
	if tasks > large {
		collectSooner(growthPercent)
	}
}

// ballast keeps a small heap from being collected all the time. It is never touched, and so takes no memory.
var ballast []byte

func collectSooner(growthPercent int) {
	const ballastSize = 24 << 20
	if os.Getenv("GOGC") == "" && ballast == nil {
		ballast = make([]byte, ballastSize)
		debug.SetGCPercent(growthPercent)
	}
}

// interruptible turns the signals that would end the process into the end of a context.
func interruptible(ctx context.Context) (context.Context, context.CancelFunc) {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a run outlives the reader of its output
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	return signal.NotifyContext(ctx, signals...)
}

func interruption(ctx context.Context) error {
	if ctx.Err() != nil {
		return errInterrupted
	}
	return nil
}

func (f *runFlags) printSummary(cmd *cobra.Command, summary progress.Summary) error {
	switch {
	case f.json:
		return printJSON(cmd, summary)
	case summary.State == autoscaler.JobRefused:
		return nil
	default:
		return summary.Print(cmd.OutOrStdout())
	}
}

// verdict turns a job's end into the command's.
func verdict(ctx context.Context, s *controller.Status) error {
	switch s.State {
	case autoscaler.JobDone:
		return nil
	case autoscaler.JobRefused:
		return fmt.Errorf("%w; change the terms, or give --best-effort to run it all the same", s.Refusal)
	case autoscaler.JobOverBudget:
		return fmt.Errorf("%w: %s; run it again with a higher --budget to resume", errCannotMeet, s.Why)
	case autoscaler.JobCanceled:
		return interruption(ctx) // or else the controller has failed, and says why
	default:
		return fmt.Errorf("%s; run the same command again to retry what is not done", cmp.Or(s.Why, "the job failed"))
	}
}
