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

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/testbed/lab"
)

func TestWorkersOutliveTheService(t *testing.T) {
	for name, signal := range map[string]syscall.Signal{"killed": syscall.SIGKILL, "handing over": syscall.SIGUSR1} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := lab.Open(t, lab.Pool(2, 2))
			id := l.StartGated()
			l.Stop(signal)
			l.Write("go", "")
			l.AwaitLines("ended", 4)
			l.Start()
			l.FinishGated(id)
			l.ExpectOnce("began", 4)
		})
	}
}

func TestNothingRunsTwiceHoweverOftenTheServiceIsKilled(t *testing.T) {
	t.Parallel()
	l := lab.Open(t, lab.Pool(2, 2))
	id := l.Accept(`
tasks:
  - {id: a, each: {i: 1..100}, run: 'echo a$i >> LAB/ran; sleep 0.02; echo $i > a$i', outputs: [a$i]}
  - {id: b, each: {i: 1..100}, run: 'echo b$i.$SPILLWAY_ATTEMPT >> LAB/ran; test $SPILLWAY_ATTEMPT = 2 && cat a$i > b$i',
     inputs: [a$i], outputs: [b$i], retries: 1}
`)
	for random, ran := rand.New(rand.NewPCG(1, 2)), 0; ran < 260; {
		ran = min(300, len(l.Lines("ran"))+10+random.IntN(40))
		l.AwaitLines("ran", ran)
		l.Stop(syscall.SIGKILL)
		l.Start()
	}
	l.ExpectEnd(id, client.JobDone)
	l.ExpectOnce("ran", 300)
	if attempts, err := l.Attempts(l.Ctx, id, client.AttemptQuery{Paging: client.Paging{Limit: 999}}); len(attempts.Items) != 300 {
		t.Errorf("%d attempts are on record, %v", len(attempts.Items), err)
	}
	if outputs, err := l.Outputs(l.Ctx, id, client.OutputQuery{Paging: client.Paging{Limit: 999}}); err != nil || len(outputs.Items) != 200 {
		t.Errorf("there are %d outputs, %v", len(outputs.Items), err)
	}
}

// Each of these tasks starts before its parent's result is on disk.
func TestAChainKeepsItsOrderHoweverOftenTheServiceIsKilled(t *testing.T) {
	t.Parallel()
	l, job := lab.Open(t, lab.Pool(1, 2)), "tasks:\n- {id: t0, run: 'echo 7 > first'}\n"
	var want []string
	for i := 1; i <= 200; i++ {
		job += fmt.Sprintf("- {id: t%d, needs: t%d, run: 'read n < first && echo %[1]d.$n >> LAB/ran'}\n", i, i-1)
		want = append(want, fmt.Sprint(i, ".7"))
	}
	id := l.Accept(job)
	for ran := 0; ran < 150; {
		ran = min(len(want), len(l.Lines("ran"))+20)
		l.AwaitLines("ran", ran)
		l.Stop(syscall.SIGKILL)
		l.Start()
	}
	if l.ExpectEnd(id, client.JobDone); !slices.Equal(l.Lines("ran"), want) {
		t.Errorf("the tasks ran as %q", l.Lines("ran"))
	}
}

func TestAVanishedWorkersTasksRunElsewhere(t *testing.T) {
	for name, crash := range map[string]bool{"under the service": false, "with the service": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := lab.Open(t, lab.Pool(2, 2))
			id := l.StartGated()
			if crash {
				l.Stop(syscall.SIGKILL)
			}
			if l.Must(syscall.Kill(l.PID("workers"), syscall.SIGKILL)); crash {
				l.Start()
			}
			l.AwaitLines("began", 6)
			l.FinishGated(id)
			l.ExpectOnce("ended", 4)
		})
	}
}

func TestTerminationReleasesEveryVMAndKeepsTheJobs(t *testing.T) {
	t.Parallel()
	l := lab.Open(t, lab.Pool(1, 4))
	id := l.StartGated()
	if l.Stop(syscall.SIGTERM); !lab.HasGone(l.PID("workers")) {
		t.Error("the worker is still there")
	}
	l.Start()
	l.FinishGated(id)
}

func TestOrphansDoNotLiveForEver(t *testing.T) {
	t.Parallel()
	l := lab.Open(t, lab.Pool(1, 4)+"service: {orphan_after: 1s}")
	id := l.StartGated()
	l.Stop(syscall.SIGKILL)
	l.Await("the worker to give up", func() bool { return lab.HasGone(l.PID("workers")) })
	l.Start()
	l.FinishGated(id)
}

func TestABillCarriesOverACrash(t *testing.T) {
	t.Parallel()
	l := lab.Open(t, `
default_budget: 5
pools:
- {name: paid, provider: local, max_vms: 1, billing: {increment: 1h}, types: [{name: box, cpus: 4, price: 1}]}`)
	id := l.StartGated()
	l.Stop(syscall.SIGKILL)
	l.Start()
	if job := l.FinishGated(id); job.Spent != 1 {
		t.Errorf("one VM for part of an hour cost %v", job.Spent)
	}
	l.ExpectWhy(id, "", "Paid VM vm-1 was started")
}

func TestASecondServiceIsRefused(t *testing.T) {
	t.Parallel()
	l := lab.Open(t, lab.Pool(1, 4))
	id := l.StartGated()
	if output, err := l.Command("serve").CombinedOutput(); err == nil || !strings.Contains(string(output), "already running") {
		t.Errorf("a second service gave %v: %s", err, output)
	}
	l.FinishGated(id)
	l.ExpectOnce("began", 4)
}

func TestABackupOfARunningServiceCanBeServed(t *testing.T) {
	t.Parallel()
	l := lab.Open(t, lab.Pool(1, 4))
	done := l.Accept("tasks: [{id: a, run: echo said; echo kept > out, outputs: [out]}]")
	l.ExpectEnd(done, client.JobDone)
	live := l.StartGated()
	l.Must(l.Command("backup", "copy").Run())
	for _, place := range []string{"copy", "state/copy", "no/such/copy"} {
		if exit, ok := errors.AsType[*exec.ExitError](l.Command("backup", place).Run()); !ok || exit.ExitCode() != exitBadInput {
			t.Errorf("a backup to %s gave %v", place, exit)
		}
	}
	refused := func(state, why string) {
		t.Helper()
		said, err := exec.CommandContext(l.Ctx, "spillway", "serve", "--listen", l.Listen, "--state", l.Path(state)).CombinedOutput()
		if err == nil || !strings.Contains(string(said), why) {
			t.Errorf("serving %s gave %v: %s", state, err, said)
		}
	}
	refused("copy", "already running")
	l.Must(l.Command("backup", "far").Run())
	l.Write("far/origin.json", `{"machine": "elsewhere.invalid", "dir": "/var/lib/spillway"}`)
	refused("far", "elsewhere.invalid")
	l.Stop(syscall.SIGTERM)
	l.State = l.Path("copy")
	l.Start()
	refused("state", "already running")
	l.Must(os.RemoveAll(l.Path("state")))
	l.FinishGated(live)
	_, err := l.Fetch(l.Ctx, done, l.Dir, client.FetchOptions{})
	l.Must(err)
	if log, err := l.Log(l.Ctx, done, client.LogQuery{Task: "a"}); l.Read("out") != "kept\n" || string(log.Data) != "said\n" {
		t.Errorf("the backup has the output %q and the log %q, %v", l.Read("out"), log.Data, err)
	}
}
