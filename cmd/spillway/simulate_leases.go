package main

import (
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/spillway/spillway/autoscaler/lease"
	"github.com/spillway/spillway/internal/display/terminal"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/formats/haizea"
	"github.com/spillway/spillway/jobs/source"
	"github.com/spillway/spillway/jobs/units"
	"github.com/spillway/spillway/simulator/leases"
)

// leaseWorkloadFlags are the flags of simulate that apply to a Haizea workload.
type leaseWorkloadFlags struct {
	flags   *pflag.FlagSet
	options leases.Options
	site    string
	origin  time.Time
}

func (f *leaseWorkloadFlags) add(cmd *cobra.Command) {
	f.flags = pflag.NewFlagSet("leases", pflag.ContinueOnError)
	f.flags.Func("backfill", "for leases, the `kind` of backfilling: aggressive (the default), conservative or off", func(text string) (err error) {
		f.options.Scheduler.Backfill, err = lease.ParseBackfill(text)
		return err
	})
	f.flags.Func("suspend-time", "for leases, the `time` to suspend, and to resume (default: a node's memory at 32 MB/s)", func(text string) error {
		d, err := units.ParseDuration(text)
		f.options.Suspend = new(d.Seconds())
		return err
	})
	f.flags.Func("boot-time", "for leases, the `time` that nodes take to start", func(text string) error {
		d, err := units.ParseDuration(text)
		f.options.Boot = d.Seconds()
		return err
	})
	f.flags.StringVar(&f.site, "site", "", "for leases, a Haizea site `file`, or a number of nodes with one core and 1024 MB")
	f.flags.Func("origin", "for leases whose times are dates, the `date` at which the workload starts", func(text string) (err error) {
		f.origin, err = haizea.ParseDate(text)
		return err
	})
	cmd.Flags().AddFlagSet(f.flags)
}

// unused refuses these flags where jobs are simulated.
func (f *leaseWorkloadFlags) unused(cmd *cobra.Command) (err error) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if f.flags.Lookup(flag.Name) != nil {
			err = jobs.Position{}.Errorf("--%s is for a Haizea workload, not a job", flag.Name)
		}
	})
	return err
}

func (f *leaseWorkloadFlags) simulate(cmd *cobra.Command, file *source.File, asJSON bool) error {
	w, err := haizea.Read(file, f.origin)
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if f.flags.Lookup(flag.Name) == nil && flag.Name != "json" && flag.Name != "config" {
			err = jobs.Position{}.Errorf("--%s is for a job, not a Haizea workload", flag.Name)
		}
	})
	if err != nil {
		return err
	}
	if f.site == "" && len(w.Site) == 0 {
		f.site = "4"
		w.Warnings = append(w.Warnings, file.Path+": no site is given, so it has 4 nodes; --site sets another")
	}
	if f.site != "" {
		if w.Site, err = readSite(f.site); err != nil {
			return err
		}
	}
	for _, warning := range w.Warnings {
		cmd.PrintErrln("spillway: warning:", warning)
	}
	result, err := leases.Run(cmd.Context(), w, f.options)
	if err != nil {
		return err
	}
	return printResult(cmd, asJSON, leaseOutcomes{result})
}

func readSite(text string) ([]haizea.NodeSet, error) {
	if n, err := strconv.Atoi(text); !errors.Is(err, strconv.ErrSyntax) {
		if n < 1 || n > haizea.MaxNodes {
			return nil, jobs.Position{}.Errorf("--site: a site has from 1 to %d nodes", haizea.MaxNodes)
		}
		return []haizea.NodeSet{{Nodes: n, Size: jobs.Resources{CPUs: 100, Memory: 1024 << 20}}}, nil
	}
	file, err := source.Read(text)
	if err != nil {
		return nil, err
	}
	return haizea.ReadSite(file)
}

type leaseOutcomes struct{ *leases.Result }

func (r leaseOutcomes) Print(w io.Writer) error {
	var page terminal.Page
	sum := r.Summary()
	page.Line(fmt.Sprintf("%s: %d done, %d rejected", terminal.Count(len(r.Leases), "lease"), sum.Done, sum.Rejected))
	if sum.Done > 0 {
		page.Line(fmt.Sprintf("From arrival, the mean response takes %s and the mean completion %s",
			units.FormatDuration(sum.Response), units.FormatDuration(sum.Completion)))
	}
	if len(r.Leases) > 0 {
		page.Line("")
		page.Row("lease", "nodes", "arrival", "duration", "deadline", "response", "completion", "outcome")
	}
	for i := range r.Leases {
		o := &r.Leases[i]
		deadline, response, completion, outcome := "-", "-", "-", string(o.Outcome)
		if !math.IsInf(o.Lease.Deadline, 1) {
			deadline = units.FormatDuration(o.Lease.Deadline)
		}
		if o.Outcome == leases.Done {
			response, completion = units.FormatDuration(o.Response()), units.FormatDuration(o.Completion())
		}
		if len(o.Spans) > 1 {
			outcome += ", " + terminal.Count(len(o.Spans)-1, "suspension")
		}
		page.Row(o.ID, strconv.Itoa(o.Lease.Nodes), units.FormatDuration(o.Lease.Arrival), units.FormatDuration(o.Lease.Duration),
			deadline, response, completion, outcome)
	}
	return page.Print(w)
}
