package cloudgc

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/robfig/cron/v3"
)

const maxExpression = 1000 // bytes; listing every value of every field takes under 400

// A field is one of the five of a cron expression. Its names stand for first, first+1 and so on.
type field struct {
	title       string
	first, last int
	names       []string
}

var fields = [...]field{
	{"minute", 0, 59, nil},
	{"hour", 0, 23, nil},
	{"day of the month", 1, 31, nil},
	{"month", 1, 12, []string{"january", "february", "march", "april", "may", "june", "july", "august", "september", "october", "november", "december"}},
	{"day of the week", 0, sunday, []string{"sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"}},
}

const sunday = 7 // as well as 0, which is all that the library knows

// parseCalendar reads five fields or a name such as @daily, in lower case. The result keeps UTC,
// where the library is sound: a Schedule uses it as a wall clock that never changes.
func parseCalendar(words []string) (*cron.SpecSchedule, error) {
	if !strings.HasPrefix(words[0], "@") {
		if len(words) != len(fields) {
			return nil, fmt.Errorf("it needs 5 fields (minute, hour, day of the month, month, day of the week), not %d", len(words))
		}
		for i, f := range fields {
			var err error
			if words[i], err = f.plain(words[i]); err != nil {
				return nil, err
			}
		}
	}
	parsed, err := cron.ParseStandard(strings.Join(words, " "))
	calendar, ok := parsed.(*cron.SpecSchedule)
	switch {
	case !ok && strings.HasPrefix(words[0], "@"):
		return nil, errors.New("the names are @hourly, @daily, @weekly, @monthly, @yearly and @every")
	case !ok:
		return nil, err
	}
	calendar.Location = time.UTC
	if calendar.Next(time.Unix(0, 0)).IsZero() {
		return nil, errors.New("none of its months has such a day, so it would never fire")
	}
	return calendar, nil
}

// plain rewrites a field in the numbers that the library knows, and refuses what the library would
// misread in silence, such as an empty list, *-5 or a step of 90 minutes.
func (f field) plain(text string) (string, error) {
	items := strings.Split(text, ",")
	for i, item := range items {
		var err error
		if items[i], err = f.plainItem(item); err != nil {
			return "", err
		}
	}
	return strings.Join(items, ","), nil
}

func (f field) plainItem(item string) (string, error) {
	span, stepText, stepped := strings.Cut(item, "/")
	step := 1
	if stepped {
		var err error
		if step, err = strconv.Atoi(stepText); err != nil || step < 1 || step > f.last+1 {
			return "", fmt.Errorf("%q is not a step for the %s: write 1 to %d, or use @every", stepText, f.title, f.last)
		}
	}
	if span == "*" || span == "?" {
		return item, nil
	}
	low, high, err := f.bounds(span, stepped)
	switch {
	case err != nil:
		return "", err
	case high != sunday || f.last != sunday:
		return fmt.Sprintf("%d-%d/%d", low, high, step), nil
	case low == sunday:
		return "0", nil
	case (sunday-low)%step == 0:
		return fmt.Sprintf("0,%d-6/%d", low, step), nil
	}
	return fmt.Sprintf("%d-6/%d", low, step), nil
}

func (f field) bounds(span string, stepped bool) (low, high int, err error) {
	lowText, highText, ranged := strings.Cut(span, "-")
	if low, err = f.value(lowText); err != nil {
		return 0, 0, err
	}
	if !ranged && stepped {
		return low, f.last, nil
	} else if !ranged {
		return low, low, nil
	}
	if high, err = f.value(highText); err != nil {
		return 0, 0, err
	}
	if f.last == sunday && high == 0 && low > 0 { // fri-sun
		high = sunday
	}
	if low > high {
		return 0, 0, fmt.Errorf("the range %s runs backwards: write it as two, with a comma between", span)
	}
	return low, high, nil
}

func (f field) value(text string) (int, error) {
	if i := slices.IndexFunc(f.names, func(name string) bool { return len(text) >= 3 && strings.HasPrefix(name, text) }); i >= 0 {
		return f.first + i, nil
	}
	if n, err := strconv.Atoi(text); err == nil && n >= f.first && n <= f.last && unicode.IsDigit(rune(text[0])) {
		return n, nil
	}
	return 0, fmt.Errorf("the %s must be from %d to %d, not %q", f.title, f.first, f.last, text)
}
