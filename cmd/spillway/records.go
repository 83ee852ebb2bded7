package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/spillway/spillway/autoscaler/trace"
	"github.com/spillway/spillway/internal/display/report"
	"github.com/spillway/spillway/jobs"
)

// recordFlags name the files that are made from a run's trace.
type recordFlags struct{ trace, report string }

func (f *recordFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.trace, "trace", "", "write every VM and attempt to this JSON `file`")
	cmd.Flags().StringVar(&f.report, "report", "", "write the schedule, fleet and spending as charts to this HTML `file`")
}

func (f *recordFlags) wanted() bool { return f.trace != "" || f.report != "" }

// check finds out before a long run whether its records can be written, and not over its sources.
func (f *recordFlags) check(sources ...string) error {
	if f.trace != "" && filepath.Clean(f.trace) == filepath.Clean(f.report) {
		return jobs.Position{File: f.trace}.Errorf("cannot hold both the trace and the report")
	}
	return cmp.Or(checkWritable(f.trace, sources), checkWritable(f.report, sources))
}

func checkWritable(path string, sources []string) error {
	if path == "" {
		return nil
	}
	at, target := jobs.Position{File: path}, path
	existing, err := os.Stat(path)
	if err != nil {
		target = filepath.Dir(path)
	} else if existing.IsDir() {
		return at.Errorf("cannot be written: it is a folder")
	}
	for _, source := range sources {
		if sameFile(path, source) {
			return at.Errorf("will not be written over: the command reads it")
		}
	}
	if err := unix.Access(target, unix.W_OK); err != nil {
		return at.Errorf("cannot be written: %w", err)
	}
	return nil
}

func (f *recordFlags) write(r report.Report) error {
	if f.report == "" {
		return f.writeTrace(r.Trace)
	}
	return errors.Join(f.writeTrace(r.Trace), report.WriteFile(f.report, r))
}

func (f *recordFlags) writeTrace(t *trace.Trace) error {
	if f.trace == "" {
		return nil
	}
	text, err := json.Marshal(t)
	if err != nil {
		return err
	}
	return os.WriteFile(f.trace, append(text, '\n'), 0o666)
}
