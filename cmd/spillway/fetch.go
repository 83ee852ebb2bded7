package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"

	"github.com/spf13/cobra"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/display/view"
)

type fetchFlags struct {
	remoteFlags
	options client.FetchOptions
	dir     string
}

func fetchCommand() *cobra.Command {
	var f fetchFlags
	cmd := &cobra.Command{
		Use:     "fetch JOB [PATH...]",
		Short:   "Download a job's outputs",
		Example: "  spillway fetch 7\n  spillway fetch 7 -o results 'index/*.csv'",
		Args:    cobra.MinimumNArgs(1),
	}
	cmd.Flags().StringVarP(&f.dir, "output", "o", "", "write into this `folder` (default: this one, or job-ID for another user's job)")
	cmd.Flags().BoolVar(&f.options.All, "all", false, "include files that only passed between tasks in a paid pool; their egress is charged to the job")
	cmd.Flags().BoolVar(&f.options.Overwrite, "overwrite", false, "keep no copy of a file that an output replaces")
	return f.jobCommand(cmd, f.fetch)
}

func releaseCommand() *cobra.Command {
	return new(remoteFlags).jobCommand(&cobra.Command{
		Use:   "release JOB",
		Short: "Let an ended job expire without fetching its outputs",
		Args:  cobra.ExactArgs(1),
	}, func(ctx context.Context, r *remote, args []string) error {
		job, err := r.Release(ctx, args[0])
		if err != nil {
			return err
		}
		return r.showJob(ctx, job)
	})
}

func (f *fetchFlags) fetch(ctx context.Context, r *remote, args []string) error {
	ctx, release := interruptible(ctx) // so that no partial file is left
	defer release()
	job, err := r.Job(ctx, args[0])
	if err != nil {
		return err
	} else if job.State != client.JobDone {
		r.note(fmt.Sprintf("job %s is not done (%s): these are the outputs of %d of its %d tasks", job.ID, job.State, job.Tasks.Done, job.Tasks.Total))
	}
	if f.dir == "" {
		if f.dir, err = usualFolder(ctx, r, job); err != nil {
			return err
		}
	}
	f.options.Paths = args[1:]
	fetched, err := r.Fetch(ctx, job.ID, f.dir, f.options)
	if err != nil && fetched.Files == 0 {
		return err
	}
	return errors.Join(show(r, fetched, view.Fetched(fetched, f.dir)), err)
}

// usualFolder keeps names that another user has chosen, such as .profile, out of an admin's own folder.
func usualFolder(ctx context.Context, r *remote, job client.Job) (string, error) {
	summary, err := r.Summary(ctx)
	if summary.User.Name == job.Owner {
		return ".", err
	}
	return "job-" + url.PathEscape(job.ID), err
}
