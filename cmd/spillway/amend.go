package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/display/view"
)

func amendCommand() *cobra.Command {
	var terms client.Amendment
	cmd := &cobra.Command{
		Use:   "amend JOB",
		Short: "Change a live job's deadline or budget",
		Long: "Amend changes a live job's deadline or budget, and shows its forecast under the new terms.\n" +
			"If they cannot be met it says why and exits with 3, but they stand, and the job does what it can.",
		Example: "  spillway amend 7 --deadline 30m --budget 12\n  spillway amend 7 --deadline none",
		Args:    cobra.ExactArgs(1),
	}
	addAmendment(cmd, &terms)
	return new(remoteFlags).jobCommand(cmd, func(ctx context.Context, r *remote, args []string) error {
		if terms == (client.Amendment{}) {
			return client.Errorf(client.BadInput, "give --deadline, --budget or both")
		}
		job, err := r.Amend(ctx, args[0], terms)
		if err != nil {
			return err
		}
		if err := r.showJob(ctx, job); err != nil || job.Unmet == "" {
			return err
		}
		return client.Errorf(client.CannotMeet, "job %s has the new terms, but %s", job.ID, job.Unmet)
	})
}

func retryCommand() *cobra.Command {
	var terms client.Amendment
	var wait bool
	cmd := &cobra.Command{
		Use:     "retry JOB",
		Short:   "Run an ended job's failed tasks, and those that they held up",
		Example: "  spillway retry 7 --wait\n  spillway retry 7 --budget 12",
		Args:    cobra.ExactArgs(1),
	}
	addAmendment(cmd, &terms)
	addWait(cmd, &wait)
	return new(remoteFlags).jobCommand(cmd, func(ctx context.Context, r *remote, args []string) error {
		job, err := r.Retry(ctx, args[0], terms)
		if err != nil {
			return err
		}
		return r.started(ctx, job, view.Job(job, nil), wait)
	})
}

func cancelCommand() *cobra.Command {
	return new(remoteFlags).jobCommand(&cobra.Command{
		Use:   "cancel JOB",
		Short: "Stop a job, and keep what it has finished",
		Args:  cobra.ExactArgs(1),
	}, func(ctx context.Context, r *remote, args []string) error {
		job, err := r.Cancel(ctx, args[0])
		if err != nil {
			return err
		}
		return r.showJob(ctx, job)
	})
}

func addAmendment(cmd *cobra.Command, terms *client.Amendment) {
	addMoment(cmd, &terms.Deadline, "deadline", "finish within this `time` from now, or by this day and time, or none", client.NoDeadline)
	addBudget(cmd, &terms.Budget)
}
