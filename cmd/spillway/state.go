package main

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
)

// stateFlag is the value of --state.
type stateFlag string

func (f *stateFlag) add(cmd *cobra.Command) {
	cmd.Flags().StringVar((*string)(f), "state", "",
		"the state `directory` (default: $SPILLWAY_STATE, else .spillway beside the job)")
}

// dirFor returns the state directory of a job file.
func (f *stateFlag) dirFor(job string) string {
	return cmp.Or(string(*f), os.Getenv("SPILLWAY_STATE"), filepath.Join(filepath.Dir(job), ".spillway"))
}
