package main

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/spf13/cobra"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/display/view"
)

type logsFlags struct {
	remoteFlags
	options client.LogOptions
	raw     bool
}

func logsCommand() *cobra.Command {
	var f logsFlags
	cmd := &cobra.Command{
		Use:     "logs JOB [TASK]",
		Short:   "Show what a task printed, or all of a job's tasks",
		Example: "  spillway logs -f 7\n  spillway logs 7 'index[12]' --attempt 1",
		Args:    cobra.RangeArgs(1, 2),
	}
	cmd.Flags().BoolVarP(&f.options.Follow, "follow", "f", false, "go on until the task or job has ended")
	cmd.Flags().IntVar(&f.options.Attempt, "attempt", 0, "show the task's attempt with this `number`, and not its latest")
	cmd.Flags().BoolVar(&f.raw, "raw", false, "write the exact bytes, control characters too")
	return f.jobCommand(cmd, f.logs)
}

func (f *logsFlags) logs(ctx context.Context, r *remote, args []string) error {
	if f.options.Task = optional(args, 1); f.options.Task == "" && f.options.Attempt != 0 {
		return client.Errorf(client.BadInput, "--attempt needs a task")
	} else if f.options.Follow {
		r.Patience = longPatience
	}
	out := r.cmd.OutOrStdout()
	lines := view.NewLogs(out, f.options.Task == "")
	err := r.Logs(ctx, args[0], f.options, func(part client.Log) (err error) {
		switch {
		case r.json && len(part.Data) > 0:
			return json.NewEncoder(out).Encode(logPart{part.Task, part.Attempt, part.Offset, string(part.Data)})
		case r.json:
		case f.raw:
			_, err = out.Write(part.Data)
		default:
			err = lines.Take(part)
		}
		return err
	})
	return errors.Join(err, lines.Flush())
}

type logPart struct {
	Task    string `json:"task"`
	Attempt int    `json:"attempt"`
	Offset  int64  `json:"offset"`
	Text    string `json:"text"`
}
