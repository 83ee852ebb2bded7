// Package search is the program stars, which searches a simulated sky survey for periodic variable stars.
package search

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strconv"
	"time"
)

const usage = `usage:
  stars fetch [-wait DURATION] FIELD
  stars index CURVES...
  stars select INDEX...
  stars period [-wait DURATION] [-part K -of N] CANDIDATES...
  stars rank PERIODS...
  stars check -fields N VARIABLES`

// Main runs the step of the search that the command line names, which writes to standard output.
func Main() {
	if err := run(os.Args[1:], os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "stars:", err)
		os.Exit(1)
	}
}

func run(args []string, out io.Writer) error {
	if len(args) < 2 {
		return errors.New(usage)
	}
	flags := flag.NewFlagSet(args[0], flag.ContinueOnError)
	wait := flags.Duration("wait", 0, "pause this long, in place of a download from the survey's archive")
	part := flags.Int("part", 1, "take this share of the candidates")
	parts := flags.Int("of", 1, "the number of shares")
	fields := flags.Int("fields", 1, "the number of fields that were searched")
	if err := flags.Parse(args[1:]); err != nil {
		return err
	}
	if *part < 1 || *part > *parts {
		return fmt.Errorf("there is no part %d of %d", *part, *parts)
	}
	time.Sleep(*wait)

	files := flags.Args()
	switch args[0] {
	case "fetch":
		field, err := strconv.Atoi(flags.Arg(0))
		if err != nil {
			return fmt.Errorf("%q is not the number of a field", flags.Arg(0))
		}
		return write(out, fetch(field))
	case "index":
		return pipe(files, out, indexStars)
	case "select":
		return pipe(files, out, selectCandidates)
	case "period":
		return pipe(files, out, func(all []indexed) []periodic { return searchShare(all, *part, *parts) })
	case "rank":
		return pipe(files, out, rank)
	case "check":
		found, err := read[periodic](files)
		if err != nil {
			return err
		}
		return check(out, found, *fields)
	default:
		return errors.New(usage)
	}
}
