package search

import (
	"fmt"
	"io"
	"math"
)

// check compares the variables that were found with those that were planted.
func check(out io.Writer, found []periodic, fields int) error {
	periods := map[int]float64{}
	for _, s := range found {
		periods[s.Star] = s.Period
	}
	variables := 0
	for field := 1; field <= fields; field++ {
		for _, s := range starsOf(field) {
			if math.Abs(periods[s.id]-s.period) > 0.01*s.period {
				return fmt.Errorf("star %d has a period of %.4f days, but the search gives %.4f", s.id, s.period, periods[s.id])
			}
			if s.period > 0 {
				variables++
			}
		}
	}
	if len(found) != variables {
		return fmt.Errorf("%d variables are listed, but %d were planted", len(found), variables)
	}
	_, err := fmt.Fprintf(out, "Found all %d variables planted among %d stars, each period within 1%%, and no others.\n",
		variables, fields*starsPerField)
	return err
}
