package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"

	"github.com/spf13/cobra"

	"github.com/spillway/spillway/internal/engines/slurm/node"
	"github.com/spillway/spillway/internal/pools"
	"github.com/spillway/spillway/internal/worker"
	"github.com/spillway/spillway/internal/worker/bootstrap"
	"github.com/spillway/spillway/providers/ec2/spot"
	"github.com/spillway/spillway/providers/openstack"
)

type vmFlags struct{ user, metadata string }

// vmCommand is what a cloud VM's user-data runs, as root. Each line that it prints postpones the self-destruct.
func vmCommand() *cobra.Command {
	var f vmFlags
	cmd := &cobra.Command{
		Use:    "vm",
		Short:  "Be the worker of a cloud's VM",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE:   func(cmd *cobra.Command, _ []string) error { return f.work(cmd) },
	}
	cmd.Flags().StringVar(&f.user, "user", "", "the `name` of the user who runs tasks")
	cmd.Flags().StringVar(&f.metadata, "metadata", "", "the `host` of the metadata service")
	return cmd
}

func (f *vmFlags) work(cmd *cobra.Command) error {
	var ticket bootstrap.Ticket
	if err := json.NewDecoder(cmd.InOrStdin()).Decode(&ticket); err != nil {
		return fmt.Errorf("reading the worker's ticket: %w", err)
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	config := worker.Config{
		Join: ticket.Join, Sweeper: []string{self, "worker", "sweep"},
		Pulse: ticket.Pulse, Heard: func() { fmt.Fprintln(cmd.OutOrStdout()) },
	}
	if ticket.Spot {
		if config.Reclaimed, err = watchForNotice(self, f.metadata); err != nil {
			return err
		}
	}
	if ticket.Node {
		return node.Serve(cmd.Context(), config, f.user)
	}
	if err := worker.Become(f.user); err != nil {
		return fmt.Errorf("becoming the user %s: %w", f.user, err)
	}
	config.Environ = os.Environ()
	return worker.Run(cmd.Context(), config)
}

// watchForNotice leaves a process behind as root, since the worker's user cannot reach the metadata service.
func watchForNotice(self, metadata string) (<-chan struct{}, error) {
	watcher, noticed := exec.Command(self, "worker", "notice", metadata), make(chan struct{})
	if err := watcher.Start(); err != nil {
		return nil, err
	}
	go func() {
		if watcher.Wait() == nil {
			close(noticed)
		}
	}()
	return noticed, nil
}

func undertakeCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "undertake WILL",
		Short:  "Remove the OpenStack servers of a controller that has gone, as they power off",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			var will pools.Will
			if err := json.Unmarshal([]byte(args[0]), &will); err != nil {
				return fmt.Errorf("reading the will: %w", err)
			}
			will.Execute(cmd.Context(), openstack.New(will.Settings, openstack.Owner(will.Owner)))
			return nil
		},
	}
}

func noticeCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "notice HOST",
		Short:  "Wait until EC2's metadata service says that this spot VM will be taken back",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			_, err := spot.Await(cmd.Context(), "http://"+args[0], spot.Interval)
			return err
		},
	}
}
