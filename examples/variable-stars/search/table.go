package search

import (
	"fmt"
	"io"
	"os"

	"github.com/jszwec/csvutil"
)

// pipe writes what step makes of the rows of some CSV files.
func pipe[In, Out any](files []string, out io.Writer, step func([]In) []Out) error {
	rows, err := read[In](files)
	if err != nil {
		return err
	}
	return write(out, step(rows))
}

func read[Row any](files []string) ([]Row, error) {
	var all []Row
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		var rows []Row
		if err := csvutil.Unmarshal(text, &rows); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		all = append(all, rows...)
	}
	return all, nil
}

func write[Row any](out io.Writer, rows []Row) error {
	text, err := csvutil.Marshal(rows)
	if err != nil {
		return err
	}
	_, err = out.Write(text)
	return err
}
