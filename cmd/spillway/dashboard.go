package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/spillway/spillway/internal/display/terminal"
)

func dashboardCommand() *cobra.Command {
	return new(remoteFlags).command(&cobra.Command{
		Use:     "dashboard",
		Short:   "Print a link that signs a browser in to the dashboard",
		Long:    "Print a link that signs a browser in to the dashboard. It works once, within five minutes.",
		Example: "  spillway dashboard\n  xdg-open \"$(spillway dashboard)\"",
		Args:    cobra.NoArgs,
	}, func(ctx context.Context, r *remote, _ []string) error {
		link, err := r.DashboardLink(ctx)
		if err != nil {
			return err
		}
		if r.json {
			return printJSON(r.cmd, struct {
				Link string `json:"link"`
			}{link})
		}
		_, err = fmt.Fprintln(r.cmd.OutOrStdout(), terminal.Line(link))
		return err
	})
}
