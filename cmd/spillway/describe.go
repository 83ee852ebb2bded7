package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/spillway/spillway/internal/config"
	"github.com/spillway/spillway/internal/config/catalog"
	"github.com/spillway/spillway/internal/config/rating"
	"github.com/spillway/spillway/internal/display/terminal"
	"github.com/spillway/spillway/internal/pools"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
)

// addConfigHere adds -c to a command that takes no job.
func addConfigHere(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVarP(path, "config", "c", "", "the configuration `file` (default: "+config.FileName+" here, else this machine)")
}

// A describer fills in what a configuration leaves to its clouds.
type describer func(*cobra.Command, *config.Config) error

func loadConfig(cmd *cobra.Command, path string, describe describer) (*config.Config, error) {
	cfg, err := config.Load(path)
	if err != nil {
		return nil, err
	}
	return cfg, describe(cmd, cfg)
}

// asRecalled uses what the clouds last said of their types.
func asRecalled(cmd *cobra.Command, cfg *config.Config) error {
	return catalog.Recall(cfg, warnOn(cmd))
}

// asMeasured also uses what real runs have met with.
func asMeasured(cmd *cobra.Command, cfg *config.Config) error {
	err := asRecalled(cmd, cfg)
	calibrate(cfg)
	return err
}

// asAsked is asMeasured with the types as the clouds give them now.
func asAsked(cmd *cobra.Command, cfg *config.Config) error {
	err := catalog.RefreshAll(cmd.Context(), cfg, pools.Onlooker, warnOn(cmd))
	calibrate(cfg)
	if _, located := errors.AsType[*jobs.Error](err); !located && errors.Is(err, providers.ErrConfig) {
		return jobs.Position{File: cfg.Path}.Errorf("%w", err)
	}
	return err
}

func calibrate(cfg *config.Config) {
	rating.Apply(cfg)
	pools.LimitLaunches(cfg)
}

func warnOn(cmd *cobra.Command) func(string) {
	return func(text string) { cmd.PrintErrln("spillway: warning:", terminal.Text(text)) }
}
