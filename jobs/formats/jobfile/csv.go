package jobfile

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/source"
	"github.com/spillway/spillway/jobs/yamlfile"
)

// readCSV makes an axis of a file's rows, with a variable for each column. n is what named the file.
func (r *reader) readCSV(path string, n yamlfile.Node) (jobs.Axis, error) {
	file, err := source.Read(within(r.job.Dir, path))
	if err != nil {
		return jobs.Axis{}, n.Errorf("cannot read the rows: %w", err)
	}
	used := usedVariables(&r.task)
	h := findHeader(file, used)
	t := newTable(h.variables())
	for row, err := range h.sheet.Rows() {
		if err == nil {
			err = h.addRow(t, row)
		}
		if err != nil {
			return jobs.Axis{}, err
		}
	}
	if h.matches == 0 {
		r.warn(n.Errorf("task %q mentions none of the columns of %s: %s", r.task.ID, path, strings.Join(t.names, ", ")))
	}
	for i, cell := range t.cells {
		if column := i % len(t.names); cell == "" && used.has(t.names[column]) {
			r.warn(file.Line(t.line(i/len(t.names))).Errorf("$%s is empty in this row, which still makes a task", t.names[column]))
			break
		}
	}
	return t.axis(file.Line(0))
}

func (r *reader) warn(doubt error) { r.job.Warnings = append(r.job.Warnings, doubt.Error()) }

func (h *header) addRow(t *table, row source.Row) error {
	fits := len(row.Cells) >= len(h.names) && source.Filled(row.Cells[len(h.names):]) == 0
	switch {
	case row.At.Line < h.At.Line:
		return nil
	case slices.ContainsFunc(row.Cells, func(cell string) bool { return !utf8.ValidString(cell) }):
		return row.At.Errorf("the text is not UTF-8: save the file as \"CSV UTF-8\"")
	case row.At == h.At:
		return h.check()
	case slices.Equal(row.Cells, h.Cells), !fits && strings.HasPrefix(row.Cells[0], "#"):
		return nil // the header again, where files were joined, or a comment
	case !fits:
		return row.At.Errorf("the header on line %d has %d columns, but this row has %d", h.At.Line, len(h.names), len(row.Cells))
	case strings.EqualFold(row.Cells[0], "total") && slices.Contains(row.Cells[:len(h.names)], ""):
		return row.At.Errorf("this looks like a spreadsheet's row of totals: remove it, or fill its empty cells")
	}
	values := make([]string, 0, len(t.names))
	for column, name := range h.names {
		if name != "" {
			values = append(values, row.Cells[column])
		} else if column > 0 && row.Cells[column] != "" { // R and pandas put row numbers in a nameless first column
			return row.At.Errorf("column %d has a value, but no name on line %d", column+1, h.At.Line)
		}
	}
	return t.add(values, row.At)
}
