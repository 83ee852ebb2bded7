package main

import (
	"cmp"
	"time"

	"github.com/spf13/cobra"

	"github.com/spillway/spillway/internal/display/outlook"
	"github.com/spillway/spillway/internal/display/report"
	"github.com/spillway/spillway/simulator"
)

type planFlags struct {
	jobFlags
	state   stateFlag
	records recordFlags
	options simulator.Options
}

func planCommand() *cobra.Command {
	var f planFlags
	cmd := &cobra.Command{
		Use:   "plan JOB",
		Short: "Quote a job's finish and cost, and those of other deadlines",
		Long: "Plan quotes a job by simulating it, with no credentials and no network. It corrects the\n" +
			"estimates by what earlier runs of the job have shown.",
		Example: "  spillway plan job.yaml --deadline 2h\n  spillway plan job.yaml --report quote.html",
		Args:    cobra.ExactArgs(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return f.plan(cmd, args[0]) },
	}
	f.add(cmd)
	f.addConfig(cmd)
	f.addTerms(cmd)
	f.addSlots(cmd)
	f.state.add(cmd)
	f.records.add(cmd)
	addTrust(cmd, &f.options)
	return cmd
}

func (f *planFlags) plan(cmd *cobra.Command, path string) error {
	cfg, graphs, err := f.load(cmd, asMeasured, path)
	if err != nil {
		return err
	}
	job := simulator.Job{Graph: graphs[0]}
	job.Lessons, err = readLessons(f.state.dirFor(path), graphs[0].Job().Name)
	if err := cmp.Or(err, f.records.check(path, cfg.Path)); err != nil {
		return err
	}
	f.options.Start, f.options.NoTrace = time.Now(), !f.records.wanted()
	quote, err := simulator.MakeQuote(cmd.Context(), &cfg.Cloud, job, f.options)
	if err != nil {
		return err
	}
	expected := quote.Expected.Jobs[0]
	alternatives, err := simulator.Alternatives(cmd.Context(), &cfg.Cloud, job, expected, f.options)
	if err != nil {
		return err
	}
	err = cmp.Or(
		printResult(cmd, f.json, outlook.OfQuote(&cfg.Cloud, job, quote, alternatives)),
		f.records.write(report.Report{
			Title: graphs[0].Job().Name, Kind: report.Quote, Trace: quote.Expected.Trace, Graphs: graphs, Cloud: &cfg.Cloud,
		}))
	if err == nil && expected.Unmet != nil {
		return expected.Unmet
	}
	return cmp.Or(err, simulatedVerdict([]string{graphs[0].Job().Name}, quote.Expected.Jobs))
}
