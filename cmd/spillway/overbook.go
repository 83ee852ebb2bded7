package main

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/spillway/spillway/internal/display/report"
	"github.com/spillway/spillway/internal/display/terminal"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/units"
	"github.com/spillway/spillway/simulator/replay"
)

func overbookCommand() *cobra.Command {
	return group("overbook", "Fill the private hosts without overloading them", replayCommand())
}

type replayFlags struct {
	options                replay.Options
	risk, lifetime, report string
	json                   bool
}

func replayCommand() *cobra.Command {
	var f replayFlags
	cmd := &cobra.Command{
		Use:   "replay USAGE.csv[.gz]",
		Short: "Try overbooking on recorded usage",
		Long: "Replay lets VMs drawn from a file arrive at and leave some hosts, and compares the strategies of\n" +
			"admission. The file has the columns vm, t_seconds and cpu, the last as a share from 0 to 1.",
		Example: "  spillway overbook replay usage.csv --risk 0.01",
		Args:    cobra.ExactArgs(1),
		RunE:    f.replay,
	}
	flags := cmd.Flags()
	flags.StringVar(&f.risk, "risk", "0.01", "the `share` of host time that may be overloaded, such as 0.01 or 1%")
	flags.IntVar(&f.options.Hosts, "hosts", 0, "how many hosts (default: 32, or fewer for a very long file)")
	flags.StringVar(&f.lifetime, "lifetime", "", "how long a VM stays on average, such as 3d (default: 12h, if the file suits that)")
	flags.Float64Var(&f.options.Ceiling, "ceiling", 32, "the cloud's own `ratio` of booked to physical cores, which no strategy passes")
	flags.Uint64Var(&f.options.Seed, "seed", 0, "of the arrivals")
	flags.StringVar(&f.report, "report", "", "write the charts to this HTML `file`, or \"\" for none (default: USAGE.overbook.html, here)")
	flags.BoolVar(&f.json, "json", false, "print JSON")
	return cmd
}

func (f *replayFlags) replay(cmd *cobra.Command, args []string) error {
	if err := f.parse(); err != nil {
		return &jobs.Error{Err: err}
	}
	name := filepath.Base(args[0])
	if !cmd.Flags().Changed("report") {
		f.report = strings.TrimSuffix(strings.TrimSuffix(name, ".gz"), ".csv") + ".overbook.html"
		if err := checkWritable(f.report, args); err != nil {
			cmd.PrintErrln("spillway: warning: no report:", terminal.Line(err.Error()))
			f.report = ""
		}
	}
	if err := checkWritable(f.report, args); err != nil {
		return err
	}
	trace, err := replay.Read(args[0])
	if err != nil {
		return err
	}
	result := replay.Run(trace, f.options)
	if f.lifetime != "" && result.Lifetime > f.options.Lifetime {
		cmd.PrintErrf("spillway: warning: --lifetime %s is too short for the file's samples, and is taken as %s\n", f.lifetime, units.FormatDuration(result.Lifetime))
	}
	if f.report != "" {
		err = report.WriteReplay(f.report, name, result)
	}
	if f.json {
		return cmp.Or(printJSON(cmd, result), err)
	}
	page := replayPage(result)
	if f.report != "" && err == nil {
		page.Line("The charts are in " + f.report + ".")
	}
	return cmp.Or(page.Print(cmd.OutOrStdout()), err)
}

func (f *replayFlags) parse() (err error) {
	if f.options.Risk, err = units.ParseShare(f.risk); err != nil {
		return fmt.Errorf("--risk: %w", err)
	}
	if f.options.Risk == 0 {
		return fmt.Errorf("--risk: %s allows no overbooking, which the replay shows as the strategy none", f.risk)
	}
	if f.lifetime != "" {
		lifetime, err := units.ParseDuration(f.lifetime)
		if err != nil {
			return fmt.Errorf("--lifetime: %w", err)
		}
		f.options.Lifetime = lifetime.Seconds()
	}
	return f.options.Validate()
}

func replayPage(r *replay.Result) *terminal.Page {
	var p terminal.Page
	p.Line(fmt.Sprintf("%s drawn from %d series, each staying %s on average, asked for a place on %s.",
		terminal.Count(r.Arrivals, "VM"), r.Series, units.FormatDuration(r.Lifetime), terminal.Count(r.Hosts, "host")))
	p.Row("strategy", "VMs", "mean CPU", "overload")
	for name, o := range r.Outcomes() {
		overload := fmt.Sprintf("%.2f%%", 100*o.Overload)
		if o.Overload > r.Risk {
			overload += ", over the risk"
		}
		p.Row(name, fmt.Sprintf("%.1f", o.VMs), fmt.Sprintf("%.1f%%", 100*o.MeanCPU), overload)
	}
	p.Line(fmt.Sprintf("With hindsight, the best fixed ratio within a risk of %.4g%% is %g.", 100*r.Risk, r.Strategies.Fixed.Ratio))
	return &p
}
