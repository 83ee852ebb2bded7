//go:build ordeal && linux

package ordeal

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/testbed/lab"
)

const diskSize = 16 << 20

// bulk, in a job, leaves more in the log than the database has room for, or the store would reuse the log.
var bulk = strings.Repeat("x", 50_000)

func mountSmallDisk(l *lab.Lab, dir string) {
	l.Must(os.Mkdir(dir, 0o700))
	l.Must(syscall.Mount("none", dir, "tmpfs", 0, fmt.Sprint("size=", diskSize)))
	l.T.Cleanup(func() { l.Must(syscall.Unmount(dir, syscall.MNT_DETACH)) })
}

func fill(l *lab.Lab, dir string) (free func()) {
	ballast := filepath.Join(dir, "ballast")
	if err := os.WriteFile(ballast, make([]byte, diskSize+1), 0o600); !errors.Is(err, syscall.ENOSPC) {
		l.T.Fatal("the disk did not fill:", err)
	}
	return func() { l.Must(os.Remove(ballast)) }
}

// expectFailure runs spillway, which must fail with one of some explanations, and not crash.
func expectFailure(l *lab.Lab, args []string, words ...string) {
	l.T.Helper()
	cmd := l.Command(args...)
	output, _ := cmd.CombinedOutput()
	says := func(word string) bool { return strings.Contains(string(output), word) }
	if cmd.ProcessState.ExitCode() != 1 || !slices.ContainsFunc(words, says) {
		l.T.Errorf("%s ended with %s, and did not say any of %q:\n%s", args[0], cmd.ProcessState, words, output)
	}
}

func TestAFullDiskUnderAServiceLosesNothing(t *testing.T) {
	if !isolated(t) {
		return
	}
	l := lab.New(t, lab.Pool(1, 5))
	mountSmallDisk(l, l.State)
	l.Start()
	id, doomed := l.StartGated(), l.Accept("tasks: [{id: a, run: 'sleep 300 # "+bulk+"'}]")
	free := fill(l, l.State)
	l.Patience = time.Millisecond
	l.Write("go", "")
	l.AwaitLines("ended", 4)
	if _, err := l.Offer(l.Client, "tasks: [{id: a, run: echo >> LAB/never}]", client.SubmitOptions{}); err == nil || !strings.Contains(err.Error(), "full") {
		t.Errorf("a submission gave %v", err)
	}
	if _, err := l.Cancel(l.Ctx, doomed); err == nil || !strings.Contains(err.Error(), "not yet on record") {
		t.Errorf("canceling gave %v", err)
	}
	if job, err := l.Job(l.Ctx, id); err != nil || job.State != client.JobRunning {
		t.Errorf("the job is %+v, %v", job, err)
	}

	free()
	l.ExpectEnd(doomed, client.JobCanceled)
	l.ExpectEnd(id, client.JobDone)
	l.Stop(syscall.SIGKILL)
	l.Start()
	l.FinishGated(id)
	l.ExpectOnce("began", 4)
	l.ExpectEnd(l.Accept("tasks: [{id: a, run: test ! -e LAB/never}]"), client.JobDone)
	l.Stop(syscall.SIGTERM)
	expectNoProcess(l)
}

func TestAServiceThatCrashesOnAFullDiskLosesNothing(t *testing.T) {
	if !isolated(t) {
		return
	}
	l := lab.New(t, lab.Pool(1, 4))
	mountSmallDisk(l, l.State)
	l.Start()
	id := l.StartGated()
	l.Stop(syscall.SIGKILL)
	free := fill(l, l.State)
	l.Write("go", "")
	l.AwaitLines("ended", 4)
	// Each try may give up what room its own files took, and that is taken at once.
	for i := range 3 {
		tryToServe(l)
		_ = os.WriteFile(filepath.Join(l.State, fmt.Sprint("more", i)), make([]byte, diskSize), 0o600)
	}
	free()
	l.Start()
	l.FinishGated(id)
	l.ExpectOnce("began", 4)
	l.Stop(syscall.SIGTERM)
	expectNoProcess(l)
}

func TestAPaidVMThatCannotJoinForAFullDiskIsStopped(t *testing.T) {
	if testing.Short() {
		t.Skip("the disk must fill before the VM has booted")
	}
	if !isolated(t) {
		return
	}
	l := lab.New(t, "pools: [{name: paid, provider: local, boot: 30s, max_vms: 1, types: [{name: box, cpus: 1, price: 1}]}]")
	mountSmallDisk(l, l.State)
	l.Start()
	id := l.Accept("budget: 1\ntasks: [{id: a, run: 'echo a >> LAB/ran # " + bulk + "'}]")
	l.Await("a VM", func() bool { return workers() != nil })
	free := fill(l, l.State)
	l.Await("it to go", func() bool { return workers() == nil })
	if !strings.Contains(l.Read("service.log"), "its joining could not be recorded") {
		t.Error("it was not stopped when it was turned away")
	}
	free()
	l.ExpectEnd(id, client.JobDone)
	l.ExpectOnce("ran", 1)
}

func TestAFullDiskStopsARunThatCanThenResume(t *testing.T) {
	if !isolated(t) {
		return
	}
	l := lab.New(t, lab.Pool(1, 2))
	mountSmallDisk(l, l.State)
	l.Write("job.yaml", fmt.Sprintf(`
tasks:
  - {id: early, each: {i: 1..20}, run: echo $i >> early}
  - {id: flood, needs: [early], run: 'until test -e filled; do sleep 1; head -c %d /dev/zero > LAB/state/flood || touch filled; done'}
  - {id: late, needs: [flood], each: {i: 1..200}, run: echo $i >> late$i, outputs: [late$i]}`, diskSize+1))
	run := []string{"run", "job.yaml"}
	free := fill(l, l.State)
	expectFailure(l, run, "full", "no space")
	free()
	expectFailure(l, run, "full", "no space")
	expectNoProcess(l)
	l.Must(os.Remove(l.Path("state/flood")))
	if output, err := l.Command(run...).CombinedOutput(); err != nil {
		t.Fatalf("resuming: %v\n%s", err, output)
	}
	l.ExpectOnce("early", 20)
	for i := range 200 {
		l.ExpectOnce(fmt.Sprint("late", i+1), 1)
	}
	expectNoProcess(l)
}
