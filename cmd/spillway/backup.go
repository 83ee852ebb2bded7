package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/spillway/spillway/internal/service/daemon"
)

func backupCommand() *cobra.Command {
	var state serviceState
	cmd := &cobra.Command{
		Use:   "backup DIRECTORY",
		Short: "Copy a service's state, even while it runs",
		Long: "Copy a service's state to a new directory, even while it runs: jobs, tokens, certificate, logs,\n" +
			"and the files that are not in a store of their own. To restore, serve with that directory as --state.",
		Example: "  spillway backup /backups/spillway-monday",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, err := state.dir()
			if err != nil {
				return err
			}
			ctx, release := interruptible(cmd.Context())
			defer release()
			if err := daemon.Backup(ctx, dir, args[0]); err != nil {
				return err
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "backed up %s to %s\n", dir, args[0])
			return err
		},
	}
	state.add(cmd)
	return cmd
}
