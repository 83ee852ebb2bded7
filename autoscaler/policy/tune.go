package policy

import (
	"fmt"
	"os"
	"strconv"
)

func tune(name string, v float64) float64 {
	if f, err := strconv.ParseFloat(os.Getenv("T_"+name), 64); err == nil {
		return f
	}
	return v
}

var debugging = tune("debug", 0) > 0

func debug(b *board) {
	if debugging {
		n := map[string]int{}
		for _, l := range b.appendLeases(nil) {
			if l.isNew() {
				n["+"+l.offer.Type.Name]++
			} else {
				n[l.offer.Type.Name]++
			}
		}
		f := b.job.Forecast[1]
		fmt.Fprintf(os.Stderr, "t=%.0f todo=%d total=%.3f new=%.3f peril=%.3f finish=%.0f risk=%.0f scale=%.2f sd=%.2f doubt=%.2f %v\n", b.Now, len(b.todo), b.job.Committed+b.cost, b.cost, b.peril.chance, b.finish, b.risk, f.Scale, f.Spread, f.Doubt, n)
	}
}
