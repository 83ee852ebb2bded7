package cloudgc_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"pgregory.net/rapid"

	"github.com/spillway/spillway/autoscaler/cloudgc"
	"github.com/spillway/spillway/jobs"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func unix(text string) float64 {
	return float64(must(time.Parse("2006-01-02T15:04Z07:00", text)).Unix())
}

func TestScheduleFirings(t *testing.T) {
	for _, c := range []struct{ expression, zone, after, want string }{
		{"30 2 * * *", "Europe/Paris", "2027-03-27T12:00Z", "03-28 03:00+0200, 03-29 02:30+0200"},
		{"30 2 * * *", "Europe/Paris", "2027-10-30T12:00Z", "10-31 02:30+0200, 11-01 02:30+0100"},
		{"30 2 * * *", "Europe/Paris", "2027-10-31T02:10+01:00", "11-01 02:30+0100"},
		{"*/15 2,3 * * *", "Europe/Paris", "2027-03-27T12:00Z", "03-28 03:00+0200, 03-28 03:15+0200"},
		{"30 * * * *", "Europe/Paris", "2027-03-28T00:00Z", "03-28 01:30+0100, 03-28 03:30+0200"},
		{"@hourly", "Europe/Paris", "2027-10-30T23:30Z", "10-31 02:00+0200, 10-31 02:00+0100, 10-31 03:00+0100"},
		{"15 2 * * *", "Australia/Lord_Howe", "2027-10-02T00:00Z", "10-03 02:30+1100, 10-04 02:15+1100"},
		{"45 1 * * *", "Australia/Lord_Howe", "2027-04-03T00:00Z", "04-04 01:45+1100, 04-05 01:45+1030"},
		{"@daily", "America/Santiago", "2027-09-04T12:00Z", "09-05 01:00-0300, 09-06 00:00-0300"},
		{"30 23 * * sat", "America/Santiago", "2027-04-03T12:00Z", "04-03 23:30-0300, 04-10 23:30-0400"},
		{"0 12 30 12 *", "Pacific/Apia", "2011-12-01T00:00Z", "12-31 00:00+1400"},
		{"0 12 * * *", "Europe/Paris", "2040-12-30T12:00Z", "12-31 12:00+0100, 01-01 12:00+0100"},
		{"0 0 29 2 *", "UTC", "2096-03-01T00:00Z", "02-29 00:00+0000"},
		{"0 0 13 * fri", "UTC", "2027-01-07T00:00Z", "01-08 00:00+0000, 01-13 00:00+0000"},
		{"@every 90m", "UTC", "2027-01-01T00:00Z", "01-01 01:30+0000, 01-01 03:00+0000"},
	} {
		zone := must(time.LoadLocation(c.zone))
		schedule, at := must(cloudgc.ParseSchedule(c.expression, zone)), unix(c.after)
		var got []string
		for range strings.SplitSeq(c.want, ",") {
			at = schedule.Next(at)
			got = append(got, time.Unix(int64(at), 0).In(zone).Format("01-02 15:04-0700"))
		}
		if got := strings.Join(got, ", "); got != c.want {
			t.Errorf("%q in %s after %s: got %s, want %s", c.expression, c.zone, c.after, got, c.want)
		}
	}
}

func TestSpellingsOfOneSchedule(t *testing.T) {
	for _, same := range [][]string{
		{"0 0 * * 0", "0 0 * * 7", "00 00 ? * SUN", "0\t0  * * Sunday\r\n", "@Weekly", "0 0 * * 7-7", "0 0 * * sun-sun", "CRON_TZ=UTC @weekly"},
		{"0 0 * * 0,5,6", "0 0 * * 5-7", "0 0 * * Fri-Sun"},
		{"0 0 * * 0,1,3,5", "0 0 * * 1-7/2"},
		{"0 0 * * 2,4,6", "0 0 * * 2-7/2"},
		{"0 0 * * *", "0 0 * * 0-7", "0 0 * * 1-7", "@midnight", "@every 1d"},
		{"5,25,45 0 1 1,2 *", "5/20 0 1 JAN-February *"},
	} {
		want := must(cloudgc.ParseSchedule(same[0], time.UTC))
		for _, expression := range same[1:] {
			got := must(cloudgc.ParseSchedule(expression, time.UTC))
			for i, at := 0, monday; i < 20; i, at = i+1, want.Next(at) {
				if got.Next(at) != want.Next(at) {
					t.Fatalf("%q differs from %q after %.0f", expression, same[0], at)
				}
			}
		}
	}
}

