package main

import (
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/jobs/units"
	"github.com/spillway/spillway/sla"
)

// group returns a command that only holds others.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: name, Short: short, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(commands...)
	return cmd
}

// require is used in place of cobra's own check, whose error would not count as bad input.
func require(cmd *cobra.Command, flags ...string) error {
	var missing []string
	for _, name := range flags {
		if strings.TrimSpace(cmd.Flag(name).Value.String()) == "" {
			missing = append(missing, "--"+name)
		}
	}
	if missing != nil {
		return client.Errorf(client.BadInput, "this needs %s", strings.Join(missing, ", "))
	}
	return nil
}

// addChoice adds a flag whose value, in any case, is one of some that the service checks.
func addChoice[T ~string](cmd *cobra.Command, value *T, name, usage string, choices ...T) {
	cmd.Flags().Func(name, usage, func(text string) error {
		*value = T(strings.ToLower(text))
		return nil
	})
	offers := make([]cobra.Completion, len(choices))
	for i, choice := range choices {
		offers[i] = string(choice)
	}
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(offers, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
}

func addOnce(cmd *cobra.Command, key *string) {
	cmd.Flags().StringVar(key, "once", "", "do this only once for this `text`: a repeat gives what the first one made")
}

// addMoment adds a flag that is a span from now, a day and time, or one of some words.
func addMoment(cmd *cobra.Command, value *string, name, usage string, words ...string) {
	cmd.Flags().Func(name, usage, func(text string) (err error) {
		if *value = text; !slices.Contains(words, strings.ToLower(text)) {
			*value, err = withZone(text, units.ParseDeadline)
		}
		return err
	})
}

// addStart is addMoment for when something is to begin.
func addStart(cmd *cobra.Command, value *string, name, usage string) {
	cmd.Flags().Func(name, usage, func(text string) (err error) {
		*value, err = withZone(text, units.ParseStart)
		return err
	})
}

// withZone spells out the date and zone of a moment, since the service may be in another. A span stays as it is.
func withZone(text string, parse func(string) (sla.Deadline, error)) (string, error) {
	moment, err := parse(text)
	if moment.At.IsZero() {
		return text, err
	}
	return moment.At.Format(time.RFC3339Nano), err
}
