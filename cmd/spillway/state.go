package main

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/spillway/spillway/jobs/source"
)

// stateFolder is where a run keeps its state, beside its job.
const stateFolder = ".spillway"

// stateFlag is the value of --state.
type stateFlag string

func (f *stateFlag) add(cmd *cobra.Command) {
	cmd.Flags().StringVar((*string)(f), "state", "",
		"the state `directory` (default: $SPILLWAY_STATE, else .spillway beside the job)")
}

// dirFor returns the state directory of a job file.
func (f *stateFlag) dirFor(job string) string {
	return cmp.Or(string(*f), os.Getenv("SPILLWAY_STATE"), filepath.Join(source.Folder(job), stateFolder))
}

// placeOf returns the path by which the state directory knows a job. That of a pipe differs with each process.
func placeOf(job string) string { return filepath.Join(source.Folder(job), filepath.Base(job)) }
