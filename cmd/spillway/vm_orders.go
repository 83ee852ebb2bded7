package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/display/view"
)

type verb func(c *client.Client, ctx context.Context, vm string) (client.Guest, error)

// An order is something that is done to each of several VMs.
type order struct {
	give verb
	goal client.GuestState
	wait bool
}

func pinCommand() *cobra.Command {
	o := order{give: (*client.Client).Pin}
	return new(remoteFlags).completing(&cobra.Command{
		Use: "pin VM...", Short: "Keep VMs from being recycled", Args: cobra.MinimumNArgs(1),
	}, offerVMs, o.carryOut)
}

func unpinCommand() *cobra.Command {
	o := order{give: (*client.Client).Unpin}
	return new(remoteFlags).completing(&cobra.Command{
		Use: "unpin VM...", Short: "Let VMs be recycled again", Args: cobra.MinimumNArgs(1),
	}, offerVMs, o.carryOut)
}

func wakeCommand() *cobra.Command {
	o := order{give: (*client.Client).Wake, goal: client.GuestActive}
	cmd := &cobra.Command{Use: "wake VM...", Short: "Start VMs that are asleep, stopped, paused or suspended", Args: cobra.MinimumNArgs(1)}
	cmd.Flags().BoolVarP(&o.wait, "wait", "w", false, "wait until they are running")
	return new(remoteFlags).completing(cmd, offerVMs, o.carryOut)
}

func recycleCommand() *cobra.Command {
	o := order{give: (*client.Client).Recycle, goal: client.GuestAsleep}
	cmd := &cobra.Command{
		Use:     "recycle VM...",
		Short:   "Shut VMs down and put them to sleep, idle or not; they keep their disks and addresses",
		Example: "  spillway vm recycle notebook --wait\n  spillway vm recycle --dry-run --flavor m1.large",
	}
	cmd.Flags().BoolVarP(&o.wait, "wait", "w", false, "wait until they are asleep")
	dry := cmd.Flags().Bool("dry-run", false, "change nothing, and show what would be recycled and why (admins only)")
	flavor := cmd.Flags().String("flavor", "", "with --dry-run, show what would make room for the flavor of this `name`")
	return new(remoteFlags).completing(cmd, offerVMs, func(ctx context.Context, r *remote, args []string) error {
		switch {
		case *dry && len(args) > 0:
			return client.Errorf(client.BadInput, "--dry-run chooses the VMs itself: `spillway vm list %s` shows why that one is a candidate or not", args[0])
		case !*dry && *flavor != "":
			return client.Errorf(client.BadInput, "--flavor needs --dry-run")
		case !*dry && len(args) == 0:
			return client.Errorf(client.BadInput, "name the VMs to recycle, or give --dry-run")
		case !*dry:
			return o.carryOut(ctx, r, args)
		}
		plan, err := r.DryRun(ctx, *flavor)
		if err != nil {
			return err
		}
		return show(r, plan, view.DryRun(plan))
	})
}

func (o *order) carryOut(ctx context.Context, r *remote, names []string) error {
	found, err := findVMs(ctx, r, names)
	if err != nil {
		return err
	}
	given, faults := giveAll(ctx, r, found, o.give)
	for i := 0; o.wait && i < len(given); i++ {
		g := &given[i]
		if *g, err = follow(ctx, r, "VM "+g.Name, g.ID, r.WaitForGuest); err != nil {
			return errors.Join(faults, err)
		}
		faults = errors.Join(faults, reached(*g, o.goal))
	}
	if len(given) == 0 {
		return faults
	}
	page := client.Page[client.Guest]{Items: given}
	return errors.Join(faults, show(r, page, view.Guests(page)))
}

// findVMs comes before any order, so that a slip in one name changes nothing.
func findVMs(ctx context.Context, r *remote, names []string) (found []client.Guest, err error) {
	found = make([]client.Guest, len(names))
	for i, name := range names {
		if found[i], err = r.Guest(ctx, name); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// giveAll goes on past a VM that is refused, which the error names.
func giveAll(ctx context.Context, r *remote, guests []client.Guest, give verb) (given []client.Guest, faults error) {
	for _, g := range guests {
		if changed, err := give(r.Client, ctx, g.ID); err != nil {
			faults = errors.Join(faults, err)
		} else {
			given = append(given, changed)
		}
	}
	return given, faults
}

// reached turns the state in which a VM has settled into the command's end.
func reached(g client.Guest, goal client.GuestState) error {
	if g.State == goal {
		return nil
	}
	return fmt.Errorf("%s is %s: %s", g.Name, g.State, cmp.Or(g.Trouble, g.Why))
}

// offerVMs offers each name, or the id where two share one.
func offerVMs(ctx context.Context, c *client.Client, _ []string, _ string, offer offer) {
	page, _ := c.Guests(ctx, client.GuestQuery{Paging: client.Paging{Limit: client.MaxLimit}})
	named := map[string]int{}
	for _, g := range page.Items {
		named[g.Name]++
	}
	for _, g := range page.Items {
		if named[g.Name] == 1 {
			offer(g.Name, string(g.State))
		} else {
			offer(g.ID, g.Name+", "+string(g.State))
		}
	}
}
