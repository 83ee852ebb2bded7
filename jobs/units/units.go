// Package units reads durations, sizes, bandwidths, deadlines and money as people type them,
// and writes them compactly. A spelling with two meanings is refused rather than guessed at.
package units

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize"
)

// ParseNumber reads a finite number that is not negative. It takes a decimal comma, except
// before exactly three digits, where the comma might separate thousands.
func ParseNumber(text string) (float64, error) {
	text = strings.TrimSpace(text)
	digits := text
	if whole, rest, found := strings.Cut(text, ","); found {
		switch {
		case strings.ContainsAny(rest, ",.") && groupsThousands(text):
			digits = strings.ReplaceAll(text, ",", "")
		case len(rest) == 3 && whole != "0":
			return 0, fmt.Errorf("%q is ambiguous: write %s%s or %s.%s", text, whole, rest, whole, rest)
		default:
			digits = whole + "." + rest
		}
	}
	n, err := strconv.ParseFloat(digits, 64)
	switch {
	case err != nil || math.IsNaN(n) || math.IsInf(n, 0):
		return 0, fmt.Errorf("%q is not a number", text)
	case n < 0:
		return 0, fmt.Errorf("%q is negative", text)
	}
	return math.Abs(n), nil
}

// ParseShare reads a fraction such as 0.05, or a percentage such as 5%.
func ParseShare(text string) (float64, error) {
	number, percent := strings.CutSuffix(strings.TrimSpace(text), "%")
	share, err := ParseNumber(number)
	if percent {
		share /= 100
	}
	return share, err
}

func groupsThousands(text string) bool {
	whole, fraction, _ := strings.Cut(text, ".")
	for _, group := range strings.Split(whole, ",")[1:] {
		if len(group) != 3 {
			return false
		}
	}
	return !strings.Contains(fraction, ",")
}

// cutNumber splits text after its leading digits, and drops the spaces that follow them.
func cutNumber(text string) (number, rest string) {
	rest = strings.TrimLeft(text, "0123456789.,")
	return text[:len(text)-len(rest)], strings.TrimSpace(rest)
}

// ParseSize reads a number of bytes. 2G and 2GB are powers of 1000; 2Gi and 2GiB, of 1024.
func ParseSize(text string) (int64, error) {
	number, unit := cutNumber(strings.TrimSpace(text))
	scale, err := humanize.ParseBytes("1" + unit)
	if number == "" || err != nil || strings.ContainsAny(unit, "0123456789.,") {
		return 0, fmt.Errorf("%q is not a size: write it like 500MB or 2GiB", text)
	}
	n, err := ParseNumber(number)
	if err != nil {
		return 0, err
	}
	const largest = 1 << 53 // every whole number up to here is exact
	bytes := math.Round(n * float64(scale))
	if bytes > largest {
		return 0, fmt.Errorf("%q is too large a size", text)
	}
	return int64(bytes), nil
}

// ParseMemory is like ParseSize, but every unit is a power of 1024, as in Slurm, HTCondor and Docker.
// It refuses a small number with no unit, which other systems read as megabytes or gigabytes.
func ParseMemory(text string) (int64, error) {
	bytes, err := ParseSize(text)
	number, unit := cutNumber(strings.TrimSpace(text))
	switch {
	case err != nil || strings.EqualFold(unit, "B"):
		return bytes, err
	case unit != "":
		return ParseSize(number + unit[:1] + "iB")
	case 0 < bytes && bytes < 1<<20:
		return 0, fmt.Errorf("%q needs a unit: write %[2]sMiB or %[2]sGiB", text, number)
	}
	return bytes, nil
}

// ParseBandwidth reads a rate, such as 50MB/s, 1Gbit/s or 100Mbps, as bytes a second.
// "unlimited" is +Inf.
func ParseBandwidth(text string) (float64, error) {
	size := strings.TrimSpace(text)
	if strings.EqualFold(size, "unlimited") {
		return math.Inf(1), nil
	}
	for _, perSecond := range []string{"/s", "/S", "/sec", "ps"} {
		size = strings.TrimSuffix(size, perSecond)
	}
	size, inBits := cutBits(strings.TrimSpace(size))
	bytes, err := ParseSize(size)
	switch {
	case err != nil || bytes == 0:
		return 0, fmt.Errorf("%q is not a bandwidth: write it like 50MB/s or 1Gbit/s", text)
	case strings.HasSuffix(size, "b"):
		return 0, fmt.Errorf("%q may be bits or bytes: write the unit like Mbit/s or MB/s", text)
	case inBits:
		return float64(bytes) / 8, nil
	case !strings.HasSuffix(size, "B"):
		return 0, fmt.Errorf("%q has no unit: write it like 50MB/s or 1Gbit/s", text)
	}
	return float64(bytes), nil
}

// cutBits removes a unit of bits. A "b" counts as one only after a capital, as in Mb.
func cutBits(size string) (rest string, found bool) {
	for _, suffix := range []string{"bit", "bits"} {
		if rest, found = strings.CutSuffix(strings.ToLower(size), suffix); found {
			return rest, true
		}
	}
	if rest, found = strings.CutSuffix(size, "b"); found && rest != strings.ToLower(rest) {
		return rest, true
	}
	return size, false
}

// ParseMoney reads an amount. A currency sign beside it is ignored: all amounts are in the
// currency of the configured prices.
func ParseMoney(text string) (float64, error) {
	return ParseNumber(strings.TrimFunc(text, func(r rune) bool {
		return unicode.IsSpace(r) || unicode.Is(unicode.Sc, r)
	}))
}

// FormatMoney writes an amount with two decimals, or with four if it is below ten cents.
func FormatMoney(amount float64) string {
	amount = math.Round(amount*1e9) / 1e9 // so that one sum prints alike in whatever order it was added
	if amount != 0 && math.Abs(amount) < 0.1 {
		return strings.TrimSuffix(strings.TrimSuffix(strconv.FormatFloat(amount, 'f', 4, 64), "0"), "0")
	}
	return strconv.FormatFloat(amount, 'f', 2, 64)
}
