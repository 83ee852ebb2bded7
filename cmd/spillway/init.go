package main

import (
	"cmp"
	"errors"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/spillway/spillway/internal/config"
	"github.com/spillway/spillway/internal/config/starter"
	"github.com/spillway/spillway/internal/display/terminal"
	"github.com/spillway/spillway/jobs"
)

type initResult struct {
	File  string   `json:"file"`
	Notes []string `json:"notes"`
}

func (r initResult) Print(w io.Writer) error {
	var page terminal.Page
	page.Line("wrote " + r.File)
	for _, note := range r.Notes {
		page.Row(note)
	}
	page.Line("Read it, then check it with `spillway doctor`.")
	return page.Print(w)
}

func initCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "init [FILE]",
		Short: "Write a commented configuration from the credentials at hand",
		Long: "Init tries the OpenStack and AWS credentials that their own commands would use, and writes\n" +
			config.FileName + " with a pool for each cloud that answers. It starts no VM and replaces no file.",
		Example: "  spillway init\n  OS_CLOUD=campus AWS_PROFILE=lab spillway init hybrid.yaml",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			path := cmp.Or(config.Find("."), config.FileName)
			if len(args) > 0 {
				path = args[0]
			}
			if _, err := os.Lstat(path); err == nil {
				return jobs.Position{File: path}.Errorf("it exists already: move it away, or name another file")
			}
			draft := starter.Look(cmd.Context())
			if err := writeDraft(path, draft); err != nil {
				return jobs.Position{}.Errorf("%w", err)
			}
			return printResult(cmd, asJSON, initResult{path, draft.Notes})
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func writeDraft(path string, draft *starter.Draft) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644) //nolint:gosec // It holds no secret.
	if err != nil {
		return err
	}
	if err := errors.Join(draft.Write(file), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
