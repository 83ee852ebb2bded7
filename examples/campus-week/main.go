// Command campus-week simulates one week of a department's private cloud three times: with plain
// bursting, with overbooking, and with recycling too.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"text/tabwriter"

	"golang.org/x/sync/errgroup"
)

// A setup is what the operator has switched on.
type setup struct {
	name                string
	overbooks, recycles bool
}

var setups = []setup{{"plain bursting", false, false}, {"with overbooking", true, false}, {"and recycling", true, true}}

func main() {
	seed := flag.Uint64("seed", 1, "chooses the people's habits and the jobs")
	flag.Parse()
	tallies, err := compare(context.Background(), *seed)
	if err == nil {
		err = report(os.Stdout, tallies)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func compare(ctx context.Context, seed uint64) ([]*tally, error) {
	var group errgroup.Group
	tallies := make([]*tally, len(setups))
	for i, s := range setups {
		group.Go(func() (err error) {
			tallies[i], err = simulate(ctx, s, seed)
			return err
		})
	}
	return tallies, group.Wait()
}

func report(out io.Writer, tallies []*tally) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\tpublic bill\tjobs on time\tleases on time\twakeups on time\trecycled\towners who waited\thost time overloaded")
	for i, t := range tallies {
		fmt.Fprintf(table, "%s\t%.2f\t%s\t%s\t%s\t%d\t%s\t%.2f%%\n",
			setups[i].name, t.bill, t.jobs, t.leases, t.wakeups, t.recycled, t.waited, 100*t.overload.share())
	}
	return table.Flush()
}
