package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/display/terminal"
	"github.com/spillway/spillway/internal/display/view"
)

func tokenCommand() *cobra.Command {
	return group("token", "Create, list and revoke the tokens of a service's users",
		createTokenCommand(), listTokensCommand(), revokeTokenCommand())
}

func createTokenCommand() *cobra.Command {
	var request client.TokenRequest
	cmd := &cobra.Command{
		Use:     "create USER",
		Short:   "Make a token, and print it this once (admins only)",
		Example: "  spillway token create ada --note laptop\n  spillway token create grace --role admin --expires 7d",
		Args:    cobra.ExactArgs(1),
	}
	cmd.Flags().StringVar((*string)(&request.Role), "role", string(client.RoleUser), "the token's `role`: user or admin")
	cmd.Flags().StringVar(&request.Note, "note", "", "a `text` to know the token by")
	addMoment(cmd, &request.Expires, "expires", "end the token after this `time`, at this day and time, or never (default 90d)", client.NeverExpires)
	return new(remoteFlags).command(cmd, func(ctx context.Context, r *remote, args []string) error {
		request.User, request.Role = args[0], client.Role(strings.ToLower(string(request.Role)))
		token, err := r.CreateToken(ctx, request)
		if err != nil {
			return err
		}
		r.note(view.TokenMade(token))
		var page terminal.Page
		page.Line(token.Secret)
		return show(r, token, &page)
	})
}

func listTokensCommand() *cobra.Command {
	return new(remoteFlags).command(&cobra.Command{
		Use:   "list",
		Short: "List your tokens or, for an admin, all",
		Args:  cobra.NoArgs,
	}, func(ctx context.Context, r *remote, _ []string) error {
		tokens, err := r.Tokens(ctx)
		if err != nil {
			return err
		}
		return show(r, tokens, view.Tokens(tokens...))
	})
}

func revokeTokenCommand() *cobra.Command {
	return new(remoteFlags).command(&cobra.Command{
		Use:   "revoke ID",
		Short: "End a token at once; its user's jobs go on",
		Args:  cobra.ExactArgs(1),
	}, func(ctx context.Context, r *remote, args []string) error {
		token, err := r.RevokeToken(ctx, args[0])
		if err != nil {
			return err
		}
		return show(r, token, view.Tokens(token))
	})
}
