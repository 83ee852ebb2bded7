package imported

import (
	"fmt"
	"math"
	"strconv"
	"time"
)

// Seconds converts s, which is at most MaxSeconds, to the nearest nanosecond.
func Seconds(s float64) time.Duration {
	whole, fraction := math.Modf(s)
	return time.Duration(whole)*time.Second + time.Duration(math.Round(fraction*1e9))
}

// Whole reads a size or a count. Integers stay exact; other numbers, such as 1.5e9, are rounded up.
func Whole(text string) (int64, error) {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return n, nil
	}
	f, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(f) || math.Abs(f) >= math.MaxInt64 {
		return 0, fmt.Errorf("%.40q is not a number, or is too large", text)
	}
	return int64(math.Ceil(f)), nil
}

// Cores brings a recorded number of cores into the range that a task can hold.
func Cores(n int64) int32 { return int32(min(max(n, 1), math.MaxInt32)) }

// Times multiplies two amounts that are not negative, stopping at the largest one.
func Times(a, b int64) int64 {
	if b > 0 && a > math.MaxInt64/b {
		return math.MaxInt64
	}
	return a * b
}
