// Command spotreplay runs a few jobs against recordings of spot markets, and reports what spot VMs
// save over the same runs on demand, and how many deadlines are met. Each job runs with noisy
// runtimes, at several offsets into every recording under DIR/ec2/spot-traces.
//
//	go run ./tools/spotreplay -data DIR
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"log"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"text/tabwriter"

	"github.com/spillway/spillway/providers/simulated"
)

func main() {
	log.SetFlags(0)
	data := flag.String("data", os.Getenv("SPILLWAY_DATA"), "folder holding the recordings, under ec2/spot-traces/")
	offsets := flag.Int("offsets", 5, "how often each job runs against each recording")
	effort := flag.Float64("effort", 0.1, "share of the planner's usual search")
	flag.Parse()
	if *data == "" || *offsets < 1 {
		log.Fatal("give -data or set SPILLWAY_DATA, and at least one offset")
	}
	ctx := context.Background()
	trials, err := newTrials(ctx, *offsets, *effort)
	if err != nil {
		log.Fatal(err)
	}
	dir := filepath.Join(*data, "ec2", "spot-traces")
	families, err := replayAll(ctx, trials, os.DirFS(dir))
	if err != nil {
		log.Fatalf("%s: %v", dir, err)
	}
	if err := printTable(os.Stdout, families); err != nil {
		log.Fatal(err)
	}
}

// replayAll sums the recordings of each folder, which are one family.
func replayAll(ctx context.Context, trials []trial, recordings fs.FS) (map[string]comparison, error) {
	families := map[string]comparison{}
	err := fs.WalkDir(recordings, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(name) != ".json" {
			return err
		}
		text, err := fs.ReadFile(recordings, name)
		if err != nil {
			return err
		}
		market, err := simulated.ParseSpotTrace(text)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		sum, err := replay(ctx, trials, *market)
		families[path.Dir(name)] = families[path.Dir(name)].plus(sum)
		return err
	})
	if err == nil && len(families) == 0 {
		return nil, errors.New("no recordings")
	}
	return families, err
}

func printTable(w io.Writer, families map[string]comparison) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "recordings\truns\tsaving\ton time\ton time, on demand\tlost attempts a run")
	row := func(name string, c comparison) {
		fmt.Fprintf(table, "%s\t%d\t%.1f%%\t%s\t%s\t%.1f\n", name, c.spot.runs, 100*c.saving(),
			c.spot.punctuality(), c.onDemand.punctuality(), float64(c.spot.lost)/float64(c.spot.runs))
	}
	var all comparison
	for _, name := range slices.Sorted(maps.Keys(families)) {
		row(name, families[name])
		all = all.plus(families[name])
	}
	row("all", all)
	return table.Flush()
}
