package main

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/spillway/spillway/internal/config"
	"github.com/spillway/spillway/internal/display/terminal"
	"github.com/spillway/spillway/internal/doctor"
	"github.com/spillway/spillway/jobs"
)

type doctorFlags struct {
	config     string
	state      stateFlag
	types      []string
	boot, json bool
}

func doctorCommand() *cobra.Command {
	var f doctorFlags
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the configuration against its clouds",
		Long: "Doctor checks each pool's credentials, image, network, quota, prices and store, and shows where its\n" +
			"VMs will look for this machine. It keeps the types that it finds, so that plan and simulate work offline.\n" +
			"It starts no VM unless it is given --boot.",
		Example: "  spillway doctor\n  spillway doctor --boot\n  spillway doctor --boot --type c7i.2xlarge",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return f.examine(cmd) },
	}
	addConfigHere(cmd, &f.config)
	flags := cmd.Flags()
	flags.BoolVar(&f.boot, "boot", false, "also run a task on one VM of each cloud's pool, and rate it; a paid pool charges for that")
	flags.StringSliceVar(&f.types, "type", nil, "boot only the types with these `names` (default: each pool's cheapest)")
	flags.StringVar((*string)(&f.state), "state", "", "the state `directory` of those VMs (default: $SPILLWAY_STATE, else .spillway beside the configuration)")
	flags.BoolVar(&f.json, "json", false, "print JSON")
	return cmd
}

func (f *doctorFlags) examine(cmd *cobra.Command) error {
	if len(f.types) > 0 && !f.boot {
		return jobs.Position{}.Errorf("--type says what --boot is to start, so it needs --boot")
	}
	cfg, err := config.Load(f.config)
	if err != nil {
		return err
	}
	ctx, release := interruptible(cmd.Context())
	defer release()
	report := doctor.Examine(ctx, cfg)
	if f.boot {
		tell := func(news string) { cmd.PrintErrln(terminal.Text(news)) }
		err = report.Boot(ctx, cfg, doctor.BootOptions{State: f.state.dirFor(cfg.Path), Types: f.types, Tell: tell})
	}
	if n := report.Failures(); n > 0 {
		err = errors.New(terminal.Count(n, "check") + " failed")
	}
	return cmp.Or(printResult(cmd, f.json, report), err, context.Cause(ctx))
}
