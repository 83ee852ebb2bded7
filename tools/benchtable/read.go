package main

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The units of time.
const elapsed, processor = "ns/op", "cpu-ns/op"

// A row is one benchmark, at rising sizes.
type row struct {
	name   string
	points []point
}

type point struct {
	size, seconds float64  // the size is 0 if it has none
	others        []string // figures, with their units
}

// result has the name before the size, the size, the name after it, and the figures.
var result = regexp.MustCompile(`^Benchmark(\S+?)(?:/n=(\d+)(\S*?))?(?:-\d+)?\s+\d+\s+(.* ns/op.*)$`)

func read(output io.Reader, unit string) (rows []row, err error) {
	lines, pkg := bufio.NewScanner(output), ""
	for lines.Scan() {
		if full, found := strings.CutPrefix(lines.Text(), "pkg: "); found {
			pkg = path.Base(full)
		} else if strings.HasPrefix(lines.Text(), "FAIL") {
			err = errors.New("some benchmarks failed")
		} else if parts := result.FindStringSubmatch(lines.Text()); parts != nil {
			name := pkg + " " + parts[1] + parts[3]
			i := slices.IndexFunc(rows, func(r row) bool { return r.name == name })
			if i < 0 {
				i, rows = len(rows), append(rows, row{name: name})
			}
			rows[i].points = append(rows[i].points, pointOf(parts[2], strings.Fields(parts[4]), unit))
		}
	}
	if len(rows) == 0 && err == nil {
		err = errors.New("no benchmark ran")
	}
	return rows, cmp.Or(lines.Err(), err)
}

// pointOf takes values and their units, in turn. Elapsed time comes first, and stands in for any other.
func pointOf(size string, figures []string, unit string) (p point) {
	p.size, _ = strconv.ParseFloat(size, 64)
	for ; len(figures) >= 2; figures = figures[2:] {
		value, _ := strconv.ParseFloat(figures[0], 64)
		switch figures[1] {
		case elapsed, unit:
			p.seconds = value / 1e9
		case processor:
		default:
			p.others = append(p.others, digits(value)+" "+figures[1])
		}
	}
	return p
}
