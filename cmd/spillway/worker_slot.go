package main

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/spillway/spillway/internal/engines/slurm/node"
)

// slotCommand is what the batch script of a Slurm job runs.
func slotCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "slot",
		Short:  "Be the worker of a Slurm job",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			self, err := os.Executable()
			if err != nil {
				return err
			}
			ctx, release := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer release()
			return node.Work(ctx, cmd.InOrStdin(), []string{self, "worker", "sweep"})
		},
	}
}
