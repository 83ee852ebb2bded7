package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/spillway/spillway/internal/worker"
	"github.com/spillway/spillway/providers/local"
)

func workerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "worker",
		Short: "Run tasks for a controller (Spillway starts this itself, on each VM)",
		Long: "Run tasks for a controller. Spillway starts this itself, on each VM.\n\n" +
			"The worker reads where to report from its standard input, and ends when that input\n" +
			"does, unless it was told to wait for a controller that restarts.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return work(cmd.Context(), cmd.InOrStdin()) },
	}
	cmd.AddCommand(vmCommand(), noticeCommand(), undertakeCommand(), slotCommand(), &cobra.Command{
		Use:    "sweep",
		Short:  "End the tasks of a worker that has died",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE:   func(cmd *cobra.Command, _ []string) error { return worker.Sweep(cmd.InOrStdin()) },
	})
	return cmd
}

func work(ctx context.Context, lifeline io.Reader) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	var ticket local.Ticket
	if err := json.NewDecoder(lifeline).Decode(&ticket); err != nil {
		return fmt.Errorf("reading the worker's ticket: %w", err)
	}
	ctx, release := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer release()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if ticket.Patience == 0 {
		go func() {
			defer stop()
			_, _ = io.Copy(io.Discard, lifeline) // an error ends it as well
		}()
	}
	select {
	case <-ctx.Done():
		return nil
	case <-time.After(time.Until(ticket.NotBefore)):
		return worker.Run(ctx, worker.Config{Join: ticket.Join, Patience: ticket.Patience, Environ: os.Environ(), Sweeper: []string{self, "worker", "sweep"}})
	}
}
