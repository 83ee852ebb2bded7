package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/testbed/lab"
)

// The second task starts a child, and another in a process group of its own. It then hangs with
// its output half written, unless the file "go" exists.
const hangingJob = `
tasks:
  - {id: first, run: echo ran >> first.log}
  - id: second
    needs: [first]
    outputs: [out]
    run: |
      echo half >> out
      test -e go && exit
      sleep 300 & child=$!
      bash -c 'set -m; sleep 300 & echo $! > stray; wait' &
      until test -s stray; do sleep 0.01; done
      echo $PPID $$ $child $(cat stray) > pids.new; mv pids.new pids
      wait
`

// A hangingRun is a run of hangingJob that has reached the hang.
type hangingRun struct {
	*exec.Cmd
	t      *testing.T
	output bytes.Buffer
	worker int
	pids   []int // of the worker and all of the task's processes
}

func startHanging(t *testing.T) *hangingRun {
	t.Helper()
	t.Parallel()
	r := &hangingRun{t: t, Cmd: exec.Command("spillway", "run", "job.yaml")}
	r.Dir, r.Stdout, r.Stderr = t.TempDir(), &r.output, &r.output
	r.write("job.yaml", hangingJob)
	r.must(r.Start())
	t.Cleanup(func() { _, _ = r.Process.Kill(), r.Wait() })
	r.await("the task to hang", func() bool { return r.read("pids") != "" })
	for field := range strings.FieldsSeq(r.read("pids")) {
		pid, err := strconv.Atoi(field)
		r.must(err)
		r.pids = append(r.pids, pid)
	}
	r.worker = r.pids[0]
	r.awaitStoredResult()
	return r
}

// awaitStoredResult waits for the first task's result, since the second is dispatched before that is on disk.
func (r *hangingRun) awaitStoredResult() {
	const onlyJob store.JobID = 1
	state, err := store.Open(new(stateFlag).dirFor(filepath.Join(r.Dir, "job.yaml")))
	r.must(err)
	defer state.Close()
	r.await("the first result to be stored", func() (stored bool) {
		r.must(state.Successes(onlyJob, func(store.Success) { stored = true }))
		return stored
	})
}

func (r *hangingRun) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *hangingRun) write(name, text string) {
	r.must(os.WriteFile(filepath.Join(r.Dir, name), []byte(text), 0o600))
}

func (r *hangingRun) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(r.Dir, name))
	return string(text)
}

func (r *hangingRun) await(what string, happened func() bool) {
	r.t.Helper()
	for limit := time.Now().Add(30 * time.Second); !happened(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(limit) {
			r.t.Fatal("gave up waiting for", what)
		}
	}
}

func (r *hangingRun) allGone() bool {
	for _, pid := range r.pids {
		if !lab.HasGone(pid) {
			return false
		}
	}
	return true
}

func (r *hangingRun) another(job string) (string, error) {
	cmd := exec.Command("spillway", "run", job)
	cmd.Dir = r.Dir
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func (r *hangingRun) resume() {
	r.t.Helper()
	r.write("go", "")
	if output, err := r.another("job.yaml"); err != nil {
		r.t.Fatalf("resuming: %v\n%s", err, output)
	}
	r.expectCleanFinish()
}

func (r *hangingRun) expectCleanFinish() {
	r.t.Helper()
	if first, out := r.read("first.log"), r.read("out"); first != "ran\n" || out != "half\n" {
		r.t.Errorf("first.log is %q and out is %q, want one line in each", first, out)
	}
	if !r.allGone() {
		r.t.Errorf("some of the processes %v are left", r.pids)
	}
}

func TestInterruptEndsEverything(t *testing.T) {
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			r := startHanging(t)
			r.must(r.Process.Signal(signal))
			if err := r.Wait(); r.ProcessState.ExitCode() != exitFailed || !strings.Contains(r.output.String(), "to resume") {
				t.Errorf("run ended with %v:\n%s", err, &r.output)
			}
			if !r.allGone() || r.read("out") != "" {
				t.Errorf("one of the processes %v or the half-written output outlived the run", r.pids)
			}
			r.resume()
		})
	}
}

func TestKilledRunLeavesNoOrphans(t *testing.T) {
	r := startHanging(t)
	r.must(r.Process.Kill())
	r.await("the tasks to end", r.allGone)
	r.resume()
}

func TestResumeStraightAfterRunAndWorkerAreKilled(t *testing.T) {
	r := startHanging(t)
	r.must(r.Process.Signal(syscall.SIGSTOP))
	r.must(syscall.Kill(r.worker, syscall.SIGKILL))
	r.must(r.Process.Kill())
	_ = r.Wait()
	r.resume()
}

func TestKilledWorkerIsReplaced(t *testing.T) {
	r := startHanging(t)
	r.write("go", "")
	r.must(syscall.Kill(r.worker, syscall.SIGKILL))
	if err := r.Wait(); err != nil || !strings.Contains(r.output.String(), "lost vm-1") {
		t.Errorf("run ended with %v:\n%s", err, &r.output)
	}
	r.expectCleanFinish()
}

func TestOnlyTheSameJobIsLockedOut(t *testing.T) {
	r := startHanging(t)
	if output, err := r.another("./job.yaml"); err == nil || !strings.Contains(output, "already running") {
		t.Errorf("a second run of the job ended with %v:\n%s", err, output)
	}
	r.write("other.txt", "true\n")
	if output, err := r.another("other.txt"); err != nil {
		t.Errorf("a run of another job ended with %v:\n%s", err, output)
	}
	for _, pid := range r.pids {
		r.must(syscall.Kill(pid, 0))
	}
	r.must(r.Process.Signal(os.Interrupt))
	_ = r.Wait()
}
