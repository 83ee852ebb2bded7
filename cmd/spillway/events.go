package main

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/spf13/cobra"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/display/view"
)

type eventsFlags struct {
	remoteFlags
	limit  limitFlag
	follow bool
}

func eventsCommand() *cobra.Command {
	var f eventsFlags
	cmd := &cobra.Command{
		Use:   "events [JOB]",
		Short: "Show what has happened and been decided, oldest first",
		Args:  cobra.MaximumNArgs(1),
	}
	f.limit.add(cmd, 50)
	cmd.Flags().BoolVarP(&f.follow, "follow", "f", false, "go on until interrupted")
	return f.jobCommand(cmd, f.events)
}

func (f *eventsFlags) events(ctx context.Context, r *remote, args []string) error {
	job, last := optional(args, 0), int64(0)
	write := func(e client.Event) error {
		if last = e.Seq; r.json {
			return json.NewEncoder(r.cmd.OutOrStdout()).Encode(e)
		}
		return view.Event(e).Print(r.cmd.OutOrStdout())
	}
	past, err := gather(f.limit, func(p client.Paging) (client.Page[client.Event], error) {
		return r.Events(ctx, client.EventQuery{Paging: p, Job: job})
	})
	for _, e := range slices.Backward(past.Items) {
		if err == nil {
			err = write(e)
		}
	}
	if err != nil || !f.follow {
		return err
	}
	r.Patience = longPatience
	return r.Watch(ctx, job, last, write)
}