func TestBadSchedulesNameTheCause(t *testing.T) {
	for expression, cause := range map[string]string{
		" ":                         "empty",
		"TZ=0":                      "time zone",
		"CRON_TZ=Asia/Tokyo @daily": "time zone",
		"TZ=UTC":                    "empty",
		"0 0 0 * * *":               "not 6",
		"60 * * * *":                "minute must be from 0 to 59",
		", * * * *":                 "minute must be",
		"*-5 * * * *":               "minute must be",
		"*/90 * * * *":              "not a step",
		"*/0 * * * *":               "not a step",
		"0 22-2 * * *":              "backwards",
		"0 0 * * 8":                 "day of the week must be",
		"0 0 31 apr,jun *":          "never fire",
		"@reboot":                   "the names are",
		"@every 0s":                 "at least 1",
		"@every 1.5s":               "whole number",
		"@every often":              "often",
		strings.Repeat("1,", 600):   "at most",
	} {
		_, err := cloudgc.ParseSchedule(expression, time.UTC)
		if _, bad := errors.AsType[*jobs.Error](err); !bad || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: got %v, want bad input with %q", expression, err, cause)
		}
	}
}

func TestAnyExpressionIsRefusedOrFires(t *testing.T) {
	const item = `(\*|\?|[0-7]|[0-3][0-9]|sun|feb|)([-/,](\*|[0-7]|sun|)){0,2}`
	word := rapid.OneOf(rapid.Just("*"), rapid.Just("1"), rapid.StringMatching(item))
	rapid.Check(t, func(t *rapid.T) {
		expression := strings.Join(rapid.SliceOfN(word, 5, 5).Draw(t, "fields"), " ")
		if schedule, err := cloudgc.ParseSchedule(expression, time.UTC); err == nil && schedule.Next(monday) <= monday {
			t.Fatalf("%q does not move on", expression)
		}
	})
}

// watchClock states the rule in another way: it watches a wall clock, five minutes at a time.
func watchClock(zone *time.Location, from, to int64, everyHour bool, matches func(wall time.Time) bool) (firings []float64) {
	const tick = 5 * minute
	wall := func(at int64) int64 {
		_, offset := time.Unix(at, 0).In(zone).Zone()
		return at + int64(offset)
	}
	for at, reached := from+tick, wall(from); at <= to; at += tick {
		if everyHour {
			reached = wall(at) - tick
		}
		fires := false
		for ; reached < wall(at); reached += tick {
			fires = fires || matches(time.Unix(reached+tick, 0).UTC())
		}
		if fires {
			firings = append(firings, float64(at))
		}
	}
	return firings
}

func TestSchedulesFireOnceAcrossClockChanges(t *testing.T) {
	for _, name := range []string{
		"Europe/Paris", "Europe/Dublin", "America/New_York", "America/Santiago", "America/Havana", "America/St_Johns",
		"America/Nuuk", "America/Sao_Paulo", "Australia/Lord_Howe", "Pacific/Chatham", "Pacific/Apia", "Antarctica/Troll",
		"Africa/Cairo", "Africa/Casablanca", "Asia/Beirut", "Asia/Tehran", "Asia/Kathmandu", "Atlantic/Azores",
	} {
		zone := must(time.LoadLocation(name))
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			change := time.Date(rapid.IntRange(2011, 2045).Draw(t, "year"), time.Month(rapid.IntRange(1, 12).Draw(t, "month")), 1, 0, 0, 0, 0, zone)
			if _, end := change.ZoneBounds(); end.After(change) && end.Unix()%(5*minute) == 0 {
				change = end
			}
			every, first := rapid.SampledFrom([]int{15, 30, 60}).Draw(t, "every"), 5*rapid.IntRange(0, 2).Draw(t, "minute")
			hours := rapid.SliceOfN(rapid.SampledFrom([]int{0, 1, 2, 3, 4, 12, 22, 23}), 0, 3).Draw(t, "hours")
			field := "*"
			if len(hours) > 0 {
				field = strings.ReplaceAll(strings.Trim(fmt.Sprint(hours), "[]"), " ", ",")
			}
			schedule := must(cloudgc.ParseSchedule(fmt.Sprintf("%d/%d %s * * *", first, every, field), zone))
			from, to := change.Unix()-day, change.Unix()+2*day
			want := watchClock(zone, from, to, field == "*", func(wall time.Time) bool {
				return wall.Minute()%every == first && (field == "*" || slices.Contains(hours, wall.Hour()))
			})
			for i, at := 0, float64(from); i < len(want); i, at = i+1, want[i] {
				for _, after := range []float64{at, (at + want[i]) / 2, want[i] - 0.5} {
					if got := schedule.Next(after); got != want[i] {
						t.Fatalf("after %v: got %v, want %v", time.Unix(int64(after), 0).In(zone), time.Unix(int64(got), 0).In(zone), time.Unix(int64(want[i]), 0).In(zone))
					}
				}
			}
		}))
	}
}
