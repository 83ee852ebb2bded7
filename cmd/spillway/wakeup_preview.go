package main

import (
	"fmt"
	"io"
	"math"
	"strings"
	"time"
	_ "time/tzdata" // for machines that have no zone files

	"github.com/spf13/cobra"

	"github.com/spillway/spillway/autoscaler/cloudgc"
	"github.com/spillway/spillway/internal/config"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/units"
)

const maxPreview = 100_000

type previewFlags struct {
	zone, from string
	count      int
	json       bool
}

func wakeupPreviewCommand() *cobra.Command {
	var flags previewFlags
	cmd := &cobra.Command{
		Use:   "preview CRON",
		Short: "Show when a cron expression fires, with no service",
		Long: "Preview shows the next times of a cron expression. When the clocks change, a time that is\n" +
			"skipped fires once, right after the gap, and one that is repeated fires the first time only.\n" +
			"An expression for every hour of the day keeps its rhythm instead. '@every 90m' ignores the\n" +
			"zone, and fires at each multiple of its span since the start of 1970 in UTC.",
		Example: "  spillway wakeup preview '30 2 * * *' --zone Europe/Paris --from 2027-03-27 --count 3",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return jobs.Position{}.Errorf("give one cron expression, in quotes, as in '30 2 * * *'")
			}
			times, err := flags.times(args[0])
			if err != nil {
				return err
			}
			if flags.json {
				return printJSON(cmd, struct {
					Times []time.Time `json:"times"`
				}{times})
			}
			var text strings.Builder
			for _, at := range times {
				fmt.Fprintln(&text, at.Format("Mon 2006-01-02 15:04:05 -07:00"))
			}
			_, err = io.WriteString(cmd.OutOrStdout(), text.String())
			return err
		},
	}
	cmd.Flags().StringVar(&flags.zone, "zone", "", "read the expression in the time zone of this `name` (default: this machine's)")
	cmd.Flags().StringVar(&flags.from, "from", "", "begin at this `date`, with or without a time, in that zone (default: now)")
	cmd.Flags().IntVar(&flags.count, "count", 5, "show this `number` of times")
	cmd.Flags().BoolVar(&flags.json, "json", false, "print JSON")
	return cmd
}

func (f *previewFlags) times(expression string) ([]time.Time, error) {
	if f.count < 1 || f.count > maxPreview {
		return nil, jobs.Position{}.Errorf("--count must be from 1 to %d, not %d", maxPreview, f.count)
	}
	zone, from, err := f.start()
	if err != nil {
		return nil, err
	}
	schedule, err := cloudgc.ParseSchedule(expression, zone)
	if err != nil {
		return nil, err
	}
	times := make([]time.Time, f.count)
	at := math.Ceil(float64(from.UnixMilli())/1000) - 1 // a firing at the very start counts
	for i := range times {
		at = schedule.Next(at)
		if times[i] = time.Unix(int64(at), 0).In(zone); times[i].Year() > 9999 {
			return nil, jobs.Position{}.Errorf("the times run past the year 9999: give a smaller --count or an earlier --from")
		}
	}
	return times, nil
}

func (f *previewFlags) start() (zone *time.Location, from time.Time, err error) {
	zone, from = time.Local, time.Now()
	if f.zone != "" {
		if zone, err = config.ParseZone(f.zone); err != nil {
			return nil, from, jobs.Position{}.Errorf("--zone: %w", err)
		}
	}
	if f.from != "" {
		if from, err = units.ParseMoment(f.from, zone); err != nil {
			return nil, from, jobs.Position{}.Errorf("--from: %w", err)
		}
	}
	return zone, from, nil
}
