package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/display/terminal"
	"github.com/spillway/spillway/internal/display/view"
	"github.com/spillway/spillway/jobs"
)

type submitFlags struct {
	remote  remoteFlags
	job     jobFlags
	options client.SubmitOptions
	wait    bool
}

func submitCommand() *cobra.Command {
	var f submitFlags
	cmd := &cobra.Command{
		Use:     "submit JOB",
		Short:   "Send a job and its inputs to the service, and print its quote",
		Example: "  spillway submit job.yaml --deadline 2h --budget 5\n  spillway submit commands.txt --wait",
		Args:    cobra.ExactArgs(1),
	}
	f.job.addFormat(cmd)
	f.job.addTerms(cmd)
	addWait(cmd, &f.wait)
	cmd.Flags().BoolVar(&f.options.BestEffort, "best-effort", false, "run even if the deadline or budget cannot be met; the budget still holds")
	cmd.Flags().StringVar(&f.options.Key, "key", "", "submit only once for this `text`: a repeat gives the first one's job")
	return f.remote.command(cmd, f.submit)
}

func (f *submitFlags) submit(ctx context.Context, r *remote, args []string) error {
	graph, err := f.job.read(r.cmd, args[0])
	if err != nil {
		return err
	}
	if obstacles := graph.Obstacles(); len(obstacles) > 0 {
		return obstacles[0]
	}
	economize(graph.Tasks(), whileSending)
	f.options.OnUpload = func(files int, bytes int64) {
		r.note(fmt.Sprintf("uploading %s (%s)", terminal.Count(files, "file"), view.Size(bytes)))
	}
	job, err := r.Submit(ctx, graph.Job(), f.options)
	if client.CodeOf(err) == client.BadInput {
		return jobs.Position{File: args[0]}.Errorf("%w", err)
	} else if err != nil {
		return err
	}
	return r.started(ctx, job, view.Quote(job), f.wait)
}
