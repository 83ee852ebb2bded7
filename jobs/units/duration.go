package units

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"
)

const (
	day = 24 * time.Hour
	// longest keeps sums of durations far from overflow.
	longest = 100 * 365 * day
)

// ParseDuration reads a span of time: 90 (seconds), 90s, 1.5h, 1h30m, 2d, "90 min", 01:30:00,
// or 2-12:00:00 with days in front.
func ParseDuration(text string) (time.Duration, error) {
	rest := strings.ToLower(strings.TrimSpace(text))
	switch {
	case strings.Contains(rest, ":"):
		return parseClock(rest)
	case rest != "" && !unicode.IsLetter(rune(rest[len(rest)-1])) && !strings.ContainsAny(rest, "wdhms"):
		return scaled(rest, time.Second)
	}
	var total time.Duration
	for {
		number, tail := cutNumber(rest)
		rest = strings.TrimLeftFunc(tail, unicode.IsLetter)
		unit := timeUnit(tail[:len(tail)-len(rest)])
		if number == "" || unit == 0 {
			return 0, notDuration(text)
		}
		part, err := scaled(number, unit)
		if err != nil {
			return 0, err
		}
		if total += part; total > longest {
			return 0, tooLong(text)
		}
		if rest = strings.TrimLeft(rest, ", "); rest == "" {
			return total, nil
		}
	}
}

func notDuration(text string) error {
	return fmt.Errorf("%q is not a duration: write it like 90s, 1h30m, 2d or 01:30:00", text)
}

func tooLong(text string) error { return fmt.Errorf("%q is longer than 100 years", text) }

func timeUnit(name string) time.Duration {
	switch name {
	case "ns":
		return time.Nanosecond
	case "us", "µs":
		return time.Microsecond
	case "ms":
		return time.Millisecond
	case "s", "sec", "secs", "second", "seconds":
		return time.Second
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute
	case "h", "hr", "hrs", "hour", "hours":
		return time.Hour
	case "d", "day", "days":
		return day
	case "w", "week", "weeks":
		return 7 * day
	}
	return 0
}

func scaled(number string, unit time.Duration) (time.Duration, error) {
	n, err := ParseNumber(number)
	if err != nil {
		return 0, err
	}
	if n*float64(unit) > float64(longest) {
		return 0, tooLong(number)
	}
	whole, fraction := math.Modf(n)
	return time.Duration(whole)*unit + time.Duration(math.Round(fraction*float64(unit))), nil
}

func parseClock(text string) (time.Duration, error) {
	days, clock, found := strings.Cut(text, "-")
	if !found {
		days, clock = "0", text
	}
	parts := append([]string{days}, strings.Split(clock, ":")...)
	for _, part := range parts {
		if number, rest := cutNumber(part); number == "" || rest != "" {
			return 0, notDuration(text)
		}
	}
	switch {
	case len(parts) == 3 && !found:
		return 0, fmt.Errorf("%q is ambiguous: write %[2]sh%[3]sm or %[2]sm%[3]ss", text, parts[1], parts[2])
	case len(parts) != 4:
		return 0, notDuration(text)
	}
	return ParseDuration(parts[0] + "d" + parts[1] + "h" + parts[2] + "m" + parts[3] + "s")
}

// Seconds turns the core's measure of time into the clock's.
func Seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// FormatDuration writes seconds in at most two units, such as 4.2s, 1m30s, 2h or 3d4h.
// An infinite span is "never".
func FormatDuration(seconds float64) string {
	switch {
	case math.IsInf(seconds, 0) || math.IsNaN(seconds):
		return "never"
	case seconds < 0:
		return "-" + FormatDuration(-seconds)
	case seconds < 1:
		return strconv.FormatFloat(math.Round(seconds*1000)/1000, 'f', -1, 64) + "s"
	case seconds < 10:
		return strconv.FormatFloat(math.Round(seconds*10)/10, 'f', -1, 64) + "s"
	case math.Round(seconds) < 3600:
		return twoUnits(seconds, 60, "m", "s")
	case math.Round(seconds/60) < 24*60:
		return twoUnits(seconds/60, 60, "h", "m")
	}
	return twoUnits(seconds/3600, 24, "d", "h")
}

func twoUnits(count, perLarge float64, large, small string) string {
	count = math.Round(count)
	larges, smalls := math.Floor(count/perLarge), math.Mod(count, perLarge)
	switch {
	case larges == 0:
		return fmt.Sprintf("%.0f%s", smalls, small)
	case smalls == 0:
		return fmt.Sprintf("%.0f%s", larges, large)
	}
	return fmt.Sprintf("%.0f%s%.0f%s", larges, large, smalls, small)
}
