package units

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// fillers are the words that people put around a day and a time, as in "by Friday at 5pm".
var fillers = []string{"BY", "ON", "AT", "THIS"}

var timeOfDay = regexp.MustCompile(`^(NOON|MIDNIGHT|[\d:]+ ?[AP]M)$`)

const week = 7 // days

// cutDay takes a day that is named, such as FRIDAY or TOMORROW, out of a moment. It returns how many
// days after today that is, and how many more will do if its time has passed. A time of day that cannot
// be taken for a span needs no day.
func cutDay(moment string, today time.Weekday) (days, period int, rest string, found bool) {
	words := slices.DeleteFunc(strings.Fields(moment), func(word string) bool { return slices.Contains(fillers, word) })
	for i, word := range words {
		rest = strings.Join(slices.Concat(words[:i], words[i+1:]), " ")
		if days := slices.Index([]string{"TODAY", "TOMORROW"}, word); days >= 0 {
			return days, 0, rest, true
		}
		for day := range time.Saturday + 1 {
			if len(word) >= len("MON") && strings.HasPrefix(strings.ToUpper(day.String()), word) {
				return int(day+week-today) % week, week, rest, true
			}
		}
	}
	rest = strings.Join(words, " ")
	return 0, 1, rest, timeOfDay.MatchString(rest)
}

// spellOutDay turns a named day into a date. A weekday is the next on which the time is still to come.
// One that stands beside a date must agree with it. Any other moment is returned as it is.
func spellOutDay(moment, usualClock string, now time.Time) (string, error) {
	days, period, clock, found := cutDay(moment, now.Weekday())
	if !found {
		return moment, nil
	}
	if strings.Contains(clock, "NEXT") {
		return "", fmt.Errorf(`"next" may mean this week or the one after: leave it out for %s, or write the date`,
			now.AddDate(0, 0, days).Format(time.DateOnly))
	}
	if dated := append(readMoment(clock, now.Location()), readMoment(clock+" 00:00", now.Location())...); period == week && dated != nil {
		if day := now.AddDate(0, 0, days).Weekday(); len(dated) == 1 && dated[0].Weekday() != day {
			return "", fmt.Errorf("%s is a %s, not a %s", dated[0].Format(time.DateOnly), dated[0].Weekday(), day)
		}
		return clock, nil
	}
	clock = strings.NewReplacer("NOON", "12:00", "MIDNIGHT", "23:59:59").Replace(clock)
	on := func(days int) string { return now.AddDate(0, 0, days).Format(time.DateOnly) + " " }
	if at := readMoment(on(days)+cmp.Or(clock, usualClock), now.Location()); at != nil && at[0].Before(now) {
		days += period
	}
	return strings.TrimSpace(on(days) + clock), nil
}
