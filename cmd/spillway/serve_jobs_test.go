package main

import (
	"encoding/json"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/display/report/timeline"
	"github.com/spillway/spillway/internal/service/api/webhook"
	"github.com/spillway/spillway/testbed/lab"
)

func TestASubmissionWithAKeyIsMadeOnce(t *testing.T) {
	t.Parallel()
	l := lab.Open(t, lab.Pool(1, 1))
	const text = "tasks: [{id: a, run: echo a >> LAB/ran}]"
	again := func() {
		if job, err := l.Offer(l.Client, "name: n\n"+text, client.SubmitOptions{Key: "k"}); err != nil || job.ID != "1" || job.Quote == nil {
			t.Errorf("got %+v, %v", job, err)
		}
	}
	var together sync.WaitGroup
	for range 5 {
		together.Go(again)
	}
	together.Wait()
	l.Stop(syscall.SIGKILL)
	l.Start()
	again()
	l.ExpectEnd("1", client.JobDone)
	l.ExpectOnce("ran", 1)
	_, err := l.Offer(l.Client, "name: other\n"+text, client.SubmitOptions{Key: "k"})
	l.ExpectCode(err, client.Conflict)
}

func TestARetryRunsOnlyWhatIsNotDone(t *testing.T) {
	t.Parallel()
	l := lab.Open(t, lab.Pool(1, 1))
	id := l.Accept(`
tasks:
  - {id: good, run: echo good >> LAB/ran; echo 1 > x, outputs: [x]}
  - {id: bad, run: 'echo try$SPILLWAY_ATTEMPT | tee -a LAB/ran; test -e LAB/fixed', retries: 1}
  - {id: last, needs: [good, bad], run: cat x >> LAB/ran}`)
	if got, want := l.ExpectEnd(id, client.JobFailed).Tasks, (client.TaskCounts{Total: 3, Done: 1, Failed: 1, Skipped: 1}); got != want {
		t.Errorf("the tasks are %+v, want %+v", got, want)
	}
	failed, err := l.Tasks(l.Ctx, id, client.TaskQuery{State: client.TaskFailed})
	if err != nil || len(failed.Items) != 1 || failed.Items[0].ID != "bad" || failed.Items[0].Attempts != 2 {
		t.Errorf("the failed tasks are %+v, %v", failed, err)
	}
	l.ExpectWhy(id, "bad", "exited with status 1")
	l.Write("fixed", "")
	_, err = l.Retry(l.Ctx, id, client.Amendment{})
	l.Must(err)
	l.ExpectEnd(id, client.JobDone)
	l.ExpectOnce("ran", 5)
	for attempt, want := range []string{"try3\n", "try1\n", "try2\n"} {
		if log, err := l.Log(l.Ctx, id, client.LogQuery{Task: "bad", Attempt: attempt}); string(log.Data) != want || !log.Complete {
			t.Errorf("the log of attempt %d is %+v, %v", attempt, log, err)
		}
	}
	if timeline, err := l.Timeline(l.Ctx, id); err != nil || !strings.Contains(string(timeline), `"last"`) {
		t.Errorf("the timeline is %s, %v", timeline, err)
	}
	_, err = l.Retry(l.Ctx, id, client.Amendment{})
	l.ExpectCode(err, client.Conflict)
}

func TestACancellationIsFinal(t *testing.T) {
	t.Parallel()
	l := lab.Open(t, lab.Pool(1, 1))
	id := l.Accept("tasks: [{id: a, each: {i: 1..3}, run: echo $$ >> LAB/pids; sleep 300}]")
	task := l.PID("pids")
	var waiting []string
	for cursor, more := "", true; more; more = cursor != "" {
		page, err := l.Tasks(l.Ctx, id, client.TaskQuery{State: client.TaskWaiting, Paging: client.Paging{Limit: 1, Cursor: cursor}})
		l.Must(err)
		waiting, cursor = append(waiting, page.Items[0].ID), page.Next
	}
	if !slices.Equal(waiting, []string{"a[2]", "a[3]"}) {
		t.Errorf("the waiting tasks are %q", waiting)
	}
	_, err := l.Cancel(l.Ctx, id)
	l.Must(err)
	l.Stop(syscall.SIGKILL)
	l.Start()
	l.ExpectEnd(id, client.JobCanceled)
	l.Await("the task to end", func() bool { return lab.HasGone(task) })
	l.ExpectOnce("pids", 1)
}

