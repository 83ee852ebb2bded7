package worker

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/engines"
	"github.com/spillway/spillway/internal/fingerprint"
)

// try runs a command in a folder of its own, with a script that has no #! line in it.
func try(t *testing.T, task engines.Task, changes ...func(*runner)) (result *engines.Result, log string) {
	t.Helper()
	r, err := newRunner(Config{Environ: os.Environ(), Sweeper: []string{"true"}}, http.DefaultClient)
	if err != nil {
		t.Fatal(err)
	}
	defer r.close()
	for _, change := range changes {
		change(r)
	}
	task.Files.Dir = t.TempDir()
	task.Log = filepath.Join(task.Files.Dir, "log")
	for name, text := range map[string]string{"bare": "echo bare $1", "crash": "#!/bin/sh\nkill -KILL $$"} {
		if err := os.WriteFile(filepath.Join(task.Files.Dir, name), []byte(text), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	result = r.run(t.Context(), &task)
	printed, _ := os.ReadFile(task.Log)
	return result, string(printed)
}

func TestSkippingTheShellChangesNothing(t *testing.T) {
	for _, command := range []string{
		"/bin/echo a  b\tc=d %e", "/bin/echo a\n/bin/echo b", "/bin/echo ~ b*e 'a  b' #c", "./bare word", "./missing", "/tmp",
		"A=/b /usr/bin/printenv A", "/bin/cat", "/bin/ls missing", "echo -e a", "./crash",
	} {
		direct, directLog := try(t, engines.Task{Command: command})
		shell, shellLog := try(t, engines.Task{Command: command + " #"})
		if direct.ExitCode != shell.ExitCode || directLog != shellLog && command != "./crash" {
			t.Errorf("%q gave %d and %q, but the shell gives %d and %q", command, direct.ExitCode, directLog, shell.ExitCode, shellLog)
		}
	}
}

func TestAFloodOfOutputKeepsItsStartAndEnd(t *testing.T) {
	result, log := try(t, engines.Task{Command: "echo start; head -c 80000000 /dev/zero; echo end; false"})
	if !strings.HasPrefix(log, "start\n") || !strings.HasSuffix(log, "end\n") || !strings.HasSuffix(result.Tail, "end\n") {
		t.Error("the start or the end is missing")
	}
	if len(log) > logHead+logEnd+100 || !strings.Contains(log, "bytes left out") {
		t.Errorf("the log has %d bytes, and should say what it leaves out", len(log))
	}
}

func TestABriefBackgroundChildMayFinish(t *testing.T) {
	t.Parallel()
	result, log := try(t, engines.Task{Command: "(sleep 0.3; echo brief) &"}, func(r *runner) { r.linger = time.Minute })
	if result.Failure != "" || log != "brief\n" {
		t.Errorf("the task %q and printed %q", result.Failure, log)
	}
}

func TestBackgroundChildrenEndWithTheTask(t *testing.T) {
	t.Parallel()
	result, log := try(t, engines.Task{
		Command: "(trap 'echo ended; exit' TERM; sleep 300 & echo > ready; wait) & until test -s ready; do sleep 0.01; done; echo > out",
		Files:   fingerprint.Files{Outputs: []fingerprint.Output{{Path: "out"}}},
	})
	if result.Failure != "" || log != "ended\n" || result.Elapsed < time.Second {
		t.Errorf("the task %q after %v and printed %q", result.Failure, result.Elapsed, log)
	}
}

func TestAnOutputCutShortInTheBackgroundIsNoResult(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells which files a process has open")
	}
	t.Parallel()
	result, _ := try(t, engines.Task{
		Command: "(echo half; sleep 300; echo rest) > out &",
		Files:   fingerprint.Files{Outputs: []fingerprint.Output{{Path: "out"}}},
	})
	if !strings.Contains(result.Failure, "background") {
		t.Errorf("the task %q", result.Failure)
	}
}

func TestATaskThatIgnoresTermIsKilled(t *testing.T) {
	t.Parallel()
	task := engines.Task{Command: "trap 'echo asked' TERM; echo ready; while :; do sleep 1; done", Timeout: 500 * time.Millisecond}
	result, log := try(t, task)
	for !strings.Contains(log, "ready") && task.Timeout < 30*time.Second { // a slow shell had yet to set its trap
		task.Timeout *= 4
		result, log = try(t, task)
	}
	if result.Failure != "timed out after "+task.Timeout.String() || result.ExitCode != -1 || !strings.Contains(log, "asked") {
		t.Errorf("the task %q with status %d and printed %q", result.Failure, result.ExitCode, log)
	}
}

func TestUsageCountsChildrenOrSaysThatItDoesNot(t *testing.T) {
	t.Parallel()
	const size = 64 << 20
	result, _ := try(t, engines.Task{Command: fmt.Sprintf("dd if=/dev/zero of=/dev/null bs=%d count=1; true", size)})
	if u := result.Usage; u.CPU <= 0 || u.Elapsed <= 0 || u.Memory < size || u.Memory > 100*size || u.Partial {
		t.Errorf("a child that filled %d bytes used %+v", size, u)
	}
	for _, task := range []engines.Task{{Command: "sleep 300 &"}, {Command: "sleep 300; true", Timeout: 100 * time.Millisecond}} {
		if result, _ := try(t, task); result.Usage.Elapsed > 0 && !result.Usage.Partial {
			t.Errorf("%q is said to have used only %+v", task.Command, result.Usage)
		}
	}
}
