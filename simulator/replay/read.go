package replay

import (
	"slices"
	"strings"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/source"
	"github.com/spillway/spillway/jobs/units"
)

// Read loads a CSV file, gzipped or not, that has the columns vm, t_seconds and cpu among any
// others. Errors are *jobs.Error.
func Read(path string) (*Trace, error) {
	file, err := source.Read(path)
	if err != nil {
		return nil, err
	}
	for _, sheet := range file.Sheets() {
		if r, found := findColumns(sheet); found {
			return r.read(file, sheet)
		}
	}
	return nil, file.Errorf("expected a header with the columns vm, t_seconds and cpu")
}

type reader struct {
	header      source.Row
	vm, at, cpu int // columns

	samples map[string][]sample
	count   int
	// Meters report a little over 1 now and then, but many figures far above it are percentages.
	large      int
	firstLarge source.Row
}

func findColumns(sheet source.Sheet) (*reader, bool) {
	above := 0
	for row, err := range sheet.Rows() {
		if above++; err != nil || above > source.MaxTitleRows {
			break
		}
		r := &reader{header: row, vm: column(row, "vm"), at: column(row, "t_seconds"), cpu: column(row, "cpu")}
		if min(r.vm, r.at, r.cpu) >= 0 {
			return r, true
		}
	}
	return nil, false
}

func column(row source.Row, name string) int {
	return slices.IndexFunc(row.Cells, func(cell string) bool {
		return strings.EqualFold(strings.ReplaceAll(cell, " ", "_"), name)
	})
}

func (r *reader) read(file *source.File, sheet source.Sheet) (*Trace, error) {
	r.samples = map[string][]sample{}
	for row, err := range sheet.Rows() {
		if err == nil && row.At.Line > r.header.At.Line {
			err = r.add(row)
		}
		if err != nil {
			return nil, err
		}
	}
	if r.large*100 > r.count {
		return nil, r.firstLarge.At.Errorf("cpu is a share of the VM's cores from 0 to 1, not %s: divide by 100, or add %% signs", r.firstLarge.Cells[r.cpu])
	}
	trace, err := grid(r.samples)
	if err != nil {
		return nil, file.Errorf("%w", err)
	}
	return trace, nil
}

func (r *reader) add(row source.Row) error {
	cells, columns := row.Cells, len(r.header.Cells)
	switch {
	case strings.HasPrefix(cells[0], "#") && source.Filled(cells) < 3, slices.Equal(cells, r.header.Cells):
		return nil // a comment, or the header again where files were joined
	case len(cells) <= max(r.vm, r.at, r.cpu), source.Filled(cells[min(columns, len(cells)):]) > 0:
		return row.At.Errorf("the header on line %d has %d columns, but this row has %d", r.header.At.Line, columns, len(cells))
	case strings.EqualFold(cells[r.vm], "total"):
		return row.At.Errorf("this looks like a spreadsheet's row of totals: remove it")
	case cells[r.vm] == "":
		return row.At.Errorf("vm is empty")
	case isUnknown(cells[r.cpu]):
		return nil
	}
	s, err := r.parse(row)
	if err != nil {
		return err
	}
	if s.cpu > 1.5 {
		if r.large++; r.large == 1 {
			r.firstLarge = row
		}
	}
	if r.count++; r.count > maxSamples {
		return &jobs.Error{At: row.At, Err: errTooMany}
	}
	r.samples[cells[r.vm]] = append(r.samples[cells[r.vm]], s)
	return nil
}

func (r *reader) parse(row source.Row) (s sample, err error) {
	at := row.Cells[r.at]
	if _, fraction, _ := strings.Cut(at, "."); len(fraction) == 3 && strings.Contains(row.Cells[r.cpu], ",") {
		return s, row.At.Errorf("t_seconds: %q is ambiguous beside a decimal comma: write it without the point", at)
	}
	if s.at, err = units.ParseNumber(at); err != nil {
		return s, row.At.Errorf("t_seconds: %w", err)
	}
	if s.cpu, err = units.ParseShare(row.Cells[r.cpu]); err != nil {
		return s, row.At.Errorf("cpu: %w", err)
	}
	return s, nil
}

// isUnknown knows how spreadsheets, R, pandas and databases write a missing figure.
func isUnknown(cell string) bool {
	return slices.Contains([]string{"", "-", "na", "n/a", "#n/a", "nan", "null", "none"}, strings.ToLower(cell))
}
