package jobfile

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/spillway/spillway/jobs"
)

// rangeSyntax matches FIRST..LAST, then perhaps "step N" or, as in a shell, "..N".
var rangeSyntax = sync.OnceValue(func() *regexp.Regexp {
	const number = `\s*(-?\d+(?:\.\d+)?)\s*`
	return regexp.MustCompile(`(?i)^` + number + `\.\.` + number + `(?:(?:\.\.|step|by)` + number + `)?$`)
})

func isRange(text string) bool {
	return strings.Contains(text, "..") && rangeSyntax().MatchString(text)
}

// parseRange reads text for which isRange holds. Both ends are included.
func parseRange(text string) (r jobs.Range, err error) {
	parts := rangeSyntax().FindStringSubmatch(text)[1:]
	for _, part := range parts {
		_, fraction, _ := strings.Cut(part, ".")
		r.Decimals = max(r.Decimals, len(fraction))
	}
	if r.Decimals > 0 && parts[2] == "" {
		return r, fmt.Errorf("%s needs a step, as in 0.1..0.5 step 0.1", text)
	}
	first, errFirst := scale(parts[0], r.Decimals)
	last, errLast := scale(parts[1], r.Decimals)
	step, errStep := scale(cmp.Or(parts[2], "1"), r.Decimals)
	switch {
	case errors.Join(errFirst, errLast, errStep) != nil:
		return r, fmt.Errorf("%s has too many digits", text)
	case step == 0 || step < 0 && first < last:
		return r, fmt.Errorf("%s never reaches its end", text)
	case step > 0 && last < first:
		step = -step
	}
	if (last-first)/step >= jobs.MaxTasks {
		return r, fmt.Errorf("%s has more than the limit of %d values", text, jobs.MaxTasks)
	}
	r.First, r.Step, r.Count, r.Width = first, step, int((last-first)/step)+1, padding(parts[0], parts[1])
	return r, nil
}

// scale returns number × 10^decimals, if it is small enough to add and subtract safely.
func scale(number string, decimals int) (int64, error) {
	const safeBits = 62
	whole, fraction, _ := strings.Cut(number, ".")
	return strconv.ParseInt(whole+fraction+strings.Repeat("0", decimals-len(fraction)), 10, safeBits)
}

// padding is the digits of the longer end if either starts with a spare zero, and otherwise 0.
func padding(ends ...string) int {
	width, padded := 0, false
	for _, end := range ends {
		whole, _, _ := strings.Cut(strings.TrimPrefix(end, "-"), ".")
		width, padded = max(width, len(whole)), padded || len(whole) > 1 && whole[0] == '0'
	}
	if !padded {
		return 0
	}
	return width
}
