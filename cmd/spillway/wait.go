package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/display/terminal"
	"github.com/spillway/spillway/internal/display/view"
)

func waitCommand() *cobra.Command {
	return new(remoteFlags).jobCommand(&cobra.Command{
		Use:   "wait JOB",
		Short: "Wait for a job to end, and exit as it did",
		Args:  cobra.ExactArgs(1),
	}, func(ctx context.Context, r *remote, args []string) error { return r.wait(ctx, args[0]) })
}

func addWait(cmd *cobra.Command, wait *bool) {
	cmd.Flags().BoolVarP(wait, "wait", "w", false, "wait for the job to end, and exit as it did")
}

// started reports a job that has been submitted or retried. With --json there is only ever one result.
func (r *remote) started(ctx context.Context, job client.Job, page *terminal.Page, wait bool) error {
	switch {
	case job.State == client.JobRefused:
		return errors.Join(show(r, job, new(terminal.Page)), endOf(job))
	case !wait:
		return show(r, job, page)
	case r.json:
		r.note("waiting for job " + job.ID)
	default:
		if err := page.Print(r.cmd.OutOrStdout()); err != nil {
			return err
		}
	}
	return r.wait(ctx, job.ID)
}

func (r *remote) wait(ctx context.Context, id string) error {
	ctx, release := interruptible(ctx)
	defer release()
	ticker, tell := view.NewTicker(os.Stderr), r.OnTrouble
	r.Patience, r.OnTrouble = longPatience, func(err error) { ticker.Clear(); tell(err) }
	job, err := r.Wait(ctx, id, ticker.Show)
	ticker.Clear()
	if ctx.Err() != nil {
		return fmt.Errorf("interrupted, and job %s goes on: `spillway cancel %[1]s` stops it", id)
	} else if err != nil {
		return err
	}
	return errors.Join(r.showJob(ctx, job), endOf(job))
}

// endOf turns a job's end into the command's.
func endOf(job client.Job) error {
	switch job.State {
	case client.JobDone:
		return nil
	case client.JobRefused:
		return client.Errorf(client.CannotMeet, "%s", job.Why)
	case client.JobOverBudget:
		return client.Errorf(client.CannotMeet, "%s; `spillway retry %s --budget AMOUNT` resumes it", job.Why, job.ID)
	case client.JobCanceled:
		return fmt.Errorf("job %s was canceled", job.ID)
	default:
		return fmt.Errorf("%s; see `spillway logs %s TASK`, and `spillway retry %[2]s` runs what is not done", cmp.Or(job.Why, "the job failed"), job.ID)
	}
}
