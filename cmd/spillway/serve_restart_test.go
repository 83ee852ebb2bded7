package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/spillway/spillway/client"
)

// Four tasks note their start and their worker, and wait for the file "go". A fifth gathers their outputs.
const gatedJob = `
tasks:
  - id: part
    each: {i: 1..4}
    run: echo $PPID >> LAB/workers; echo $i >> LAB/began; until test -e LAB/go; do sleep 0.05; done; echo $i > part$i; echo $i >> LAB/ended
    outputs: [part$i]
  - {id: whole, needs: [part], run: cat part* > whole, outputs: [whole]}
`

func (l *lab) startGated() (id string) {
	l.t.Helper()
	id = l.submit(gatedJob)
	l.awaitLines("began", 4)
	return id
}

func (l *lab) finishGated(id string) client.Job {
	l.t.Helper()
	l.write("go", "")
	job := l.expectEnd(id, client.JobDone)
	_, err := l.Fetch(l.ctx, id, l.dir, client.FetchOptions{})
	if l.must(err); l.read("whole") != "1\n2\n3\n4\n" {
		l.t.Errorf("the result is %q", l.read("whole"))
	}
	return job
}

func TestWorkersOutliveTheService(t *testing.T) {
	for name, signal := range map[string]syscall.Signal{"killed": syscall.SIGKILL, "handing over": syscall.SIGUSR1} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := openLab(t, pool(2, 2))
			id := l.startGated()
			l.stop(signal)
			l.write("go", "")
			l.awaitLines("ended", 4)
			l.start()
			l.finishGated(id)
			l.expectOnce("began", 4)
		})
	}
}

func TestNothingRunsTwiceHoweverOftenTheServiceIsKilled(t *testing.T) {
	t.Parallel()
	l := openLab(t, pool(2, 2))
	id := l.submit(`
tasks:
  - {id: a, each: {i: 1..100}, run: 'echo a$i >> LAB/ran; sleep 0.02; echo $i > a$i', outputs: [a$i]}
  - {id: b, each: {i: 1..100}, run: 'echo b$i.$SPILLWAY_ATTEMPT >> LAB/ran; test $SPILLWAY_ATTEMPT = 2 && cat a$i > b$i',
     inputs: [a$i], outputs: [b$i], retries: 1}
`)
	for random, ran := rand.New(rand.NewPCG(1, 2)), 0; ran < 260; {
		ran = min(300, len(l.lines("ran"))+10+random.IntN(40))
		l.awaitLines("ran", ran)
		l.stop(syscall.SIGKILL)
		l.start()
	}
	l.expectEnd(id, client.JobDone)
	l.expectOnce("ran", 300)
	if attempts, err := l.Attempts(l.ctx, id, client.AttemptQuery{Paging: client.Paging{Limit: 999}}); len(attempts.Items) != 300 {
		t.Errorf("%d attempts are on record, %v", len(attempts.Items), err)
	}
	if outputs, err := l.Outputs(l.ctx, id, client.OutputQuery{Paging: client.Paging{Limit: 999}}); err != nil || len(outputs.Items) != 200 {
		t.Errorf("there are %d outputs, %v", len(outputs.Items), err)
	}
}

// Each of these tasks starts before its parent's result is on disk.
func TestAChainKeepsItsOrderHoweverOftenTheServiceIsKilled(t *testing.T) {
	t.Parallel()
	l, job := openLab(t, pool(1, 2)), "tasks:\n- {id: t0, run: 'echo 7 > first'}\n"
	var want []string
	for i := 1; i <= 200; i++ {
		job += fmt.Sprintf("- {id: t%d, needs: t%d, run: 'read n < first && echo %[1]d.$n >> LAB/ran'}\n", i, i-1)
		want = append(want, fmt.Sprint(i, ".7"))
	}
	id := l.submit(job)
	for ran := 0; ran < 150; {
		ran = min(len(want), len(l.lines("ran"))+20)
		l.awaitLines("ran", ran)
		l.stop(syscall.SIGKILL)
		l.start()
	}
	if l.expectEnd(id, client.JobDone); !slices.Equal(l.lines("ran"), want) {
		t.Errorf("the tasks ran as %q", l.lines("ran"))
	}
}

func TestAVanishedWorkersTasksRunElsewhere(t *testing.T) {
	for name, crash := range map[string]bool{"under the service": false, "with the service": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := openLab(t, pool(2, 2))
			id := l.startGated()
			if crash {
				l.stop(syscall.SIGKILL)
			}
			if l.must(syscall.Kill(l.pid("workers"), syscall.SIGKILL)); crash {
				l.start()
			}
			l.awaitLines("began", 6)
			l.finishGated(id)
			l.expectOnce("ended", 4)
		})
	}
}

func TestTerminationReleasesEveryVMAndKeepsTheJobs(t *testing.T) {
	t.Parallel()
	l := openLab(t, pool(1, 4))
	id := l.startGated()
	if l.stop(syscall.SIGTERM); !hasGone(l.pid("workers")) {
		t.Error("the worker is still there")
	}
	l.start()
	l.finishGated(id)
}

