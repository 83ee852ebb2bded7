package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/display/terminal"
)

// longPatience is how long a command that follows a job waits for its service to come back.
const longPatience = time.Hour

// remoteFlags are the flags of the commands that talk to a service.
type remoteFlags struct {
	state string
	json  bool
}

// A remote is one command's talk with a service.
type remote struct {
	*client.Client
	cmd  *cobra.Command
	json bool
}

// command completes a command that talks to a service.
func (f *remoteFlags) command(cmd *cobra.Command, run func(ctx context.Context, r *remote, args []string) error) *cobra.Command {
	cmd.Flags().StringVar(&f.state, "state", "",
		"the service's state `directory` (default: $SPILLWAY_SERVER, else $SPILLWAY_STATE, else ~/.local/state/spillway)")
	cmd.Flags().BoolVar(&f.json, "json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := client.FromEnvironment(f.state)
		if err != nil {
			return err
		}
		r := &remote{c, cmd, f.json}
		c.OnTrouble = func(err error) {
			if errors.Is(err, client.ErrNotRunning) {
				err = errors.New("the service has stopped")
			}
			r.note(err.Error() + "; trying again")
		}
		return run(cmd.Context(), r, args)
	}
	return cmd
}

// jobCommand completes a command whose first argument is a job's id.
func (f *remoteFlags) jobCommand(cmd *cobra.Command, run func(ctx context.Context, r *remote, args []string) error) *cobra.Command {
	return f.completing(cmd, func(ctx context.Context, c *client.Client, args []string, typed string, offer offer) {
		if len(args) == 0 {
			page, _ := c.Jobs(ctx, client.JobQuery{})
			for _, job := range page.Items {
				offer(job.ID, job.Name+", "+string(job.State))
			}
		} else if len(args) == 1 && strings.Contains(cmd.Use, "TASK") {
			page, _ := c.Tasks(ctx, args[0], client.TaskQuery{Prefix: typed})
			for _, task := range page.Items {
				offer(task.ID, string(task.State))
			}
		}
	}, run)
}

type offer func(id, description string)

// A suggester offers what the argument after args may be. A shell has nowhere to show an error, so
// one just leaves nothing to offer.
type suggester func(ctx context.Context, c *client.Client, args []string, typed string, offer offer)

// completing completes a command whose arguments the service can suggest.
func (f *remoteFlags) completing(cmd *cobra.Command, suggest suggester, run func(ctx context.Context, r *remote, args []string) error) *cobra.Command {
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) (offers []cobra.Completion, _ cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), 2*time.Second)
		defer cancel()
		if c, err := client.FromEnvironment(f.state); err == nil {
			suggest(ctx, c, args, typed, func(id, description string) {
				if strings.HasPrefix(id, typed) && id == terminal.Line(id) {
					offers = append(offers, cobra.CompletionWithDesc(id, terminal.Line(description)))
				}
			})
		}
		return offers, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
	return f.command(cmd, run)
}

// follow waits for a VM or a lease, through restarts of the service.
func follow[T any](ctx context.Context, r *remote, what, id string, wait func(context.Context, string) (T, error)) (T, error) {
	ctx, release := interruptible(ctx)
	defer release()
	r.Patience = longPatience
	r.note("waiting for " + what)
	result, err := wait(ctx, id)
	if ctx.Err() != nil {
		err = fmt.Errorf("interrupted, and %s goes on", what)
	}
	return result, err
}

// note tells the person something that is no part of the result.
func (r *remote) note(text string) { r.cmd.PrintErrln("spillway:", terminal.Line(text)) }

// show prints a result for --json, or else its page.
func show[T any](r *remote, result T, page *terminal.Page) error {
	if r.json {
		return printJSON(r.cmd, result)
	}
	return page.Print(r.cmd.OutOrStdout())
}

// limitFlag is the value of --limit.
type limitFlag uint

func (f *limitFlag) add(cmd *cobra.Command, usual uint) {
	cmd.Flags().UintVarP((*uint)(f), "limit", "n", usual, "list at most this `many`; 0 is all")
}

// gather reads a list up to a limit. The result has a Next if there is more.
func gather[T any](limit limitFlag, read func(client.Paging) (client.Page[T], error)) (client.Page[T], error) {
	all := client.Page[T]{Items: []T{}}
	for {
		size := client.MaxLimit
		if limit > 0 {
			size = int(min(uint(limit)-uint(len(all.Items)), client.MaxLimit))
		}
		page, err := read(client.Paging{Cursor: all.Next, Limit: size})
		all.Items, all.Next = append(all.Items, page.Items...), page.Next
		if err != nil || page.Next == "" || limit > 0 && uint(len(all.Items)) >= uint(limit) {
			return all, err
		}
	}
}

// optional returns an argument that may have been left out.
func optional(args []string, i int) string {
	if i < len(args) {
		return args[i]
	}
	return ""
}
