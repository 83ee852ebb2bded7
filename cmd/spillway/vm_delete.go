package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/display/terminal"
	"github.com/spillway/spillway/internal/display/view"
)

func deleteVMCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "delete VM...", Short: "Delete VMs that are asleep or came from `vm create`, and their disks, for good", Args: cobra.MinimumNArgs(1),
	}
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask")
	return new(remoteFlags).completing(cmd, offerVMs, func(ctx context.Context, r *remote, names []string) error {
		found, err := findVMs(ctx, r, names)
		if err != nil {
			return err
		}
		if !*yes {
			if err := view.Guests(client.Page[client.Guest]{Items: found}).Print(cmd.ErrOrStderr()); err != nil {
				return err
			}
			if !agrees(cmd, bufio.NewScanner(cmd.InOrStdin()), "Delete "+terminal.Count(len(found), "VM")+", disks and all?") {
				return errors.New("nothing was deleted: answer yes, or give --yes")
			}
		}
		return deleteVMs(ctx, r, found)
	})
}

// deleteVMs returns when each is gone or has been refused.
func deleteVMs(ctx context.Context, r *remote, guests []client.Guest) error {
	begun, faults := giveAll(ctx, r, guests, (*client.Client).DeleteGuest)
	var page terminal.Page
	deleted := client.Page[client.Guest]{Items: []client.Guest{}}
	for _, g := range begun {
		switch left, err := follow(ctx, r, "the deletion of "+g.Name, g.ID, r.WaitForGuest); {
		case client.CodeOf(err) == client.NotFound:
			deleted.Items = append(deleted.Items, g)
			page.Line("deleted " + g.Name)
		case err != nil:
			return errors.Join(faults, err)
		default:
			faults = errors.Join(faults, fmt.Errorf("%s was not deleted: %s", g.Name, left.Trouble))
		}
	}
	return errors.Join(faults, show(r, deleted, &page))
}
