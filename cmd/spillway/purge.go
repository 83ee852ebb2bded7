package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/config"
	"github.com/spillway/spillway/internal/display/terminal"
	"github.com/spillway/spillway/internal/pools/purge"
	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/jobs"
)

type purgeFlags struct {
	purge.Options
	config    string
	yes, json bool
}

func purgeCommand() *cobra.Command {
	var f purgeFlags
	cmd := &cobra.Command{
		Use:   "purge",
		Short: "Find and remove the VMs that this installation has left behind",
		Long: "Purge finds VMs by their tags, in the clouds of the configuration's pools, and needs no database.\n" +
			"It lists them and asks before it removes any. It leaves alone the VMs of a run or service that is\n" +
			"alive, and those of other installations unless they are named. A lease's VM has somebody's disks,\n" +
			"and is removed only if --loan names it. A VM from `vm create` never is.",
		Example: "  spillway purge\n  spillway purge --state /var/lib/spillway --yes\n  spillway purge --installation ID",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return f.purge(cmd) },
	}
	addConfigHere(cmd, &f.config)
	flags := cmd.Flags()
	flags.StringArrayVar(&f.States, "state", nil, "a state `directory` whose VMs to remove (default: the service's, and .spillway here and beside the configuration)")
	flags.StringArrayVar(&f.Installations, "installation", nil, "remove those of the installation with this `id`, whose state directory is lost")
	flags.StringArrayVar(&f.Loans, "loan", nil, "remove a lease's VM and its disks, given as `installation/name`")
	flags.DurationVar(&f.Settle, "settle", 15*time.Second, "look again after this `time`, for VMs that are too new to be listed")
	flags.BoolVarP(&f.yes, "yes", "y", false, "do not ask")
	flags.BoolVar(&f.json, "json", false, "print JSON")
	return cmd
}

func (f *purgeFlags) purge(cmd *cobra.Command) error {
	cfg, err := config.Load(f.config)
	if err != nil {
		return err
	}
	if f.Clouds = purge.Clouds(cfg); len(f.Clouds) == 0 {
		return jobs.Position{File: cfg.Path}.Errorf("there is no openstack or ec2 pool whose cloud to look in: " +
			"give a configuration with -c, or write one with `spillway init`")
	}
	if err := f.findStates(cfg); err != nil {
		return err
	}
	answers := bufio.NewScanner(cmd.InOrStdin())
	f.Confirm = func(found []purge.VM) bool { return f.confirm(cmd, answers, found) }
	f.Waiting = func(pause time.Duration) {
		cmd.PrintErrf("looking again in %s, for VMs that were too new to be listed\n", pause.Round(time.Second))
	}
	vms, err := purge.Run(cmd.Context(), f.Options)
	if left := purge.Count(vms, purge.Abandoned); left > 0 && err == nil {
		err = fmt.Errorf("%s not removed: answer yes, or give --yes", terminal.Count(left, "VM"))
	}
	if f.json {
		return errors.Join(err, printJSON(cmd, append([]purge.VM{}, vms...)))
	}
	_, unsaid := fmt.Fprintln(cmd.OutOrStdout(), "removed", terminal.Count(purge.Count(vms, purge.Removed), "VM"))
	return cmp.Or(err, unsaid)
}

// findStates lists each directory once, since a purge would take its own lock for another's.
func (f *purgeFlags) findStates(cfg *config.Config) error {
	given := f.States
	if len(given) == 0 || len(f.Installations) > 0 {
		service, _ := client.StateDir() // there may be none
		f.States = append(f.States, service, stateFolder, filepath.Join(filepath.Dir(cfg.Path), stateFolder))
	}
	for _, dir := range f.States { // a copy's VMs may be in use by its original
		original, err := store.Original(dir)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		f.States = append(f.States, original)
	}
	var seen []os.FileInfo
	var missing error
	f.States = slices.DeleteFunc(slices.Clone(f.States), func(dir string) bool {
		info, err := os.Stat(dir)
		if err != nil && slices.Contains(given, dir) {
			missing = jobs.Position{}.Errorf("--state: %w; if it is lost, purge with no --state lists the installations to choose from", err)
		}
		if err != nil || slices.ContainsFunc(seen, func(other os.FileInfo) bool { return os.SameFile(info, other) }) {
			return true
		}
		seen = append(seen, info)
		return false
	})
	return missing
}

func (f *purgeFlags) confirm(cmd *cobra.Command, answers *bufio.Scanner, found []purge.VM) bool {
	out := cmd.OutOrStdout()
	if f.json {
		out = cmd.ErrOrStderr()
	}
	doomed := purge.Count(found, purge.Abandoned)
	if listed := purge.Print(out, found) == nil; !listed || doomed == 0 || f.yes {
		return f.yes
	}
	return agrees(cmd, answers, "Remove "+terminal.Count(doomed, "VM")+"?")
}

func agrees(cmd *cobra.Command, answers *bufio.Scanner, question string) bool {
	cmd.PrintErr(question, " [y/N] ")
	if !answers.Scan() {
		cmd.PrintErrln()
	}
	answer := strings.ToLower(strings.TrimSpace(answers.Text()))
	return answer == "y" || answer == "yes"
}
