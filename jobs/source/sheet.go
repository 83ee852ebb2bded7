package source

import (
	"encoding/csv"
	"errors"
	"io"
	"iter"
	"strings"

	"github.com/spillway/spillway/jobs"
)

// MaxTitleRows is how far down a CSV file its header is looked for.
const MaxTitleRows = 50

// A Sheet is a CSV file, under one guess at its separator.
type Sheet struct {
	Separator rune

	file *File
	text string
}

// A Row is one that is not empty, with the spaces around its cells removed.
type Row struct {
	At    jobs.Position
	Cells []string
}

// Sheets returns the file as read with each usual separator, the comma first.
func (f *File) Sheets() []Sheet {
	text := f.UnixText()
	if hint, rest, _ := strings.Cut(text, "\n"); len(hint) == len("sep=;") && strings.HasPrefix(hint, "sep=") {
		text = "\n" + rest // Excel's note to itself
	}
	return []Sheet{{',', f, text}, {';', f, text}, {'\t', f, text}, {'|', f, text}}
}

// Rows yields the sheet's rows up to the first error.
func (s Sheet) Rows() iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		rows := csv.NewReader(strings.NewReader(s.text))
		rows.Comma, rows.FieldsPerRecord, rows.TrimLeadingSpace = s.Separator, -1, s.Separator != '\t'
		for {
			cells, err := rows.Read()
			if errors.Is(err, io.EOF) {
				return
			}
			if fault, failed := errors.AsType[*csv.ParseError](err); failed {
				yield(Row{}, s.file.Line(fault.StartLine).Errorf("not valid CSV: %w", fault.Err))
				return
			}
			for i := range cells {
				cells[i] = strings.TrimSpace(cells[i])
			}
			line, _ := rows.FieldPos(0)
			if Filled(cells) > 0 && !yield(Row{s.file.Line(line), cells}, nil) {
				return
			}
		}
	}
}

// Filled counts the cells that are not empty.
func Filled(cells []string) (n int) {
	for _, cell := range cells {
		if cell != "" {
			n++
		}
	}
	return n
}
