package main

import (
	"github.com/spf13/cobra"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/source"
	"github.com/spillway/spillway/jobs/units"
	"github.com/spillway/spillway/providers/simulated"
	"github.com/spillway/spillway/simulator"
)

// worldFlags describe the world that a simulation runs in.
type worldFlags struct {
	options    simulator.Options
	spotTrace  string
	spotOffset float64
}

func (f *worldFlags) addWorld(cmd *cobra.Command) {
	addTrust(cmd, &f.options)
	flags := cmd.Flags()
	flags.BoolVar(&f.options.NoMonitor, "no-monitor", false, "keep to the first plan, whatever slips")
	flags.Uint64Var(&f.options.Seed, "seed", 1, "the `number` that decides which faults happen")
	flags.Func("faults", "a `list` such as straggler=0.05,vm-loss=0.2, of: "+simulator.FaultNames(), f.options.Faults.Set)
	flags.StringVar(&f.spotTrace, "spot-trace", "", "replay this recording `file` of a spot market")
	flags.Func("spot-offset", "start this `time` into the recording", func(text string) error {
		offset, err := units.ParseDuration(text)
		f.spotOffset = offset.Seconds()
		return err
	})
}

func addTrust(cmd *cobra.Command, options *simulator.Options) {
	cmd.Flags().BoolVar(&options.TrustEstimates, "trust-estimates", false, "keep no safety margin, until an estimate proves wrong")
}

func (f *worldFlags) readSpotTrace() error {
	if f.spotTrace == "" {
		return nil
	}
	file, err := source.Read(f.spotTrace)
	if err != nil {
		return err
	}
	trace, err := simulated.ParseSpotTrace(file.Text)
	if err != nil {
		return jobs.Position{File: f.spotTrace}.Errorf("%w", err)
	}
	trace.Offset, f.options.Faults.Spot = f.spotOffset, trace
	return nil
}
