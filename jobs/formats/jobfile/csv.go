package jobfile

import (
	"encoding/csv"
	"errors"
	"io"
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/source"
	"github.com/spillway/spillway/jobs/yamlfile"
)

// A sheet is a CSV file, under one guess at its separator.
type sheet struct {
	file      *source.File
	text      string
	separator rune
}

// A record is a row that is not empty, with the spaces around its cells removed.
type record struct {
	at    jobs.Position
	cells []string
}

// readCSV makes an axis of a file's rows, with a variable for each column. n is what named the file.
func (r *reader) readCSV(path string, n yamlfile.Node) (jobs.Axis, error) {
	file, err := source.Read(within(r.job.Dir, path))
	if err != nil {
		return jobs.Axis{}, n.Errorf("cannot read the rows: %w", err)
	}
	used := usedVariables(&r.task)
	h := findHeader(file, used)
	t := newTable(h.variables())
	for row, err := range h.sheet.records() {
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

// records yields the sheet's rows up to the first error.
func (s sheet) records() iter.Seq2[record, error] {
	return func(yield func(record, error) bool) {
		rows := csv.NewReader(strings.NewReader(s.text))
		rows.Comma, rows.FieldsPerRecord, rows.TrimLeadingSpace = s.separator, -1, s.separator != '\t'
		for {
			cells, err := rows.Read()
			if errors.Is(err, io.EOF) {
				return
			}
			if fault, failed := errors.AsType[*csv.ParseError](err); failed {
				yield(record{}, s.file.Line(fault.StartLine).Errorf("not valid CSV: %w", fault.Err))
				return
			}
			for i := range cells {
				cells[i] = strings.TrimSpace(cells[i])
			}
			line, _ := rows.FieldPos(0)
			if filled(cells) > 0 && !yield(record{s.file.Line(line), cells}, nil) {
				return
			}
		}
	}
}

func filled(cells []string) (n int) {
	for _, cell := range cells {
		if cell != "" {
			n++
		}
	}
	return n
}

func (h *header) addRow(t *table, row record) error {
	fits := len(row.cells) >= len(h.names) && filled(row.cells[len(h.names):]) == 0
	switch {
	case row.at.Line < h.at.Line:
		return nil
	case slices.ContainsFunc(row.cells, func(cell string) bool { return !utf8.ValidString(cell) }):
		return row.at.Errorf("the text is not UTF-8: save the file as \"CSV UTF-8\"")
	case row.at == h.at:
		return h.check()
	case slices.Equal(row.cells, h.cells), !fits && strings.HasPrefix(row.cells[0], "#"):
		return nil // the header again, where files were joined, or a comment
	case !fits:
		return row.at.Errorf("the header on line %d has %d columns, but this row has %d", h.at.Line, len(h.names), len(row.cells))
	case strings.EqualFold(row.cells[0], "total") && slices.Contains(row.cells[:len(h.names)], ""):
		return row.at.Errorf("this looks like a spreadsheet's row of totals: remove it, or fill its empty cells")
	}
	values := make([]string, 0, len(t.names))
	for column, name := range h.names {
		if name != "" {
			values = append(values, row.cells[column])
		} else if column > 0 && row.cells[column] != "" { // R and pandas put row numbers in a nameless first column
			return row.at.Errorf("column %d has a value, but no name on line %d", column+1, h.at.Line)
		}
	}
	return t.add(values, row.at)
}
