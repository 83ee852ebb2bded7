package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/spillway/spillway/internal/config"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/disk"
	"github.com/spillway/spillway/jobs/formats"
	"github.com/spillway/spillway/jobs/source"
	"github.com/spillway/spillway/jobs/units"
	"github.com/spillway/spillway/sla"
	"github.com/spillway/spillway/workflow"
)

// jobFlags are the flags of the commands that take a job. Each command adds those that it uses.
type jobFlags struct {
	format string
	json   bool
	config string
	slots  int       // for a command's own -j; zero sets no limit
	terms  sla.Terms // those that are set override the job's
}

// add adds --format and --json.
func (f *jobFlags) add(cmd *cobra.Command) {
	f.addFormat(cmd)
	cmd.Flags().BoolVar(&f.json, "json", false, "print JSON")
}

func (f *jobFlags) addFormat(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.format, "format", "",
		"the job file's `format`, if it is not to be recognised: "+strings.Join(formats.Names(), ", "))
}

// addConfig adds -c.
func (f *jobFlags) addConfig(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&f.config, "config", "c", "",
		"the configuration `file` (default: "+config.FileName+" beside the job or here, else this machine)")
}

// addSlots adds -j.
func (f *jobFlags) addSlots(cmd *cobra.Command) {
	cmd.Flags().IntVarP(&f.slots, "jobs", "j", 0, "use at most this many `cores` at once")
}

// addTerms adds --deadline, --budget and --policy.
func (f *jobFlags) addTerms(cmd *cobra.Command) {
	cmd.Flags().Func("deadline", "finish within this `time`, such as 2h, or by a moment such as friday or '2030-01-31 9am'", func(text string) (err error) {
		f.terms.Deadline, err = units.ParseDeadline(text)
		return err
	})
	addBudget(cmd, &f.terms.Budget)
	cmd.Flags().Func("policy", "plan by this `policy`: cost, performance or workflow", func(text string) (err error) {
		f.terms.Policy, err = sla.ParsePolicy(text)
		return err
	})
}

func addBudget(cmd *cobra.Command, budget **float64) {
	cmd.Flags().Func("budget", "spend at most this `amount`", func(text string) error {
		amount, err := units.ParseMoney(text)
		*budget = &amount
		return err
	})
}

// load reads one or more jobs and the configuration that they are to run on, which is looked for
// beside the first. The terms of each graph's job are final, and every task fits some VM type.
func (f *jobFlags) load(cmd *cobra.Command, describe describer, paths ...string) (*config.Config, []*workflow.Graph, error) {
	cfg, err := loadConfig(cmd, f.configFor(paths[0]), describe)
	if err != nil {
		return nil, nil, err
	}
	unlimited := cfg.LimitSlots(f.slots)
	if unlimited != nil && (len(paths) > 1 || !errors.Is(unlimited, config.ErrSeveralTypes)) {
		return nil, nil, unlimited
	}
	graphs := make([]*workflow.Graph, len(paths))
	for i, path := range paths {
		if graphs[i], err = f.read(cmd, path); err != nil {
			return nil, nil, err
		}
		job := graphs[i].Job()
		if unlimited != nil && !throttle(job, f.slots) {
			return nil, nil, unlimited
		}
		job.Terms.Budget = cmp.Or(job.Terms.Budget, cfg.DefaultBudget)
		if err := cfg.Cloud.CheckFit(job); err != nil {
			return nil, nil, err
		}
	}
	return cfg, graphs, nil
}

// throttle puts all of a job's tasks in one group, which leaves the choice of VMs to the planner.
// A task has only one group, so it reports false if the job has limits of its own.
func throttle(job *jobs.Job, tasks int) bool {
	const group = "-j"
	if len(job.Limits) > 0 {
		return false
	}
	job.Limits = map[string]int{group: tasks}
	for i := range job.Tasks {
		job.Tasks[i].Group = group
	}
	return true
}

// configFor returns the path of a job's configuration, or "" if there is none.
func (f *jobFlags) configFor(job string) string {
	return cmp.Or(f.config, config.Find(source.Folder(job)))
}

// read reads and links a job with no regard to any configuration, and prints its warnings.
func (f *jobFlags) read(cmd *cobra.Command, path string) (*workflow.Graph, error) {
	job, err := formats.Read(path, f.format)
	if err != nil {
		return nil, err
	}
	for _, warning := range job.Warnings {
		cmd.PrintErrln("spillway: warning:", warning)
	}
	job.Terms.Policy = cmp.Or(f.terms.Policy, job.Terms.Policy)
	job.Terms.Deadline = cmp.Or(f.terms.Deadline, job.Terms.Deadline)
	job.Terms.Budget = cmp.Or(f.terms.Budget, job.Terms.Budget)
	g, err := workflow.Build(job, workflow.WithDisk(disk.Sizes(job.Dir)))
	if bad, ok := errors.AsType[*jobs.Error](err); ok && bad.At.File == "" {
		bad.At.File = path
	}
	return g, err
}

// printResult writes a command's result for a person, or for --json.
func printResult[T interface{ Print(io.Writer) error }](cmd *cobra.Command, asJSON bool, result T) error {
	if asJSON {
		return printJSON(cmd, result)
	}
	return result.Print(cmd.OutOrStdout())
}

// printJSON writes a command's result for --json.
func printJSON[T any](cmd *cobra.Command, result T) error {
	out := json.NewEncoder(cmd.OutOrStdout())
	out.SetIndent("", "  ")
	out.SetEscapeHTML(false)
	if err := out.Encode(result); err != nil {
		return fmt.Errorf("writing the result: %w", err)
	}
	return nil
}
