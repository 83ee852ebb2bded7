// Command idlereplay runs CloudGC's monitor over recordings of VMs' CPU use, and compares the paper's
// 7% rule with the learned patterns: how many unwanted wakes each causes for the same mean room.
// A wake is unwanted if the recording of a recycled VM turns busy.
//
//	go run ./tools/idlereplay [-cores N] USAGE.csv...
package main

import (
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spillway/spillway/simulator/replay"
)

// levels are shares of the room that the plain rule gains.
var levels = []float64{0.99, 0.97, 0.95, 0.9, 0.8, 0.7, 0.5}

// A subject is a recording, with the size that its VMs are taken to have.
type subject struct {
	trace *replay.Trace
	cores float64
}

func main() {
	log.SetFlags(0)
	cores := flag.Float64("cores", 1, "cores of each VM, since a recording has only shares of them")
	flag.Parse()
	if flag.NArg() == 0 || !(*cores > 0) {
		log.Fatal("give CSV files with the columns vm, t_seconds and cpu, and more than 0 cores")
	}
	for _, path := range flag.Args() {
		trace, err := replay.Read(path)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%s: %d VMs, %.1f days\n", path, len(trace.Series), float64(trace.Steps)*trace.Step/day)
		if err := report(os.Stdout, subject{trace, *cores}); err != nil {
			log.Fatal(err)
		}
	}
}

func report(out io.Writer, s subject) error {
	plain, err := plainRule().replay(s.trace, s.cores)
	if err != nil {
		return err
	}
	usual, err := defaults().replay(s.trace, s.cores)
	if err != nil {
		return err
	}
	text := fmt.Sprintf("the 7%% rule:  %s\nthe defaults: %s\n\n", plain, usual)
	if plain.room > 0 {
		rows, err := compare(s, plain)
		if err != nil {
			return err
		}
		text += "Unwanted wakes (+ timed ones) at the same mean room:\n" + strings.Join(rows, "\n") + "\n\n"
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	if _, err := io.WriteString(table, text); err != nil {
		return err
	}
	return table.Flush()
}

// compare returns a row for each family, and a column for each level.
func compare(s subject, plain outcome) ([]string, error) {
	rows := []string{"of the rule's room\t", "hosted per 100 awake\t"}
	for _, level := range levels {
		rows[0] += fmt.Sprintf("%.0f%%\t", 100*level)
		rows[1] += fmt.Sprintf("%.0f\t", hosted(plain.present, level*plain.room))
	}
	for _, f := range families(plain.room) {
		c, err := f.curve(s)
		if err != nil {
			return nil, err
		}
		row := f.title + "\t"
		for _, level := range levels {
			row += cell(c.at(level*plain.room)) + "\t"
		}
		rows = append(rows, row)
	}
	return rows, nil
}

func cell(o outcome, reached bool) string {
	switch {
	case !reached:
		return "-"
	case o.timed >= 0.5:
		return fmt.Sprintf("%.0f+%.0f", o.unwanted, o.timed)
	default:
		return fmt.Sprintf("%.0f", o.unwanted)
	}
}

// hosted is how many VMs there are for each 100 that hold room, on average.
func hosted(present, asleep float64) float64 { return 100 * present / (present - asleep) }

func (o outcome) String() string {
	return fmt.Sprintf("%.1f of %.1f VMs asleep, %.0f hosted per 100 awake, %.0f unwanted wakes",
		o.room, o.present, hosted(o.present, o.room), o.unwanted)
}
