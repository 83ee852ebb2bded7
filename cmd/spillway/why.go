package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/spillway/spillway/internal/display/view"
)

func whyCommand() *cobra.Command {
	return new(remoteFlags).jobCommand(&cobra.Command{
		Use:     "why JOB [TASK]",
		Short:   "Explain a job's risk and VMs, or why a task waits",
		Example: "  spillway why 7\n  spillway why 7 rank",
		Args:    cobra.RangeArgs(1, 2),
	}, func(ctx context.Context, r *remote, args []string) error {
		explanation, err := r.Why(ctx, args[0], optional(args, 1))
		if err != nil {
			return err
		}
		return show(r, explanation, view.Explanation(explanation))
	})
}
