package jobfile

import (
	"strings"

	"github.com/spillway/spillway/jobs"
)

// A table gathers the rows of an axis. They must differ, since tasks are named after them.
type table struct {
	names, cells []string
	lines        map[string]int // by row
}

func newTable(names []string) *table { return &table{names: names, lines: map[string]int{}} }

func (t *table) add(row []string, at jobs.Position) error {
	key := rowKey(row)
	switch first, repeated := t.lines[key]; {
	case strings.Count(key, "\x00") >= len(row):
		return at.Errorf("a value holds a NUL byte, which cannot reach a program")
	case repeated:
		return at.Errorf("%q repeats line %d, and would be the same task twice", strings.Join(row, ","), first)
	case len(t.lines) == jobs.MaxTasks:
		return at.Errorf("more than the limit of %d rows", jobs.MaxTasks)
	}
	t.lines[key] = at.Line
	t.cells = append(t.cells, row...)
	return nil
}

func (t *table) line(row int) int {
	return t.lines[rowKey(t.cells[row*len(t.names):][:len(t.names)])]
}

func rowKey(row []string) string { return strings.Join(row, "\x00") }

func (t *table) axis(at jobs.Position) (jobs.Axis, error) {
	if t.cells == nil {
		return jobs.Axis{}, at.Errorf("there are no values to sweep over")
	}
	return jobs.Axis{Names: t.names, Cells: t.cells}, nil
}
