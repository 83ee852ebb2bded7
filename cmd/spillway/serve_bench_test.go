package main

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/testbed/lab"
)

// BenchmarkCrowd has 20 users submit at once to 200 worker processes, and kills the service when
// all of those are busy. It fails if any task is lost or runs twice.
func BenchmarkCrowd(b *testing.B) {
	const users, workers, each = 20, 200, 100
	for b.Loop() {
		l := lab.Open(b, lab.Pool(workers, 1))
		gate := flock.New(l.Path("gate"))
		l.Must(gate.Lock())
		ids, began := make([]string, users), time.Now()
		var all sync.WaitGroup
		for u := range users {
			c := l.User(fmt.Sprint("user", u), client.RoleAdmin)
			all.Go(func() {
				job, err := l.Offer(c, fmt.Sprintf(`
tasks:
  - id: t
    each: {i: 1..%d}
    run: echo $PPID >> LAB/workers; echo %d.$i >> LAB/ran; flock -s LAB/gate true; echo $i > $i
    outputs: [$i]
    runtime: 1m`, each, u), client.SubmitOptions{})
				if ids[u] = job.ID; err != nil {
					b.Error(err)
				}
			})
		}
		all.Wait()
		b.ReportMetric(time.Since(began).Seconds(), "s-to-quote-all")
		l.AwaitLines("workers", workers)
		l.ExpectOnce("workers", workers)
		l.Stop(syscall.SIGKILL)
		l.Must(gate.Close())
		l.Start()
		for _, id := range ids {
			l.ExpectEnd(id, client.JobDone)
			if outputs, err := l.Outputs(l.Ctx, id, client.OutputQuery{}); err != nil || len(outputs.Items) != each {
				b.Errorf("job %s has %d outputs, %v", id, len(outputs.Items), err)
			}
		}
		l.ExpectOnce("ran", users*each)
		reportMemory(b, l)
		l.Stop(syscall.SIGTERM)
	}
}

// BenchmarkStatus times the whole command `spillway status` while a million tasks are queued and
// being worked through.
func BenchmarkStatus(b *testing.B) {
	l := lab.Open(b, lab.Pool(1, 2))
	began := time.Now()
	id := l.Accept("tasks: [{id: t, each: {i: 1..1000000}, run: sleep 0.1}]")
	quoted := time.Since(began)
	var times []time.Duration
	for b.Loop() {
		began := time.Now()
		l.Must(l.Command("status", id).Run())
		times = append(times, time.Since(began))
	}
	slices.Sort(times)
	b.ReportMetric(quoted.Seconds(), "s-to-quote")
	b.ReportMetric(times[len(times)/2].Seconds()*1000, "ms-median")
	b.ReportMetric(times[len(times)*99/100].Seconds()*1000, "ms-p99")
	b.ReportMetric(times[len(times)-1].Seconds()*1000, "ms-worst")
	reportMemory(b, l)
}

// reportMemory tells the service's peak, where the system does.
func reportMemory(b *testing.B, l *lab.Lab) {
	b.Helper()
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", l.Service.Process.Pid))
	if found := regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status); found != nil {
		kibibytes, _ := strconv.ParseFloat(string(found[1]), 64)
		b.ReportMetric(kibibytes/1024, "MiB-peak")
	}
}