func TestTheWebhookHearsOfRiskAndOfTheEnd(t *testing.T) {
	t.Parallel()
	heard := make(chan client.EventKind, 9)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var n webhook.Notification
		if json.NewDecoder(r.Body).Decode(&n) == nil {
			heard <- n.Event.Kind
		}
	}))
	defer hook.Close()
	l := lab.Open(t, lab.Pool(1, 1)+"service: {webhook: '"+hook.URL+"'}")
	expect := func(want client.EventKind) { // an event may be told twice around a restart
		l.Await(string(want), func() bool { return len(heard) > 0 && <-heard == want })
	}
	const slow = "tasks: [{id: a, runtime: 10m, run: until test -e LAB/go; do sleep 0.05; done}]"
	if job, err := l.Offer(l.Client, "deadline: 1m\n"+slow, client.SubmitOptions{}); job.State != client.JobRefused || !strings.Contains(job.Why, "cannot be met") {
		t.Errorf("a hopeless job is %+v, %v", job, err)
	}
	id := l.Accept("deadline: 2h\n" + slow)
	amended, err := l.Amend(l.Ctx, id, client.Amendment{Deadline: "1m"})
	if l.Must(err); !amended.AtRisk || !strings.Contains(amended.Unmet, "cannot be met") {
		t.Errorf("with a hopeless deadline it is %+v", amended)
	}
	expect(client.EventAtRisk)
	l.Stop(syscall.SIGUSR1)
	l.Start()
	l.Write("go", "")
	if job := l.ExpectEnd(id, client.JobDone); !job.Deadline.Equal(amended.Deadline) {
		t.Errorf("the deadline is %v, want %v", job.Deadline, amended.Deadline)
	}
	expect(client.EventEnded)
}

func TestASpendingLimitCoversBillsAndBudgets(t *testing.T) {
	t.Parallel()
	l := lab.Open(t, `
service: {spending_limit: 100, spending_limits: {Admin: 5}, keep_jobs: 1s}
pools:
- {name: paid, provider: local, max_vms: 1, billing: {increment: 1h}, types: [{name: box, cpus: 4, price: 1}]}`)
	refused := func(budget string) {
		t.Helper()
		_, err := l.Offer(l.Client, "budget: "+budget+lab.GatedJob, client.SubmitOptions{})
		l.ExpectCode(err, client.CannotMeet)
	}
	refused("6")
	id := l.Accept("budget: 3" + lab.GatedJob)
	refused("2.5")
	_, err := l.Amend(l.Ctx, id, client.Amendment{Budget: new(5.5)})
	l.ExpectCode(err, client.CannotMeet)
	_, err = l.Amend(l.Ctx, id, client.Amendment{Budget: new(5.0)})
	l.Must(err)
	refused("1")
	_, err = l.Release(l.Ctx, id)
	l.ExpectCode(err, client.Conflict)
	l.Write("go", "")
	l.ExpectEnd(id, client.JobDone)
	l.Must(l.Command("release", id).Run())
	l.Await("the job to expire", func() bool { _, err := l.Job(l.Ctx, id); return client.CodeOf(err) == client.NotFound })
	refused("4.5")
	l.Accept("budget: 4" + lab.GatedJob)
}

func TestAJobExpiresOnlyOnceFetchedAndLeavesNoFiles(t *testing.T) {
	t.Parallel()
	l := lab.Open(t, lab.Pool(1, 1)+"service: {keep_jobs: 1s}")
	count := func() (files int) {
		for _, folder := range []string{"files", "logs"} {
			_ = filepath.WalkDir(filepath.Join(l.State, folder), func(_ string, entry fs.DirEntry, err error) error {
				if err == nil && !entry.IsDir() && entry.Name() != "format" {
					files++
				}
				return nil
			})
		}
		return files
	}
	id := l.Accept("tasks: [{id: a, run: echo a | tee out, outputs: [out]}, {id: b, needs: [a], run: until test -e LAB/go; do sleep 0.05; done}]")
	l.Await("an output and a log", func() bool { return count() == 2 })
	fetch := func(paths ...string) {
		t.Helper()
		_, err := l.Fetch(l.Ctx, id, l.Dir, client.FetchOptions{Paths: paths})
		l.Must(err)
	}
	fetch() // too early to count
	l.Write("go", "")
	l.ExpectEnd(id, client.JobDone)
	fetch("out") // and not known to be all
	later := l.Accept("tasks: [{id: a, run: 'true'}]")
	l.Await("a job with no outputs to expire", func() bool { _, err := l.Job(l.Ctx, later); return client.CodeOf(err) == client.NotFound })
	fetch()
	l.Await("them to expire", func() bool { return count() == 0 })
}

