// Command leasereplay turns logs in the Standard Workload Format into leases with generated
// deadlines, and compares the lease scheduler with first come, first served and with plain mEDF.
//
//	go run ./tools/leasereplay -load 0.7 -slack 4 LOG.swf.gz
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"text/tabwriter"
	"time"

	"github.com/spillway/spillway/autoscaler/lease"
	"github.com/spillway/spillway/jobs/formats"
	"github.com/spillway/spillway/jobs/formats/haizea"
	"github.com/spillway/spillway/jobs/units"
	"github.com/spillway/spillway/simulator/leases"
)

func main() {
	log.SetFlags(0)
	var r recipe
	flag.Float64Var(&r.load, "load", 0.7, "shrink the site, and then hasten arrivals, until the log asks for this share of it")
	flag.IntVar(&r.nodes, "nodes", 0, "give the site this many nodes instead")
	flag.Float64Var(&r.slack, "slack", 4, "a lease may wait up to this many times its duration")
	flag.Float64Var(&r.grace, "grace", 3600, "and up to this many seconds more")
	flag.IntVar(&r.limit, "limit", 100_000, "use at most this many jobs of each log")
	flag.Uint64Var(&r.seed, "seed", 1, "the number that decides the deadlines")
	flag.Parse()
	if flag.NArg() == 0 || !(r.load > 0 && r.slack >= 0 && r.grace >= 0) || r.limit < 1 {
		log.Fatal("usage: leasereplay [flags] LOG.swf...; -load and -limit are above zero, -slack and -grace not below")
	}
	for _, path := range flag.Args() {
		job, err := formats.Read(path, "swf")
		if err != nil {
			log.Fatal(err)
		}
		w := r.workload(job.Tasks)
		fmt.Printf("%s: %d leases on %d nodes, load %.2f\n", filepath.Base(path), len(w.Leases), w.Site[0].Nodes, demand(w.Leases)/float64(w.Site[0].Nodes))
		if err := compare(context.Background(), os.Stdout, w); err != nil {
			log.Fatal(err)
		}
	}
}

// The first contender is the one that the others' rejections are compared with.
var contenders = []struct {
	name        string
	options     lease.Options
	preemptible bool
}{
	{"first come, first served", lease.Options{Policy: lease.FirstCome, Backfill: lease.NoBackfill}, false},
	{"the same, backfilled", lease.Options{Policy: lease.FirstCome, Backfill: lease.Conservative}, false},
	{"plain mEDF", lease.Options{Policy: lease.PlainEDF}, false},
	{"Spillway, none preemptible", lease.Options{}, false},
	{"Spillway, all preemptible", lease.Options{}, true},
}

func compare(ctx context.Context, out io.Writer, w *haizea.Workload) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "  policy\trejected\tof first come's\twork rejected\tresponse\tcompletion\tsuspensions\ttook")
	baseline := 0
	for i, c := range contenders {
		for j := range w.Leases {
			w.Leases[j].Preemptible = c.preemptible
		}
		began := time.Now()
		result, err := leases.Run(ctx, w, leases.Options{Scheduler: c.options})
		if err != nil {
			return err
		}
		took, sum := time.Since(began), result.Summary()
		if i == 0 {
			baseline = sum.Rejected
		}
		fmt.Fprintf(table, "  %s\t%d\t%.2f\t%.1f%%\t%s\t%s\t%d\t%.2fs\n", c.name, sum.Rejected, float64(sum.Rejected)/float64(max(baseline, 1)),
			100*workRejected(result), units.FormatDuration(sum.Response), units.FormatDuration(sum.Completion), sum.Suspensions, took.Seconds())
	}
	return table.Flush()
}

// workRejected returns the rejected share of the node time asked for.
func workRejected(result *leases.Result) float64 {
	var rejected, all float64
	for _, o := range result.Leases {
		if all += work(o.Lease); o.Outcome == leases.Rejected {
			rejected += work(o.Lease)
		}
	}
	return rejected / max(all, 1)
}
