package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/display/view"
)

func leaseCommand() *cobra.Command {
	return group("lease", "Borrow VMs together, for a time",
		createLeaseCommand(), listLeasesCommand(), showLeaseCommand(), extendLeaseCommand(), releaseLeaseCommand())
}

type leaseFlags struct {
	creationFlags
	request client.LeaseRequest
}

func createLeaseCommand() *cobra.Command {
	var f leaseFlags
	cmd := &cobra.Command{
		Use:   "create [NAME]",
		Short: "Ask for nodes by a deadline, at a time, now, or whenever there is room",
		Example: "  spillway lease create --nodes 4 --duration 2h --deadline 1d --flavor m1.large --image debian-13 --key ~/.ssh/id_ed25519.pub\n" +
			"  spillway lease create class --nodes 12 --duration 90m --at '2030-01-31 09:00' --flavor m1.small --image lab --key teacher",
		Args: cobra.MaximumNArgs(1),
	}
	f.add(cmd)
	flags, l := cmd.Flags(), &f.request
	flags.IntVar(&l.Nodes, "nodes", 1, "boot this `many` VMs, all or none")
	flags.StringVar(&l.Duration, "duration", "", "run them for this `time`")
	addMoment(cmd, &l.Deadline, "deadline", "end within this `time` from now, or by this date and time")
	addStart(cmd, &l.At, "at", "start after this `time` from now, or at this date and time")
	flags.BoolVar(&l.Now, "now", false, "start at once, or be refused")
	flags.BoolVar(&l.Preemptible, "preemptible", false, "let it be suspended and resumed, which keeps disks but not memory")
	addBudget(cmd, &l.Budget)
	flags.StringVar(&l.PublicImage, "public-image", "", "boot this `image` if the budget takes the lease to a paid pool")
	flags.StringVar(&l.Keep, "keep", "", "keep the disks for this `time` after the end (default: as the service is set)")
	return new(remoteFlags).command(cmd, f.create)
}

func (f *leaseFlags) create(ctx context.Context, r *remote, args []string) (err error) {
	if err := require(r.cmd, "duration", "flavor", "image", "key"); err != nil {
		return err
	}
	if f.request.Machine, err = f.read(r.cmd); err != nil {
		return err
	}
	f.request.Name = strings.TrimSpace(optional(args, 0))
	lease, err := r.CreateLease(ctx, f.request, f.once)
	if err != nil {
		return err
	}
	return r.showLease(ctx, lease, f.wait)
}

func (r *remote) showLease(ctx context.Context, lease client.Lease, wait bool) (err error) {
	if !wait {
		return show(r, lease, view.Lease(lease))
	}
	if lease, err = follow(ctx, r, "lease "+lease.ID, lease.ID, r.WaitForLease); err != nil {
		return err
	}
	if lease.State.Over() {
		err = fmt.Errorf("lease %s is not running: %s", lease.ID, cmp.Or(lease.Why, "it has ended"))
	}
	return errors.Join(show(r, lease, view.Lease(lease)), err)
}

func listLeasesCommand() *cobra.Command {
	var q client.LeaseQuery
	var limit limitFlag
	cmd := &cobra.Command{Use: "list", Short: "List your leases or, for an admin, all", Args: cobra.NoArgs}
	limit.add(cmd, 50)
	addChoice(cmd, &q.State, "only", "list only the leases in this `state`", client.LeaseStates()...)
	cmd.Flags().StringVar(&q.Owner, "user", "", "list only the leases of the user with this `name`")
	return new(remoteFlags).command(cmd, func(ctx context.Context, r *remote, _ []string) error {
		leases, err := gather(limit, func(p client.Paging) (client.Page[client.Lease], error) {
			q.Paging = p
			return r.Leases(ctx, q)
		})
		if err != nil {
			return err
		}
		return show(r, leases, view.Leases(leases))
	})
}

// leaseVerb completes a command that does one thing to a lease, and shows it.
func leaseVerb(cmd *cobra.Command, wait *bool, do func(ctx context.Context, r *remote, args []string) (client.Lease, error)) *cobra.Command {
	return new(remoteFlags).completing(cmd, offerLeases, func(ctx context.Context, r *remote, args []string) error {
		lease, err := do(ctx, r, args)
		if err != nil {
			return err
		}
		return r.showLease(ctx, lease, wait != nil && *wait)
	})
}

func showLeaseCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "show LEASE", Short: "Show a lease's times, nodes and cost", Args: cobra.ExactArgs(1)}
	wait := cmd.Flags().BoolP("wait", "w", false, "wait until it is running")
	return leaseVerb(cmd, wait, func(ctx context.Context, r *remote, args []string) (client.Lease, error) {
		return r.Lease(ctx, args[0])
	})
}

func extendLeaseCommand() *cobra.Command {
	var e client.Extension
	cmd := &cobra.Command{
		Use:   "extend LEASE TIME",
		Short: "Lengthen a lease, or run one that has ended again on its kept disks",
		Long: "Extend lengthens a lease, if no promise to another would be broken. Its deadline moves by as much, unless one is given.\n" +
			"A lease that has ended boots again from its kept disks: when there is room, or by the deadline given.",
		Example: "  spillway lease extend 7 30m\n  spillway lease extend 7 4h --deadline 2d",
		Args:    cobra.ExactArgs(2),
	}
	addMoment(cmd, &e.Deadline, "deadline", "move its deadline to this `time` from now, or to this date and time")
	addBudget(cmd, &e.Budget)
	return leaseVerb(cmd, nil, func(ctx context.Context, r *remote, args []string) (client.Lease, error) {
		e.By = args[1]
		return r.ExtendLease(ctx, args[0], e)
	})
}

func releaseLeaseCommand() *cobra.Command {
	var release client.Release
	cmd := &cobra.Command{Use: "release LEASE", Short: "End or cancel a lease; its disks are kept for a while", Args: cobra.ExactArgs(1)}
	cmd.Flags().BoolVar(&release.DeleteDisks, "delete-disks", false, "delete its disks now, for good")
	return leaseVerb(cmd, nil, func(ctx context.Context, r *remote, args []string) (client.Lease, error) {
		return r.ReleaseLease(ctx, args[0], release)
	})
}

func offerLeases(ctx context.Context, c *client.Client, args []string, _ string, offer offer) {
	if len(args) > 0 {
		return
	}
	page, _ := c.Leases(ctx, client.LeaseQuery{})
	for _, l := range page.Items {
		offer(l.ID, cmp.Or(l.Name, l.Flavor)+", "+string(l.State))
	}
}
