package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/display/view"
)

func auditCommand() *cobra.Command {
	var limit limitFlag
	var user string
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "Show who changed what, and who was turned away (admins only)",
		Args:  cobra.NoArgs,
	}
	limit.add(cmd, 50)
	cmd.Flags().StringVar(&user, "user", "", "list only the requests of the user with this `name`")
	return new(remoteFlags).command(cmd, func(ctx context.Context, r *remote, _ []string) error {
		entries, err := gather(limit, func(p client.Paging) (client.Page[client.AuditEntry], error) {
			return r.Audit(ctx, client.AuditQuery{Paging: p, User: user})
		})
		if err != nil {
			return err
		}
		return show(r, entries, view.Audit(entries))
	})
}
