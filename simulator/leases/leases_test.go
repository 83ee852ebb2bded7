package leases_test

import (
	"cmp"
	"context"
	"encoding/csv"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/autoscaler/lease"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/formats/haizea"
	"github.com/spillway/spillway/jobs/source"
	"github.com/spillway/spillway/simulator/leases"
)

func nodes(n int) haizea.NodeSet {
	return haizea.NodeSet{Nodes: n, Size: jobs.Resources{CPUs: 100, Memory: 1024 << 20}}
}

func Example() {
	result, err := leases.Run(context.Background(), &haizea.Workload{
		Site: []haizea.NodeSet{nodes(4)},
		Leases: []haizea.Lease{
			{ID: "ends early", NodeSet: nodes(4), Duration: 600, Actual: 200, Deadline: 600},
			{ID: "waits", NodeSet: nodes(2), Arrival: 60, Duration: 300, Actual: 300, Deadline: 900},
		},
	}, leases.Options{})
	if err != nil {
		panic(err)
	}
	for _, o := range result.Leases {
		fmt.Println(o.ID, o.Spans)
	}
	// Output:
	// ends early [{0 200 4}]
	// waits [{200 500 2}]
}

// run plays a workload, and judges the result by the workload alone.
func run(t *testing.T, w *haizea.Workload, options leases.Options) leases.Summary {
	t.Helper()
	result, err := leases.Run(t.Context(), w, options)
	if err != nil {
		t.Fatal(err)
	}
	type change struct {
		at           float64
		cpus, memory int64
	}
	var changes []change
	for i, l := range w.Leases {
		o, ran, from := result.Leases[i], 0.0, max(l.Arrival+options.Boot, l.At)
		if o.Outcome == leases.Rejected {
			if len(o.Spans) > 0 || l.Start == haizea.Whenever && math.IsInf(l.Deadline, 1) {
				t.Fatalf("%+v is wrongly rejected: %+v", l, o)
			}
			continue
		}
		pause := float64(l.Size.Memory>>20) / 32
		for n, span := range o.Spans {
			if span.Start < from-1e-6 || span.End < span.Start || span.End > l.Deadline || span.Nodes != l.Nodes {
				t.Fatalf("%+v has the spans %v", l, o.Spans)
			}
			ran, from = ran+span.End-span.Start, span.End+2*pause
			held := [2]float64{span.Start - pause, span.End + pause}
			if n == 0 {
				held[0] = span.Start - options.Boot
			}
			if n == len(o.Spans)-1 {
				held[1] = span.End
			}
			cpus, memory := int64(l.Nodes)*int64(l.Size.CPUs), int64(l.Nodes)*l.Size.Memory
			changes = append(changes, change{held[0] + 1e-7, cpus, memory}, change{held[1], -cpus, -memory})
		}
		punctual := l.Start == haizea.Exact && math.IsInf(l.Deadline, 1)
		if math.Abs(ran-l.Actual) > 1e-5 || len(o.Spans) > 1 && (!l.Preemptible || punctual) || punctual && o.Spans[0].Start != l.At {
			t.Fatalf("%+v has the spans %v", l, o.Spans)
		}
	}
	slices.SortFunc(changes, func(a, b change) int { return cmp.Compare(a.at, b.at) })
	site := w.Site[0]
	cpus, memory := int64(site.Nodes)*int64(site.Size.CPUs), int64(site.Nodes)*site.Size.Memory
	for _, c := range changes {
		if cpus, memory = cpus-c.cpus, memory-c.memory; cpus < 0 || memory < 0 {
			t.Fatalf("the site is overbooked at %v", c.at)
		}
	}
	return result.Summary()
}

func TestSchedulesAreValid(t *testing.T) {
	for i, s := range shapes {
		t.Run(s.name, func(t *testing.T) {
			s.hosts, s.widest = min(s.hosts, 12), min(s.widest, 5)
			for backfill := range lease.NoBackfill + 1 {
				options := leases.Options{Scheduler: lease.Options{Backfill: backfill}, Boot: float64(i % 2 * 45)}
				if sum := run(t, s.workload(120, uint64(backfill)), options); sum.Done < 40 {
					t.Errorf("with backfilling %v: %+v", backfill, sum)
				}
			}
		})
	}
}

// Its calendar has many pages, and is longer than any search.
func TestLongQueueIsValid(t *testing.T) {
	s := shape{hosts: 16, widest: 8, load: math.Inf(1), slack: 3000, preemptible: true, early: true}
	if sum := run(t, s.workload(1500, 1), leases.Options{}); sum.Done < 1400 {
		t.Errorf("%+v", sum)
	}
}

// The requests are those of the first table in the mEDF paper, which keeps eight.
func TestThePapersRequests(t *testing.T) {
	const hour, day = 3600, 24 * 3600
	for preemptible, want := range map[bool]int{true: 9, false: 8} {
		w := &haizea.Workload{Site: []haizea.NodeSet{nodes(4)}}
		for _, r := range [][4]float64{
			{2, 0, 10 * day, 13 * day}, {2, 0, 8 * day, 11 * day}, {2, hour, 5 * day, 8*day + hour}, {4, day, 15 * day, 46 * day},
			{4, 2 * day, 12 * day, 49 * day}, {1, 3 * day, 4 * day, 37 * day}, {3, 4 * day, 10 * day, 17 * day},
			{2, 4 * day, 3 * day, 47 * day}, {2, 6 * day, 10 * day, 66 * day}, {2, 7 * day, 7 * day, 74 * day},
		} {
			w.Leases = append(w.Leases, haizea.Lease{
				NodeSet: nodes(int(r[0])), Arrival: r[1], Duration: r[2], Actual: r[2], Deadline: r[3], Preemptible: preemptible,
			})
		}
		for backfill := range lease.NoBackfill + 1 {
			if sum := run(t, w, leases.Options{Scheduler: lease.Options{Backfill: backfill}}); sum.Done != want {
				t.Errorf("preemptible %v, backfilling %v: kept %d, want %d", preemptible, backfill, sum.Done, want)
			}
		}
	}
}

func TestKeepsAsManyAsHaizea(t *testing.T) {
	if os.Getenv("SPILLWAY_DATA") == "" {
		t.Skip("SPILLWAY_DATA does not name the public test data")
	}
	dir := filepath.Join(os.Getenv("SPILLWAY_DATA"), "haizea")
	outcomes, err := os.ReadFile(filepath.Join(dir, "upstream-outcomes.csv"))
	if err != nil {
		t.Fatal(err)
	}
	rows, err := csv.NewReader(strings.NewReader(string(outcomes))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range rows[1:] {
		f, err := source.Read(filepath.Join(dir, row[0]))
		if err != nil {
			t.Fatal(err)
		}
		w, err := haizea.Read(f, time.Time{})
		if err != nil {
			t.Fatal(err)
		}
		if got, want := run(t, w, leases.Options{}).Done, len(strings.Fields(row[1])); got < want {
			t.Errorf("%s: kept %d, and Haizea %d", row[0], got, want)
		}
	}
}
