package main

import (
	"time"

	"github.com/spf13/cobra"

	"encoding/json"
	"github.com/spillway/spillway/simulator"
	"os"
)

func simulateCommand() *cobra.Command {
	var flags jobFlags
	var actual, out string
	options := simulator.Options{Start: time.Now()}
	cmd := &cobra.Command{
		Use:  "simulate JOB...",
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			cfg, graphs, err := flags.load(cmd, args...)
			if err != nil {
				return err
			}
			job := simulator.Job{Graph: graphs[0]}
			if actual != "" {
				g, err := flags.read(cmd, actual)
				if err != nil {
					return err
				}
				job.Actual = g.Runtimes()
			}
			r, err := simulator.Run(cmd.Context(), &cfg.Cloud, []simulator.Job{job}, options)
			if err != nil {
				return err
			}
			cmd.Println(r.Jobs[0].Replans, r.Jobs[0].Finish, r.Jobs[0].Goal.Deadline, r.Trace.Cost)
			b, _ := json.Marshal(r.Trace)
			return os.WriteFile(out, b, 0o644)
		},
	}
	flags.add(cmd)
	flags.addConfig(cmd)
	flags.addTerms(cmd)
	cmd.Flags().StringVar(&actual, "actual", "", "")
	cmd.Flags().StringVar(&out, "trace", "", "")
	cmd.Flags().BoolVar(&options.TrustEstimates, "trust-estimates", false, "")
	return cmd
}
