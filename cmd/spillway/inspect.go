package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/spillway/spillway/internal/config/catalog"
	"github.com/spillway/spillway/internal/display/outline"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/workflow"
)

func inspectCommand() *cobra.Command {
	var flags jobFlags
	var dot bool
	cmd := &cobra.Command{
		Use:   "inspect JOB",
		Short: "Check a job and describe it",
		Long: "Inspect checks a job and describes it, and runs nothing. If there is a configuration\n" +
			"file, it also checks that every task fits some VM type.",
		Example: "  spillway inspect job.yaml\n  spillway inspect job.yaml --dot | dot -Tsvg > job.svg",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if dot && flags.json {
				return jobs.Position{}.Errorf("give --dot or --json, not both")
			}
			g, err := inspect(cmd, &flags, args[0])
			switch {
			case err != nil:
				return err
			case dot:
				return printDOT(cmd.OutOrStdout(), g)
			default:
				return printResult(cmd, flags.json, outline.Of(g))
			}
		},
	}
	flags.add(cmd)
	flags.addConfig(cmd)
	flags.addTerms(cmd)
	cmd.Flags().BoolVar(&dot, "dot", false, "print the graph for Graphviz")
	return cmd
}

// inspect does not hold a job to the size of this machine, which may not be where it will run.
func inspect(cmd *cobra.Command, flags *jobFlags, path string) (*workflow.Graph, error) {
	if flags.configFor(path) == "" {
		return flags.read(cmd, path)
	}
	_, graphs, err := flags.load(cmd, asMeasured, path)
	if errors.Is(err, catalog.ErrNotAsked) {
		return flags.read(cmd, path)
	}
	if err != nil {
		return nil, err
	}
	return graphs[0], nil
}

func printDOT(out io.Writer, g *workflow.Graph) error {
	dot, err := g.DOT()
	if err != nil {
		return err
	}
	_, err = fmt.Fprint(out, dot)
	return err
}