func TestOrphansDoNotLiveForEver(t *testing.T) {
	t.Parallel()
	l := openLab(t, pool(1, 4)+"service: {orphan_after: 1s}")
	id := l.startGated()
	l.stop(syscall.SIGKILL)
	l.await("the worker to give up", func() bool { return hasGone(l.pid("workers")) })
	l.start()
	l.finishGated(id)
}

func TestABillCarriesOverACrash(t *testing.T) {
	t.Parallel()
	l := openLab(t, `
default_budget: 5
pools:
- {name: paid, provider: local, max_vms: 1, billing: {increment: 1h}, types: [{name: box, cpus: 4, price: 1}]}`)
	id := l.startGated()
	l.stop(syscall.SIGKILL)
	l.start()
	if job := l.finishGated(id); job.Spent != 1 {
		t.Errorf("one VM for part of an hour cost %v", job.Spent)
	}
	l.expectWhy(id, "", "Paid VM vm-1 was started")
}

func TestASecondServiceIsRefused(t *testing.T) {
	t.Parallel()
	l := openLab(t, pool(1, 4))
	id := l.startGated()
	if output, err := l.command("serve").CombinedOutput(); err == nil || !strings.Contains(string(output), "already running") {
		t.Errorf("a second service gave %v: %s", err, output)
	}
	l.finishGated(id)
	l.expectOnce("began", 4)
}

func TestABackupOfARunningServiceCanBeServed(t *testing.T) {
	t.Parallel()
	l := openLab(t, pool(1, 4))
	done := l.submit("tasks: [{id: a, run: echo said; echo kept > out, outputs: [out]}]")
	l.expectEnd(done, client.JobDone)
	live := l.startGated()
	l.must(l.command("backup", "copy").Run())
	for _, place := range []string{"copy", "state/copy", "no/such/copy"} {
		if exit, ok := errors.AsType[*exec.ExitError](l.command("backup", place).Run()); !ok || exit.ExitCode() != exitBadInput {
			t.Errorf("a backup to %s gave %v", place, exit)
		}
	}
	l.stop(syscall.SIGTERM)
	l.must(os.RemoveAll(l.state))
	l.state = l.path("copy")
	l.start()
	l.finishGated(live)
	_, err := l.Fetch(l.ctx, done, l.dir, client.FetchOptions{})
	l.must(err)
	if log, err := l.Log(l.ctx, done, client.LogQuery{Task: "a"}); l.read("out") != "kept\n" || string(log.Data) != "said\n" {
		t.Errorf("the backup has the output %q and the log %q, %v", l.read("out"), log.Data, err)
	}
}

// inOwnMounts runs the calling test again in a mount namespace, and reports whether this is that run.
func inOwnMounts(t *testing.T) bool {
	t.Helper()
	const mark = "SPILLWAY_TEST_OWN_MOUNTS"
	if os.Getenv(mark) != "" {
		return true
	}
	if err := exec.Command("unshare", "-rm", "true").Run(); err != nil {
		t.Skip("this needs a mount namespace:", err)
	}
	again := exec.Command("unshare", "-rm", os.Args[0], "-test.run=^"+t.Name()+"$")
	again.Env = append(os.Environ(), mark+"=1")
	if output, err := again.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
	return false
}

func TestAFullDiskLosesNothing(t *testing.T) {
	if t.Parallel(); !inOwnMounts(t) {
		return
	}
	const size = 16 << 20
	l := newLab(t, pool(1, 5))
	l.must(os.Mkdir(l.state, 0o700))
	l.must(exec.Command("mount", "-t", "tmpfs", "-o", "size=16m", "none", l.state).Run())
	defer exec.Command("umount", "-l", l.state).Run() //nolint:errcheck // It goes with the namespace anyway.
	l.start()
	// The long comment leaves more in the log than the database has room for, or the store would reuse the log.
	id, doomed := l.startGated(), l.submit("tasks: [{id: a, run: 'sleep 300 # "+strings.Repeat("x", 50_000)+"'}]")
	if err := os.WriteFile(l.path("state/ballast"), make([]byte, size), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatal("the disk did not fill:", err)
	}
	l.Patience = time.Millisecond
	l.write("go", "")
	l.awaitLines("ended", 4)
	if _, err := l.offer(l.Client, "tasks: [{id: a, run: echo >> LAB/never}]", client.SubmitOptions{}); err == nil || !strings.Contains(err.Error(), "full") {
		t.Errorf("a submission gave %v", err)
	}
	if _, err := l.Cancel(l.ctx, doomed); err == nil || !strings.Contains(err.Error(), "not yet on record") {
		t.Errorf("canceling gave %v", err)
	}
	if job, err := l.Job(l.ctx, id); err != nil || job.State != client.JobRunning {
		t.Errorf("the job is %+v, %v", job, err)
	}

	l.must(os.Remove(l.path("state/ballast")))
	l.expectEnd(doomed, client.JobCanceled)
	l.expectEnd(id, client.JobDone)
	l.stop(syscall.SIGKILL)
	l.start()
	l.finishGated(id)
	l.expectOnce("began", 4)
	l.expectEnd(l.submit("tasks: [{id: a, run: test ! -e LAB/never}]"), client.JobDone)
	l.stop(syscall.SIGTERM)
}
