//go:build ordeal && linux

// Package ordeal holds the real program to its promises while its processes are killed, its network
// is cut, and its disk is filled or damaged. The program spillway must be in the PATH.
package ordeal

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/spillway/spillway/testbed/lab"
)

var (
	seed   = flag.Uint64("seed", 1, "chooses the jobs and the moments of the faults")
	rounds = flag.Int("rounds", 200, "how many times to kill")
	soak   = flag.Duration("soak", 20*time.Minute, "how long to soak")
)

// isolated runs the calling test again with processes, mounts and a network of its own, and reports
// whether this is that run. So it can harm nothing else, and every process that it sees is its own.
func isolated(t *testing.T) bool {
	t.Helper()
	const mark = "SPILLWAY_TEST_ISOLATED"
	if os.Getenv(mark) != "" {
		return true
	}
	t.Parallel()
	const init = `ip link set lo up && "$@"; exit $?` // the shell stays, to reap orphans
	args := []string{"-rmnp", "--mount-proc", "--kill-child", "sh", "-c", init, "init"}
	again := exec.Command("unshare", append(append(args, os.Args...), "-test.v", "-test.run=^"+t.Name()+"$")...)
	again.Env, again.Stdout, again.Stderr = append(os.Environ(), mark+"=1"), t.Output(), t.Output()
	if err := again.Run(); err != nil {
		t.Error(err)
	}
	return false
}

func shell(l *lab.Lab, script string) {
	l.T.Helper()
	if output, err := exec.Command("sh", "-ec", script).CombinedOutput(); err != nil {
		l.T.Fatalf("%s: %v\n%s", script, err, output)
	}
}

// tryToServe starts a service, and kills it as soon as it answers, unless it has failed.
func tryToServe(l *lab.Lab) {
	l.Launch()
	l.Await("it to start or fail", func() bool { _, err := l.Summary(l.Ctx); return err == nil || lab.HasGone(l.Service.Process.Pid) })
	l.Stop(syscall.SIGKILL)
}

// workers leaves out a task that has been forked and still has its worker's name.
func workers() (pids []int) {
	for _, p := range lab.Processes() {
		if strings.HasSuffix(p.Command, "spillway worker") {
			pids = append(pids, p.PID)
		}
	}
	return slices.DeleteFunc(slices.Clone(pids), func(pid int) bool {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		return slices.ContainsFunc(pids, func(parent int) bool { return strings.Contains(string(status), fmt.Sprintf("\nPPid:\t%d\n", parent)) })
	})
}

func expectNoProcess(l *lab.Lab) {
	l.T.Helper()
	defer func() {
		if left := lab.Processes(); left != nil {
			l.T.Errorf("these processes are left: %v", left)
		}
	}()
	l.Await("all processes to end", func() bool { return lab.Processes() == nil })
}
