package cloudgc

import (
	"errors"
	"math"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/units"
)

// A Schedule is a cron expression in a time zone.
//
// When the clocks change, a schedule that names its hours fires exactly once for each time: one that
// the change skips fires at the first instant after the gap (several together, as one), and one that
// it repeats fires the first time only. A schedule for every hour of the day, such as @hourly or
// */15 * * * *, keeps its rhythm instead: it fires whenever the clock shows a time that matches.
// "@every 90m" ignores the zone, and fires at each multiple of its span since 1970.
type Schedule struct {
	calendar *cron.SpecSchedule
	every    float64
	zone     *time.Location
}

// ParseSchedule reads five cron fields, a name such as @daily, or @every and a span. Its error is a *jobs.Error.
func ParseSchedule(expression string, zone *time.Location) (Schedule, error) {
	if len(expression) > maxExpression {
		return Schedule{}, jobs.Position{}.Errorf("a schedule may be %d bytes long at most", maxExpression)
	}
	s := Schedule{zone: zone}
	if err := s.parse(strings.Fields(strings.ToLower(expression))); err != nil {
		return Schedule{}, jobs.Position{}.Errorf("%q is not a schedule: %w", expression, err)
	}
	return s, nil
}

func (s *Schedule) parse(words []string) (err error) {
	if len(words) > 0 && strings.Contains(words[0], "tz=") {
		if _, name, _ := strings.Cut(words[0], "="); !strings.EqualFold(name, s.zone.String()) {
			return errors.New("give the time zone apart from it, not as TZ= or CRON_TZ=")
		}
		words = words[1:]
	}
	switch {
	case len(words) == 0:
		return errors.New(`it is empty, where "30 2 * * *" would be 02:30 every day`)
	case words[0] == "@every":
		span, err := units.ParseDuration(strings.Join(words[1:], " "))
		if err == nil && (span < time.Second || span%time.Second != 0) {
			err = errors.New("@every takes a whole number of seconds, at least 1")
		}
		s.every = span.Seconds()
		return err
	}
	s.calendar, err = parseCalendar(words)
	return err
}

// Next returns the first firing after the given time.
func (s Schedule) Next(after float64) float64 {
	if s.calendar == nil {
		return (math.Floor(after/s.every) + 1) * s.every
	}
	const allHours = 1<<24 - 1
	namesHours := s.calendar.Hour&allHours != allHours
	// Walk through the stretches in which the zone's offset is constant.
	for from := int64(math.Floor(after)) + 1; ; {
		start, end := s.stretch(from)
		offset := s.offset(from)
		wall := from + offset
		if before := start + s.offset(start-1); namesHours && (from == start || before > wall) {
			wall = before // go on from what the clock showed as it changed
		}
		if at := max(from, s.nextOnWall(wall)-offset); at < end {
			return float64(at)
		}
		from = end
	}
}

// nextOnWall returns the first match at or after a wall-clock time, both written as if in UTC.
func (s Schedule) nextOnWall(wall int64) int64 {
	// The library gives up after five years, and leap days can be eight apart.
	for from := time.Unix(wall-1, 0); ; from = from.AddDate(4, 0, 0) {
		if next := s.calendar.Next(from); !next.IsZero() {
			return next.Unix()
		}
	}
}

func (s Schedule) offset(at int64) int64 {
	_, offset := time.Unix(at, 0).In(s.zone).Zone()
	return int64(offset)
}

// stretch returns bounds around a time within which the offset does not change.
func (s Schedule) stretch(at int64) (start, end int64) {
	first, last := time.Unix(at, 0).In(s.zone).ZoneBounds()
	if last.IsZero() {
		return first.Unix(), math.MaxInt64
	}
	if last.Unix() <= at { // ZoneBounds ends a leap year a day early
		return first.Unix(), at + hour
	}
	return first.Unix(), last.Unix()
}
