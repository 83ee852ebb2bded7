package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"github.com/spillway/spillway/autoscaler/trace"
	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/display/browsertest"
	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/testbed/bench"
	"github.com/spillway/spillway/testbed/lab"
)

// BenchmarkCrowd has a user for every ten of n worker processes. They submit at once, and the service
// is killed when all workers are busy. It fails if any task is lost or runs twice.
func BenchmarkCrowd(b *testing.B) { bench.Sizes(b, 200, crowd) }

func crowd(b *testing.B, workers int) {
	const each = 100
	users := (workers + 9) / 10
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

// stored is a service whose job of n tasks has done all but the last few. Nobody could wait for
// that, so their attempts are written straight into its store.
func stored(b *testing.B, n int) (l *lab.Lab, id string) {
	const left = 10
	l = lab.Open(b, lab.Pool(1, 2))
	id = l.Accept(fmt.Sprintf("tasks: [{id: t, each: {i: 1..%d}, run: 'echo $i >> LAB/began; echo $i; sleep 600'}]", n))
	l.AwaitLines("began", 2)
	l.Stop(syscall.SIGKILL)
	state, err := store.Open(l.State)
	l.Must(err)
	submitted, err := state.Submissions(store.SubmissionFilter{})
	l.Must(err)
	vms, err := state.StartedFor(submitted[0].Run.Job)
	l.Must(err)
	var attempts []store.Change
	for i := left; i < n; i++ {
		attempts = append(attempts, store.AddAttempt(&submitted[0].Run, &store.Attempt{
			Task: fmt.Sprintf("t[%d]", i+1), Node: int32(i), Number: 1, VM: vms[0].Name, Outcome: trace.Done,
			Started: submitted[0].View.Submitted.Add(time.Duration(i) * time.Microsecond), Elapsed: time.Microsecond,
		}))
	}
	l.Must(state.Commit(store.Together(attempts...)))
	l.Must(state.Close())
	return l, id
}

// BenchmarkStored restarts a service that has n attempts on record, and asks it about their job.
func BenchmarkStored(b *testing.B) {
	bench.Sizes(b, 1_000_000, func(b *testing.B, n int) {
		l, id := stored(b, n)
		b.Run("restart", func(b *testing.B) {
			bench.Loop(b, func() {
				resume(l, id)
				reportMemory(b, l)
				l.Stop(syscall.SIGKILL)
			})
		})
		resume(l, id)
		timeCommand(b, l, "tasks", "status", id, "--tasks", "--only", "waiting")
		timeCommand(b, l, "why", "why", id, fmt.Sprintf("t[%d]", n))
		timeCommand(b, l, "logs", "logs", id, "t[1]")
		b.Run("timeline", func(b *testing.B) {
			var text []byte
			bench.Loop(b, func() {
				var err error
				text, err = l.Timeline(l.Ctx, id)
				l.Must(err)
			}, l.Service.Process)
			b.ReportMetric(float64(len(text))/1e6, "MB")
			reportMemory(b, l)
		})
		b.Run("dashboard", func(b *testing.B) { timeDashboard(b, l, id) })
	})
}

func resume(l *lab.Lab, id string) {
	l.Start()
	l.Await("the job to go on", func() bool {
		job, err := l.Job(l.Ctx, id)
		return err == nil && job.Tasks.Running > 0
	})
}

// timeDashboard opens a job's page, until its charts are drawn or offered.
func timeDashboard(b *testing.B, l *lab.Lab, id string) {
	address, err := client.LastAnnounced(l.State)
	l.Must(err)
	d := dashboard{browsertest.New(b, func(url string) bool { return strings.HasPrefix(url, address.Server+"/") }), l, address.Server}
	d.follow(d.link())
	d.see("#user", "admin")
	for b.Loop() {
		d.follow(d.url + "/#/jobs/" + id)
		d.Await(`document.querySelector("main canvas, main .offer")`)
	}
}

// BenchmarkQueued submits a sweep of n tasks, and asks about it while it is being worked through.
func BenchmarkQueued(b *testing.B) {
	bench.Sizes(b, 1_000_000, func(b *testing.B, n int) {
		l := lab.Open(b, lab.Pool(1, 2))
		l.Write("job.yaml", fmt.Sprintf("tasks: [{id: t, each: {i: 1..%d}, run: sleep 0.1}]", n))
		b.Run("submit", func(b *testing.B) { timeSubmit(b, l) })
		id := l.Accept(l.Read("job.yaml"))
		timeCommand(b, l, "status", "status", id)
		timeCommand(b, l, "tasks", "status", id, "--tasks", "--only", "running")
		timeCommand(b, l, "why-job", "why", id)
		timeCommand(b, l, "why-task", "why", id, fmt.Sprintf("t[%d]", n))
	})
}

// BenchmarkListed gives each command a file with n tasks written out.
func BenchmarkListed(b *testing.B) {
	bench.Sizes(b, 100_000, func(b *testing.B, n int) {
		l := lab.Open(b, lab.Pool(1, 2))
		var text strings.Builder
		for i := range n {
			fmt.Fprintf(&text, "- {id: t%d, run: sleep 600, runtime: %d}\n", i, 60+i%600)
		}
		l.Write("job.yaml", "tasks:\n"+text.String())
		timeCommand(b, l, "plan", "plan", "job.yaml")
		b.Run("submit", func(b *testing.B) { timeSubmit(b, l) })
	})
}

// BenchmarkManyJobs has n small jobs waiting. It submits one more through the API and cancels it, and lists them.
func BenchmarkManyJobs(b *testing.B) {
	bench.Sizes(b, 1000, func(b *testing.B, n int) {
		l := lab.Open(b, lab.Pool(1, 2))
		submit := func() string { return l.Accept("tasks: [{id: t, each: {i: 1..4}, run: sleep 600, runtime: 10m}]") }
		for range n {
			submit()
		}
		b.Run("one-more", func(b *testing.B) { bench.Loop(b, func() { cancel(l, submit()) }, l.Service.Process) })
		timeCommand(b, l, "status", "status")
	})
}

// BenchmarkLogs prints the log of a task that wrote n lines.
func BenchmarkLogs(b *testing.B) {
	bench.Sizes(b, 1_000_000, func(b *testing.B, n int) {
		l := lab.Open(b, lab.Pool(1, 2))
		id := l.ExpectEnd(l.Accept(fmt.Sprintf("tasks: [{id: t, run: seq %d}]", n)), client.JobDone).ID
		bench.Loop(b, func() { succeed(b, l.Command("logs", id, "t")) }, l.Service.Process)
	})
}

func timeSubmit(b *testing.B, l *lab.Lab) {
	var job client.Job
	forget := func() {
		if job.ID != "" {
			cancel(l, job.ID)
		}
	}
	bench.Fresh(b, func() func() {
		forget()
		return func() {
			text, err := l.Command("submit", "job.yaml", "--json").Output()
			l.Must(cmp.Or(err, json.Unmarshal(text, &job)))
		}
	}, l.Service.Process)
	reportMemory(b, l)
	forget()
}

func cancel(l *lab.Lab, id string) {
	_, err := l.Cancel(l.Ctx, id)
	l.Must(err)
}

func timeCommand(b *testing.B, l *lab.Lab, name string, args ...string) {
	b.Run(name, func(b *testing.B) { bench.Loop(b, func() { succeed(b, l.Command(args...)) }, l.Service.Process) })
}

func succeed(b *testing.B, cmd *exec.Cmd) {
	var complaint strings.Builder
	if cmd.Stderr = &complaint; cmd.Run() != nil {
		b.Fatal(cmd, " failed: ", complaint.String())
	}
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
