package units

import (
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/spillway/spillway/sla"
)

var (
	dateLayouts = []string{
		"2006-1-2", "2006/1/2", "2006.1.2", "2.1.2006", "2/1/2006", "1/2/2006", "2-1-2006", "1-2-2006",
		"2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006", "2-Jan-2006",
	}
	clockLayouts = []string{"15:04", "15:04:05", "3:04PM", "3:04 PM", "3:04:05 PM", "3PM", "3 PM"}
	zoneLayouts  = []string{"", "Z07:00", " Z07:00", "Z0700", " Z0700", "Z07", " Z07"}
)

// ParseDeadline reads a span from submission, or a day with a time, which is 17:00 if it is left out.
// The day is a date, a weekday, today or tomorrow; a time such as 5pm alone is the next one. The time is in
// this machine's zone unless Z, UTC, an offset or a name such as Europe/Paris follows it. A time that the
// clocks show twice is the first.
func ParseDeadline(text string) (sla.Deadline, error) { return parseWhen(text, "17:00") }

// ParseStart is ParseDeadline for when something is to begin, so a day must come with its time.
func ParseStart(text string) (sla.Deadline, error) { return parseWhen(text, "") }

func parseWhen(text, usualClock string) (sla.Deadline, error) {
	span, spanErr := ParseDuration(strings.TrimPrefix(text, "in "))
	if spanErr == nil {
		if span == 0 {
			return sla.Deadline{}, fmt.Errorf("a deadline of %q leaves no time", text)
		}
		return sla.Deadline{After: span}, nil
	}
	moment, zone := cutZone(text, time.Local)
	moment, err := spellOutDay(moment, usualClock, time.Now().In(zone))
	if err != nil {
		return sla.Deadline{}, err
	}
	readings := readMoment(moment, zone)
	if readings == nil {
		readings = readMoment(moment+" "+usualClock, zone)
	}
	switch {
	case len(readings) == 1:
		return sla.Deadline{At: readings[0]}, nil
	case len(readings) > 1:
		return sla.Deadline{}, ambiguous(text, readings)
	case len(readMoment(moment+" 00:00", zone)) > 0:
		return sla.Deadline{}, fmt.Errorf("%q has no time of day: write it like 2030-01-31 17:00", text)
	case strings.Count(text, ":") == 1 && len(moment) <= len("00:00"):
		return sla.Deadline{}, fmt.Errorf("%w, or give a day with the time", spanErr)
	}
	return sla.Deadline{}, fmt.Errorf("%q is not a deadline: write a span like 2h, or a moment like "+
		"friday 9am or 2030-01-31 17:00, with any zone as UTC, +01:00 or Europe/Paris", text)
}

// ParseMoment reads a date, spelled as in a deadline, in a zone unless it names its own. With no time
// of day it means the day's first instant.
func ParseMoment(text string, zone *time.Location) (time.Time, error) {
	moment, zone := cutZone(text, zone)
	readings := readMoment(moment, zone)
	if readings == nil {
		readings = readMoment(moment+" 00:00", zone)
		if len(readings) == 1 && readings[0].Hour() > 12 { // the clocks skip this midnight
			_, readings[0] = readings[0].ZoneBounds()
		}
	}
	switch len(readings) {
	case 0:
		return time.Time{}, fmt.Errorf("%q is not a date: write it like 2030-01-31 or 2030-01-31 17:00", text)
	case 1:
		return readings[0], nil
	}
	return time.Time{}, ambiguous(text, readings)
}

func ambiguous(text string, readings []time.Time) error {
	return fmt.Errorf("%q is ambiguous, since either the day or the month may come first: write %s or %s",
		text, readings[0].Format("2006-01-02 15:04"), readings[1].Format("2006-01-02 15:04"))
}

// cutZone takes a zone's name off the end. Abbreviations such as CST name several zones, so they stay.
func cutZone(text string, usual *time.Location) (moment string, zone *time.Location) {
	words, zone := strings.Fields(strings.ReplaceAll(text, ", ", " ")), usual
	if last := len(words) - 1; last > 0 {
		name := words[last]
		if strings.EqualFold(name, "UTC") || strings.EqualFold(name, "GMT") {
			zone, words = time.UTC, words[:last]
		} else if strings.Contains(name, "/") && unicode.IsLetter(rune(name[0])) {
			if named, err := time.LoadLocation(name); err == nil {
				zone, words = named, words[:last]
			}
		}
	}
	return strings.ToUpper(strings.Join(words, " ")), zone
}

// readMoment returns each different moment that text can mean.
func readMoment(text string, zone *time.Location) (readings []time.Time) {
	for _, date := range dateLayouts {
		if at, ok := readAfterDate(date, text, zone); ok && (readings == nil || !readings[0].Equal(at)) {
			readings = append(readings, at)
		}
	}
	return readings
}

func readAfterDate(date, text string, zone *time.Location) (time.Time, bool) {
	for _, separator := range []string{" ", "T"} {
		for _, clock := range clockLayouts {
			for _, offset := range zoneLayouts {
				if at, err := time.ParseInLocation(date+separator+clock+offset, text, zone); err == nil {
					if offset == "" {
						at = firstOccurrence(at)
					}
					return at, true
				}
			}
		}
	}
	return time.Time{}, false
}

// firstOccurrence returns when the clocks first showed the time that they show at a moment. Where they
// are put back over it, package time picks the first in some zones and the second in others.
func firstOccurrence(at time.Time) time.Time {
	changed, _ := at.ZoneBounds()
	_, before := changed.Add(-time.Second).Zone()
	_, after := at.Zone()
	if earlier := at.Add(time.Duration(after-before) * time.Second); earlier.Before(changed) {
		return earlier
	}
	return at
}
