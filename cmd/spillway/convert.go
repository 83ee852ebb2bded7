package main

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/formats/jobfile"
)

func convertCommand() *cobra.Command {
	var (
		flags  jobFlags
		output string
		force  bool
	)
	cmd := &cobra.Command{
		Use:   "convert JOB",
		Short: "Write a job of any format as a job file",
		Long: "Write a job of any format as a job file. Its tasks still run in the original's folder.\n" +
			"What keeps the original from running is listed under obstacles, and stops the new file too.",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := checkOutput(args[0], output, force); err != nil {
				return err
			}
			return convert(cmd, &flags, args[0], output)
		},
	}
	flags.add(cmd)
	flags.addTerms(cmd)
	cmd.Flags().StringVarP(&output, "output", "o", "", "write to this `file`, as JSON if it ends in .json (default: standard output)")
	cmd.Flags().BoolVar(&force, "force", false, "replace the output file if it exists")
	return cmd
}

// checkOutput protects the original, and an earlier copy that may since have been edited by hand.
func checkOutput(input, output string, force bool) error {
	if sameFile(input, output) {
		return jobs.Position{File: output}.Errorf("this is the file being converted: choose another output")
	}
	if info, err := os.Stat(output); err == nil && info.Mode().IsRegular() && info.Size() > 0 && !force {
		return jobs.Position{File: output}.Errorf("the file exists: choose another output, or give --force to replace it")
	}
	return nil
}

func convert(cmd *cobra.Command, flags *jobFlags, input, output string) error {
	folder, syntax := "", jobfile.YAML
	if output != "" {
		folder = filepath.Dir(output)
	}
	if flags.json || strings.EqualFold(filepath.Ext(output), ".json") {
		syntax = jobfile.JSON
	}
	g, err := flags.read(cmd, input)
	if err != nil {
		return err
	}
	text, err := jobfile.Marshal(g.Job(), folder, syntax)
	if err != nil {
		return jobs.Position{File: input}.Errorf("cannot be converted: %w", err)
	}
	if output == "" {
		_, err = cmd.OutOrStdout().Write(text)
		return err
	}
	return os.WriteFile(output, text, 0o666)
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}