func TestPoolsThatCannotBeUsed(t *testing.T) {
	t.Parallel()
	l := lab.Open(t, lab.Pool(1, 1)+"- {name: far, provider: openstack, self_destruct: 0s, types: [{name: big, cpus: 64, max: 9}]}")
	const job = "tasks: [{id: a, each: {i: 1..3}, run: 'true'}]"
	l.ExpectEnd(l.Accept(job), client.JobDone)
	_, err := l.Offer(l.User("guest", client.RoleUser), job, client.SubmitOptions{})
	if l.ExpectCode(err, client.Forbidden); err == nil || !strings.Contains(err.Error(), "only admins") {
		t.Errorf("a user's job gave %v", err)
	}
	old, err := l.Offer(l.User("former", client.RoleAdmin), "tasks: [{id: a, retries: 0, run: 'false'}]", client.SubmitOptions{})
	l.Must(err)
	l.ExpectEnd(old.ID, client.JobFailed)
	_, err = l.User("former", client.RoleUser).Retry(l.Ctx, old.ID, client.Amendment{})
	l.ExpectCode(err, client.Forbidden)
}

func TestALiveJobsBillIsTheSameEverywhere(t *testing.T) {
	t.Parallel()
	l := lab.Open(t, "pools: [{name: paid, provider: local, billing: {increment: 1s, minimum: 1s}, types: [{name: box, cpus: 1, price: 3600}], max_vms: 1}]")
	id := l.Accept("budget: 5000\ntasks: [{id: a, runtime: 1h, run: sleep 600}]")
	const ceiling = 600 // an hour is committed, at 1 a second
	var job client.Job
	l.Await("a bill", func() bool { job, _ = l.Job(l.Ctx, id); return job.Spent >= 3 })
	if sum, err := l.Summary(l.Ctx); err != nil || sum.Spent < job.Spent || sum.Spent > ceiling {
		t.Errorf("the job has spent %v, and the summary is %+v, %v", job.Spent, sum, err)
	}
	text, err := l.Timeline(l.Ctx, id)
	l.Must(err)
	var chart timeline.Timeline
	l.Must(json.Unmarshal(text, &chart))
	if halfway := chart.Spending[len(chart.Spending)/2]; halfway >= chart.Cost || chart.VMs[0].Cost > ceiling {
		t.Errorf("of %v, %v was spent halfway, on %+v", chart.Cost, halfway, chart.VMs)
	}
	_, err = l.Amend(l.Ctx, id, client.Amendment{Budget: new(1000.0)})
	l.ExpectCode(err, client.CannotMeet)
	_, err = l.Amend(l.Ctx, id, client.Amendment{Budget: new(4500.0)})
	l.Must(err)
}

func TestATaskIsToldNothingOfItsService(t *testing.T) {
	l := lab.New(t, lab.Pool(1, 1))
	t.Setenv("SPILLWAY_STATE", l.State)
	t.Setenv("AWS_SECRET_ACCESS_KEY", "hidden")
	l.Start()
	l.Write("job.yaml", "tasks: [{id: a, inputs: [state], run: env > LAB/env; ls state > LAB/sent}]")
	l.Must(l.Command("submit", "job.yaml", "--wait").Run())
	if sent := l.Lines("sent"); len(sent) > 0 {
		t.Errorf("of the state directory in its folder, the task got %q", sent)
	}
	if env := l.Read("env"); !strings.Contains(env, "SPILLWAY_TASK=a") || strings.Contains(env, l.State) || strings.Contains(env, "hidden") {
		t.Errorf("the task's environment is:\n%s", env)
	}
}

func TestNoAttemptGoesMissingAsAJobEnds(t *testing.T) {
	t.Parallel()
	l := lab.Open(t, lab.Pool(1, 1))
	for range 30 {
		id := l.Accept("tasks: [{id: a, retries: 1, run: 'false'}]")
		for state := client.TaskWaiting; state == client.TaskWaiting || state == client.TaskRunning; {
			page, err := l.Tasks(l.Ctx, id, client.TaskQuery{})
			l.Must(err)
			if state = page.Items[0].State; state == client.TaskSkipped || state == client.TaskFailed && page.Items[0].Attempts != 2 {
				t.Fatalf("the task is %+v", page.Items[0])
			}
		}
	}
}
