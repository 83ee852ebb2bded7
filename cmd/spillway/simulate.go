package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/internal/display/outlook"
	"github.com/spillway/spillway/internal/display/report"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/formats"
	"github.com/spillway/spillway/jobs/units"
	"github.com/spillway/spillway/simulator"
	"github.com/spillway/spillway/workflow"
)

type simulateFlags struct {
	jobFlags
	worldFlags
	records recordFlags
	leases  leaseWorkloadFlags
	state   string
	actual  []string
	arrive  []string
}

func simulateCommand() *cobra.Command {
	var f simulateFlags
	cmd := &cobra.Command{
		Use:   "simulate JOB...",
		Short: "Run jobs in virtual time",
		Long: "Simulate drives the same loop as a real run, against a simulated cloud. It runs to the end even when late.\n" +
			"Given a Haizea workload, it schedules its leases instead.",
		Example: "  spillway simulate montage.json --deadline 1h --report run.html\n" +
			"  spillway simulate job.yaml --faults failed-boot=0.1,straggler=0.05 --seed 7",
		Args: cobra.MinimumNArgs(1),
		RunE: f.simulate,
	}
	f.add(cmd)
	f.addConfig(cmd)
	f.addTerms(cmd)
	f.addSlots(cmd)
	f.addWorld(cmd)
	f.records.add(cmd)
	f.leases.add(cmd)
	cmd.Flags().StringArrayVar(&f.actual, "actual", nil, "a `job` file with the true runtimes, which the loop never sees; once for each job")
	cmd.Flags().StringSliceVar(&f.arrive, "arrive", nil, "when each job is submitted, such as 0,10m (default: all at the start)")
	cmd.Flags().StringVar(&f.state, "state", "", "start from what this state `directory` has learned, and add what --actual shows")
	return cmd
}

func (f *simulateFlags) simulate(cmd *cobra.Command, paths []string) error {
	collectLate(paths)
	describe := asRecalled
	if f.state != "" {
		describe = asMeasured
	}
	cfg, graphs, err := f.load(cmd, describe, paths...)
	if workload, ok := errors.AsType[*formats.LeasesError](err); ok && len(paths) == 1 {
		return f.leases.simulate(cmd, workload.File, f.json)
	}
	if err := cmp.Or(err, f.leases.unused(cmd)); err != nil {
		return err
	}
	if err := cmp.Or(f.records.check(slices.Concat(paths, f.actual, []string{cfg.Path, f.spotTrace})...), f.readSpotTrace()); err != nil {
		return err
	}
	submissions, names, err := f.submissions(cmd, graphs)
	if err != nil {
		return err
	}
	f.options.Start, f.options.NoTrace = time.Now(), !f.records.wanted()
	result, err := simulator.Run(cmd.Context(), &cfg.Cloud, submissions, f.options)
	if err != nil {
		return err
	}
	return cmp.Or(
		f.records.write(report.Report{
			Title: strings.Join(names, ", "), Kind: report.Simulation, Trace: result.Trace, Graphs: result.Graphs, Cloud: &cfg.Cloud,
		}),
		f.learn(names, result.Jobs),
		printResult(cmd, f.json, outlook.OfSimulation(result, names)),
		simulatedVerdict(names, result.Jobs))
}

// collectLate puts off the first garbage collection until the heap has outgrown what long job files
// need. Their tasks are all kept, so one would free little, and it would take a pass over them.
func collectLate(paths []string) {
	const heapPerByte, least, most = 36, 64 << 20, 3 << 29
	var heap int64
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			heap += heapPerByte * info.Size()
		}
	}
	if heap < least || os.Getenv("GOGC")+os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	percent, limit := debug.SetGCPercent(-1), debug.SetMemoryLimit(min(heap, most))
	runtime.AddCleanup(new(*byte), func(limit int64) { debug.SetGCPercent(percent); debug.SetMemoryLimit(limit) }, limit)
}

func (f *simulateFlags) submissions(cmd *cobra.Command, graphs []*workflow.Graph) (list []simulator.Job, names []string, err error) {
	if len(f.actual) > 0 && len(f.actual) != len(graphs) || len(f.arrive) > 0 && len(f.arrive) != len(graphs) {
		return nil, nil, jobs.Position{}.Errorf("--actual and --arrive take one value for each of the %d jobs", len(graphs))
	}
	for i, g := range graphs {
		job, err := f.submission(cmd, i, g)
		if err != nil {
			return nil, nil, err
		}
		list, names = append(list, job), append(names, g.Job().Name)
	}
	return list, names, nil
}

func (f *simulateFlags) submission(cmd *cobra.Command, i int, g *workflow.Graph) (job simulator.Job, err error) {
	job.Graph = g
	if len(f.arrive) > 0 {
		arrival, err := units.ParseDuration(f.arrive[i])
		if err != nil {
			return job, jobs.Position{}.Errorf("--arrive: %w", err)
		}
		job.Arrival = arrival.Seconds()
	}
	if f.state != "" {
		if job.Lessons, err = readLessons(f.state, g.Job().Name); err != nil {
			return job, err
		}
	}
	if len(f.actual) == 0 {
		if n := simulator.Unknown(g, job.Lessons); n > 0 {
			cmd.PrintErrf("spillway: warning: %d tasks of %s have no runtime, and take %s each\n", n, g.Job().Name, units.FormatDuration(simulator.Assumed))
		}
		return job, nil
	}
	actual, err := f.read(cmd, f.actual[i])
	if err == nil {
		job.Actual, err = simulator.Actual(g, actual)
	}
	return job, err
}

// learn keeps nothing without --actual, since the simulation has then only echoed the estimates.
func (f *simulateFlags) learn(names []string, outcomes []simulator.Outcome) error {
	if f.state == "" || len(f.actual) == 0 {
		return nil
	}
	for i, o := range outcomes {
		if err := writeLessons(f.state, names[i], o.Lessons); err != nil {
			return err
		}
	}
	return nil
}

func simulatedVerdict(names []string, outcomes []simulator.Outcome) error {
	for i, o := range outcomes {
		switch {
		case o.OnTime():
		case o.State == autoscaler.JobFailed:
			return fmt.Errorf("%s failed", names[i])
		case o.Unmet != nil:
			return fmt.Errorf("%s: %w", names[i], o.Unmet)
		default:
			return fmt.Errorf("%s: %w", names[i], errCannotMeet)
		}
	}
	return nil
}
