package report_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/spillway/spillway/autoscaler/trace"
	"github.com/spillway/spillway/internal/display/browsertest"
	"github.com/spillway/spillway/internal/display/report"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/testbed/bench"
	"github.com/spillway/spillway/workflow"
)

// large is a bag of tasks of four kinds, dealt out in turn to the cores of some VMs.
func large(t testing.TB, tasks, vms int) report.Report {
	values := make([]string, tasks/4)
	for i := range values {
		values[i] = strconv.Itoa(i)
	}
	var sweeps []jobs.Task
	for _, id := range []string{"extract", "calibrate", "fit", "plot"} {
		each := &jobs.Sweep{Axes: []jobs.Axis{{Names: []string{"n"}, Cells: values}}}
		sweeps = append(sweeps, jobs.Task{ID: id, Each: each, Resources: jobs.Resources{CPUs: 1}})
	}
	g, rng, record := build(t, sweeps...), rand.New(rand.NewPCG(1, 1)), &trace.Trace{}
	free := make([]float64, 2*vms)
	for v := range vms {
		at := 600 * float64(v) / float64(vms)
		record.VMs = append(record.VMs, trace.VM{ID: fmt.Sprint("vm-", v+1), Pool: "aws", Type: "large", Requested: at, Ready: at + 60, Cost: 0.5})
		free[2*v], free[2*v+1] = at+60, at+60
	}
	for n := range workflow.Node(tasks) {
		core := int(n) % len(free)
		vm, start := &record.VMs[core/2], free[core]
		free[core] += 10 + 60*rng.Float64()
		record.Runs = append(record.Runs, trace.Run{Node: n, Task: g.ID(n), VM: vm.ID, Start: start, End: free[core], Outcome: trace.Done})
		vm.Released, record.Makespan = max(vm.Released, free[core]), max(record.Makespan, free[core])
	}
	record.Cost = 0.5 * float64(vms)
	record.Jobs = []trace.Job{{Name: "survey", Ended: record.Makespan, Cost: record.Cost, Done: tasks}}
	return report.Report{Title: "survey", Kind: report.Simulation, Trace: record, Graphs: []*workflow.Graph{g}, Cloud: cloudOf("")}
}

// eachReport has n tasks, 200 to a VM.
func eachReport(b *testing.B, measure func(*testing.B, report.Report)) {
	bench.Sizes(b, 1_000_000, func(b *testing.B, n int) { measure(b, large(b, n, n/200)) })
}

func BenchmarkWrite(b *testing.B) {
	eachReport(b, func(b *testing.B, r report.Report) {
		path := filepath.Join(b.TempDir(), "report.html")
		bench.Loop(b, func() {
			if err := report.WriteFile(path, r); err != nil {
				b.Fatal(err)
			}
		})
		page, err := os.Stat(path)
		if err != nil {
			b.Fatal(err)
		}
		b.ReportMetric(float64(page.Size())/1e6, "MB")
	})
}

// BenchmarkLoad also times painting every attempt anew, which cannot go faster than the browser's frames.
func BenchmarkLoad(b *testing.B) {
	eachReport(b, func(b *testing.B, r report.Report) {
		const redraws = 5
		tab := newBrowser(b)
		tab.open(tab.save(large(b, 4, 1))) // the browser's first page is slow whatever it holds
		path := tab.save(r)
		for b.Loop() {
			tab.open(path)
		}
		began := time.Now()
		for range redraws {
			browsertest.Evaluate[bool](tab.Tab, `(document.querySelector("[title='Show everything']").click(), true)`)
		}
		b.ReportMetric(time.Since(began).Seconds()*1000/redraws, "ms-to-redraw")
	})
}
