package jobs

import (
	"fmt"
	"strconv"
	"strings"
)

// An Axis is a table of values, with a column for each variable. Its rows are distinct, and it
// has at least one.
type Axis struct {
	Names []string
	Cells []string // row after row; nil if Range gives the one column
	Range Range
}

// Len is the number of rows.
func (a *Axis) Len() int {
	if a.Cells == nil {
		return a.Range.Count
	}
	return len(a.Cells) / len(a.Names)
}

// Value returns one cell.
func (a *Axis) Value(row, column int) string {
	if a.Cells == nil {
		return a.Range.Value(row)
	}
	return a.Cells[row*len(a.Names)+column]
}

// A Range is evenly spaced numbers. First and Step count units of the last decimal place, which
// keeps steps of 0.1 exact.
type Range struct {
	First, Step int64
	Count       int
	Decimals    int
	Width       int // zeros pad the whole part to this many digits
}

// Value returns the i-th number.
func (r Range) Value(i int) string { return r.format(r.First + int64(i)*r.Step) }

// String writes r as a job file does.
func (r Range) String() string {
	text := r.Value(0) + ".." + r.Value(r.Count-1)
	if step := max(r.Step, -r.Step); step != 1 || r.Decimals > 0 {
		return fmt.Sprintf("%s step %s", text, Range{Decimals: r.Decimals}.format(step))
	}
	return text
}

func (r Range) format(n int64) string {
	if n < 0 {
		return "-" + r.format(-n)
	}
	digits := strconv.FormatInt(n, 10)
	if missing := max(r.Width, 1) + r.Decimals - len(digits); missing > 0 {
		digits = strings.Repeat("0", missing) + digits
	}
	if r.Decimals == 0 {
		return digits
	}
	point := len(digits) - r.Decimals
	return digits[:point] + "." + digits[point:]
}
