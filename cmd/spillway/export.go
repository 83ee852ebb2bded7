package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/internal/store/history"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/formats/wfformat"
)

type exportFlags struct {
	jobFlags
	state stateFlag
}

func exportCommand() *cobra.Command {
	var f exportFlags
	cmd := &cobra.Command{
		Use:     "export JOB",
		Short:   "Print a job's last finished run as WfFormat",
		Example: "  spillway export job.yaml > run.json\n  spillway simulate run.json --deadline 1h",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			err := f.export(cmd, args[0])
			if errors.Is(err, history.ErrNeverFinished) || errors.Is(err, history.ErrChanged) {
				return jobs.Position{File: args[0]}.Errorf("%w in %s: run it first", err, f.state.dirFor(args[0]))
			}
			return err
		},
	}
	f.add(cmd)
	f.state.add(cmd)
	return cmd
}

func (f *exportFlags) export(cmd *cobra.Command, path string) error {
	graph, err := f.read(cmd, path)
	if err != nil {
		return err
	}
	if !store.Exists(f.state.dirFor(path)) {
		return history.ErrNeverFinished
	}
	state, err := store.Open(f.state.dirFor(path))
	if err != nil {
		return err
	}
	defer state.Close()
	source, err := state.Source(placeOf(path))
	if err != nil {
		return err
	}
	run, err := history.NewCatalog(graph).Export(state, source)
	if err != nil {
		return err
	}
	run.Version = buildVersion()
	return wfformat.Write(cmd.OutOrStdout(), run)
}
