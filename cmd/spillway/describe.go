package main

import (
	"github.com/spf13/cobra"

	"github.com/spillway/spillway/internal/catalog"
	"github.com/spillway/spillway/internal/config"
	"github.com/spillway/spillway/internal/rating"
	"github.com/spillway/spillway/internal/terminal"
)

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

// asMeasured also uses what their VMs have shown.
func asMeasured(cmd *cobra.Command, cfg *config.Config) error {
	err := asRecalled(cmd, cfg)
	rating.Apply(cfg)
	return err
}

func warnOn(cmd *cobra.Command) func(string) {
	return func(text string) { cmd.PrintErrln("spillway: warning:", terminal.Text(text)) }
}
