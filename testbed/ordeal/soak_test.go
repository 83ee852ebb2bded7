//go:build ordeal && linux

package ordeal

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/testbed/lab"
)

const (
	soakPools = `
service: {keep_jobs: 1m}
pools:
- {name: lab, provider: local, types: [{name: small, cpus: 1, max: 2}]}
- {name: paid, provider: local, max_vms: 2, types: [{name: large, cpus: 2, price: 1}]}`

	soakJob = `
name: soak-%d
budget: 1
deadline: 1h
tasks:
  - {id: talk, each: {i: 1..3}, run: seq 2000; date +%%N > t$i, outputs: [t$i], runtime: 1s}
  - {id: stumble, run: test $SPILLWAY_ATTEMPT = 2, retries: 1, runtime: 1s}
  - {id: last, needs: [talk], cpus: %d, run: cat t1 t2 t3 > all; sleep %d, outputs: [all], runtime: 10m}`

	jobEvery = 700 * time.Millisecond
	// With fewer jobs than this, a leak cannot be told from the filling of pools and caches.
	fewestJobs = 200
)

// What may be gained between the second quarter of a soak and the last. It is compared at its lowest
// in each, since a leak raises the floor and work in progress does not.
var allowances = []struct {
	metric string
	gain   float64
}{
	{"go_goroutines", 10},
	{"process_open_fds", 10},
	{"go_memstats_heap_alloc_bytes", 1 << 20},
	{"process_resident_memory_bytes", 12 << 20},
}

func TestASoakLeavesTheServiceAsItWas(t *testing.T) {
	if !isolated(t) {
		return
	}
	l := lab.Open(t, soakPools)
	l.Ctx = t.Context()
	random, began := rand.New(rand.NewPCG(*seed, 0)), time.Now()
	var samples []string
	for pace := time.Tick(jobEvery); time.Since(began) < *soak; <-pace {
		soakOnce(l, random)
		samples = append(samples, scrape(l))
	}
	cpu := values(l, samples, "process_cpu_seconds_total")
	t.Logf("%d jobs, and the service took %.0f s of CPU", len(samples), cpu[len(cpu)-1])
	for _, a := range allowances {
		var floors []float64
		for quarter, all := 0, values(l, samples, a.metric); quarter < 4; quarter++ {
			floors = append(floors, slices.Min(all[quarter*len(all)/4:quarter*len(all)/4+max(1, len(all)/4)]))
		}
		if t.Logf("%s, at its lowest in each quarter: %.0f", a.metric, floors); len(samples) >= fewestJobs && floors[3] > floors[1]+a.gain {
			t.Errorf("%s has grown", a.metric)
		}
	}
	l.Stop(syscall.SIGTERM)
	expectNoProcess(l)
}

// soakOnce sees one job through, with readers of its events and logs who hang up when they like.
func soakOnce(l *lab.Lab, random *rand.Rand) {
	cpus, pause, want := 1, 0, client.JobDone
	if random.IntN(8) == 0 {
		cpus = 2 // which only the paid pool has
	}
	if random.IntN(4) == 0 {
		pause, want = 600, client.JobCanceled
	}
	id := l.Accept(fmt.Sprintf(soakJob, random.Uint32(), cpus, pause))
	var readers sync.WaitGroup
	defer readers.Wait()
	ctx, hangUp := context.WithCancel(l.Ctx)
	defer hangUp()
	ignore := func(client.Log) error { return nil }
	readers.Go(func() { _ = l.Watch(ctx, id, 0, func(client.Event) error { return nil }) })
	readers.Go(func() { _ = l.Watch(ctx, "", client.FromNow, func(client.Event) error { return nil }) })
	readers.Go(func() { _ = l.Logs(ctx, id, client.LogOptions{Follow: true}, ignore) })
	if want == client.JobCanceled {
		time.Sleep(time.Duration(random.Int64N(int64(jobEvery))))
		_, err := l.Cancel(l.Ctx, id)
		l.Must(err)
	}
	l.ExpectEnd(id, want)
	l.Must(l.Logs(l.Ctx, id, client.LogOptions{}, ignore))
	_, err := l.Timeline(l.Ctx, id)
	l.Must(err)
	_, err = l.Fetch(l.Ctx, id, l.Dir, client.FetchOptions{Overwrite: true})
	l.Must(err)
}

func scrape(l *lab.Lab) string {
	address, err := client.LastAnnounced(l.State)
	l.Must(err)
	request, err := http.NewRequestWithContext(l.Ctx, http.MethodGet, address.Server+"/metrics", nil)
	l.Must(err)
	request.Header.Set("Authorization", "Bearer "+address.Token)
	response, err := http.DefaultClient.Do(request)
	l.Must(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	l.Must(err)
	return string(text)
}

func values(l *lab.Lab, samples []string, metric string) (all []float64) {
	line := regexp.MustCompile("\n" + metric + " (.*)")
	for _, sample := range samples {
		found := line.FindStringSubmatch(sample)
		if found == nil {
			l.T.Fatalf("there is no %s in: %s", metric, sample)
		}
		value, err := strconv.ParseFloat(found[1], 64)
		l.Must(err)
		all = append(all, value)
	}
	return all
}
