package main

import (
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/spillway/spillway/examples"
	"github.com/spillway/spillway/internal/display/terminal"
	"github.com/spillway/spillway/jobs"
)

type exampleList []examples.Job

func (all exampleList) Print(w io.Writer) error {
	var page terminal.Page
	page.Line("`spillway example NAME` writes one of these into a new folder:")
	for _, job := range all {
		page.Row(job.Name, job.Summary)
	}
	return page.Print(w)
}

type writtenExample struct {
	Dir string `json:"dir"`
	Job string `json:"job"`
}

func (e writtenExample) Print(w io.Writer) error {
	var page terminal.Page
	page.Line("wrote " + e.Dir + ", where README.md tells more. To run it, in that folder:")
	page.Row("spillway run " + filepath.Base(e.Job))
	return page.Print(w)
}

func exampleCommand() *cobra.Command {
	var asJSON bool
	all, names := examples.All(), []string(nil)
	for _, job := range all {
		names = append(names, job.Name)
	}
	cmd := &cobra.Command{
		Use:       "example [NAME [FOLDER]]",
		Short:     "Write out an example that is ready to run, or list them",
		Long:      "Example writes a job into a new folder, named after it unless FOLDER is given. It replaces nothing.",
		Example:   "  spillway example\n  spillway example variable-stars",
		Args:      cobra.MaximumNArgs(2),
		ValidArgs: names,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return printResult(cmd, asJSON, exampleList(all))
			}
			i := slices.Index(names, strings.ToLower(args[0]))
			if i < 0 {
				return jobs.Position{}.Errorf("there is no example %q: use one of %s", args[0], strings.Join(names, ", "))
			}
			dir := names[i]
			if len(args) > 1 {
				dir = args[1]
			}
			if err := all[i].Write(dir); errors.Is(err, fs.ErrExist) {
				return jobs.Position{File: dir}.Errorf("it exists already: name a new folder, as in `spillway example %s FOLDER`", names[i])
			} else if err != nil {
				return jobs.Position{}.Errorf("%w", err)
			}
			return printResult(cmd, asJSON, writtenExample{dir, filepath.Join(dir, all[i].File)})
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
