package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/display/view"
)

type statusFlags struct {
	remoteFlags
	limit       limitFlag
	tasks       bool
	only, owner string
}

func statusCommand() *cobra.Command {
	var f statusFlags
	cmd := &cobra.Command{
		Use:     "status [JOB]",
		Short:   "Show jobs and pools, or one job, or its tasks",
		Example: "  spillway status\n  spillway status 7\n  spillway status 7 --tasks --only failed",
		Args:    cobra.MaximumNArgs(1),
	}
	f.limit.add(cmd, 50)
	cmd.Flags().BoolVar(&f.tasks, "tasks", false, "list the job's tasks")
	cmd.Flags().StringVar(&f.only, "only", "", "list only the jobs or tasks in this `state`")
	cmd.Flags().StringVar(&f.owner, "user", "", "list only the jobs of the user with this `name`")
	return f.jobCommand(cmd, f.status)
}

func (f *statusFlags) status(ctx context.Context, r *remote, args []string) error {
	switch f.only = strings.ToLower(f.only); {
	case len(args) == 0 && f.tasks:
		return client.Errorf(client.BadInput, "--tasks needs a job")
	case len(args) == 0:
		return f.listJobs(ctx, r)
	case f.tasks || f.only != "":
		tasks, err := gather(f.limit, func(p client.Paging) (client.Page[client.Task], error) {
			return r.Tasks(ctx, args[0], client.TaskQuery{Paging: p, State: client.TaskState(f.only)})
		})
		if err != nil {
			return err
		}
		return show(r, tasks, view.Tasks(tasks))
	}
	job, err := r.Job(ctx, args[0])
	if err != nil {
		return err
	}
	return r.showJob(ctx, job)
}

func (f *statusFlags) listJobs(ctx context.Context, r *remote) error {
	list, err := gather(f.limit, func(p client.Paging) (client.Page[client.Job], error) {
		return r.Jobs(ctx, client.JobQuery{Paging: p, Owner: f.owner, State: client.JobState(f.only)})
	})
	if err != nil {
		return err
	}
	pools, err := r.Pools(ctx)
	if err != nil {
		return err
	}
	return show(r, struct {
		Jobs  []client.Job  `json:"jobs"`
		More  bool          `json:"more"`
		Pools []client.Pool `json:"pools"`
	}{list.Items, list.Next != "", pools}, view.Overview(list, pools))
}

func (r *remote) showJob(ctx context.Context, job client.Job) (err error) {
	const shown = 10
	var failed client.Page[client.Task]
	if job.Tasks.Failed > 0 && !r.json {
		paging := client.Paging{Limit: min(shown, job.Tasks.Failed)}
		if failed, err = r.Tasks(ctx, job.ID, client.TaskQuery{Paging: paging, State: client.TaskFailed}); err != nil {
			return err
		}
	}
	return show(r, job, view.Job(job, failed.Items))
}
