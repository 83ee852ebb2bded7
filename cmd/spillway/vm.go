package main

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/display/view"
	"github.com/spillway/spillway/internal/service/api/sshkey"
	"github.com/spillway/spillway/jobs"
)

func guestCommand() *cobra.Command {
	return group("vm", "List, create, pin, recycle, wake and delete people's VMs in the private cloud",
		listVMsCommand(), createVMCommand(), pinCommand(), unpinCommand(), recycleCommand(), wakeCommand(), deleteVMCommand())
}

func listVMsCommand() *cobra.Command {
	var q client.GuestQuery
	var limit limitFlag
	cmd := &cobra.Command{
		Use:     "list [TEXT]",
		Short:   "List your VMs or, for an admin, all in scope; or those with a text in their names",
		Example: "  spillway vm list\n  spillway vm list --only asleep\n  spillway vm list --queue implicit",
		Args:    cobra.MaximumNArgs(1),
	}
	limit.add(cmd, 50)
	addChoice(cmd, &q.State, "only", "list only the VMs in this `state`", client.GuestStates()...)
	addChoice(cmd, &q.Queue, "queue", "list this `queue` in its order: explicit or implicit", client.QueueExplicit, client.QueueImplicit)
	cmd.Flags().BoolVar(&q.Troubled, "troubled", false, "list only the VMs whose last start, recycling or wake failed")
	cmd.Flags().StringVar(&q.Owner, "user", "", "list only the VMs of the user with this `name`")
	return new(remoteFlags).command(cmd, func(ctx context.Context, r *remote, args []string) error {
		guests, err := gather(limit, func(p client.Paging) (client.Page[client.Guest], error) {
			q.Paging, q.Name = p, optional(args, 0)
			return r.Guests(ctx, q)
		})
		if err != nil {
			return err
		}
		return show(r, guests, view.Guests(guests))
	})
}

// creationFlags are the flags of the commands that boot VMs for a person.
type creationFlags struct {
	machine client.Machine
	once    string
	wait    bool
}

func (f *creationFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.machine.Flavor, "flavor", "", "boot the flavor with this `name`")
	cmd.Flags().StringVar(&f.machine.Image, "image", "", "boot the image with this `name` or id")
	cmd.Flags().StringVar(&f.machine.Key, "key", "", "let in the SSH public key in this `file`, or the key pair of this name")
	cmd.Flags().BoolVarP(&f.wait, "wait", "w", false, "wait until it is running")
	addOnce(cmd, &f.once)
}

// read returns the machine with its key, which has been checked before anything is sent.
func (f *creationFlags) read(cmd *cobra.Command) (m client.Machine, err error) {
	if err := require(cmd, "flavor", "image", "key"); err != nil {
		return m, err
	}
	m = f.machine
	if m.Key, err = sshkey.Load(m.Key); err != nil {
		return m, jobs.Position{}.Errorf("--key: %w", err)
	}
	return m, nil
}

func createVMCommand() *cobra.Command {
	var f creationFlags
	cmd := &cobra.Command{
		Use:     "create NAME",
		Short:   "Find room for a VM of your own, by recycling idle ones if need be, and boot it",
		Example: "  spillway vm create notebook --flavor m1.small --image debian-13 --key ~/.ssh/id_ed25519.pub --wait",
		Args:    cobra.ExactArgs(1),
	}
	f.add(cmd)
	recyclable := cmd.Flags().Bool("recyclable", false, "let it be shut down and put to sleep when it is idle and its room is needed")
	return new(remoteFlags).command(cmd, func(ctx context.Context, r *remote, args []string) error {
		machine, err := f.read(cmd)
		if err != nil {
			return err
		}
		made, err := r.CreateGuest(ctx, client.GuestRequest{Name: strings.TrimSpace(args[0]), Machine: machine, Recyclable: *recyclable}, f.once)
		if err != nil {
			return err
		} else if !f.wait {
			return show(r, made, view.Admission(made))
		}
		if made.Guest, err = follow(ctx, r, "VM "+made.Guest.Name, made.Guest.ID, r.WaitForGuest); err != nil {
			return err
		}
		return errors.Join(show(r, made, view.Admission(made)), reached(made.Guest, client.GuestActive))
	})
}
