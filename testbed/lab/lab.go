// Package lab runs a real service for a test. The program spillway must be in the PATH.
package lab

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/spillway/spillway/client"
)

// patience is for a busy machine, and for the minute and a half in which a worker is given up.
const patience = 3 * time.Minute

// A Lab is a folder with a real service in it, and that service's admin. In its jobs and its
// configuration, LAB stands for the folder.
type Lab struct {
	*client.Client
	T          testing.TB
	Ctx        context.Context
	Dir, State string
	Listen     string
	Service    *exec.Cmd // nil while there is none
}

// Open returns a Lab whose service answers.
func Open(t testing.TB, config string) *Lab {
	t.Helper()
	l := New(t, config)
	l.Start()
	return l
}

// New returns a Lab with no service yet. One that is left at the end is stopped.
func New(t testing.TB, config string) *Lab {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*patience)
	l := &Lab{T: t, Ctx: ctx, Dir: t.TempDir(), Listen: "127.0.0.1:0"}
	l.State = l.Path("state")
	l.Write("spillway.yaml", config)
	t.Cleanup(func() {
		cancel()
		if l.Service != nil {
			l.Stop(syscall.SIGTERM)
		}
		if log := l.Read("service.log"); t.Failed() || strings.Contains(log, "DATA RACE") { // a killed service has no exit status to say so
			t.Error(log[max(0, len(log)-6000):])
		}
	})
	return l
}

// Pool configures one local pool.
func Pool(vms, cpus int) string {
	return fmt.Sprintf("pools:\n- {name: lab, provider: local, types: [{name: box, cpus: %d, max: %d}]}\n", cpus, vms)
}

// Must ends the test on an error.
func (l *Lab) Must(err error) {
	l.T.Helper()
	if err != nil {
		l.T.Fatal(err)
	}
}

// Path returns that of a file in the folder.
func (l *Lab) Path(name string) string { return filepath.Join(l.Dir, name) }

// Write makes a file.
func (l *Lab) Write(name, text string) {
	l.Must(os.WriteFile(l.Path(name), []byte(strings.ReplaceAll(text, "LAB", l.Dir)), 0o600))
}

// Read returns a file's text, or "" if there is none.
func (l *Lab) Read(name string) string {
	text, _ := os.ReadFile(l.Path(name))
	return string(text)
}

// Lines returns the words in a file to which tasks add one each.
func (l *Lab) Lines(name string) []string { return strings.Fields(l.Read(name)) }

// Await waits for something to have happened.
func (l *Lab) Await(what string, happened func() bool) {
	l.T.Helper()
	for limit := time.Now().Add(patience); !happened(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(limit) {
			l.T.Fatal("gave up waiting for", what)
		}
	}
}

// AwaitLines waits for a file to have so many Lines at least.
func (l *Lab) AwaitLines(name string, count int) {
	l.T.Helper()
	l.Await(fmt.Sprint(count, " lines in ", name), func() bool { return len(l.Lines(name)) >= count })
}

// Command returns one of spillway's, on the state directory.
func (l *Lab) Command(args ...string) *exec.Cmd {
	cmd := exec.Command("spillway", append(args, "--state", l.State)...)
	cmd.Dir = l.Dir
	return cmd
}

// Start starts the service, and waits for it.
func (l *Lab) Start() {
	l.T.Helper()
	l.Launch()
	l.AwaitService()
}

// AwaitService waits for the service to answer.
func (l *Lab) AwaitService() {
	l.T.Helper()
	l.Await("the service", func() bool { _, err := l.Summary(l.Ctx); return err == nil })
}

// Launch starts the service, through a command such as nsenter if one is given.
func (l *Lab) Launch(wrapper ...string) {
	l.T.Helper()
	log, err := os.OpenFile(l.Path("service.log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	l.Must(err)
	defer log.Close()
	l.Service = l.Command("serve", "--listen", l.Listen, "--json")
	if l.Service.Stderr = log; wrapper != nil {
		l.Service.Args = append(wrapper, l.Service.Args...)
		l.Service.Path, l.Service.Err = exec.LookPath(wrapper[0])
	}
	l.Must(l.Service.Start())
	l.Client, err = client.FromEnvironment(l.State)
	l.Must(err)
}

// Stop expects a clean exit, unless the signal allows none.
func (l *Lab) Stop(signal syscall.Signal) {
	l.T.Helper()
	l.Must(l.Service.Process.Signal(signal))
	if err := l.Service.Wait(); err != nil && signal != syscall.SIGKILL {
		l.T.Errorf("the service ended with %v", err)
	}
	l.Service = nil
}

// ExpectOnce checks that a file has so many lines, and no two the same.
func (l *Lab) ExpectOnce(name string, want int) {
	l.T.Helper()
	lines := l.Lines(name)
	if distinct := len(slices.Compact(slices.Sorted(slices.Values(lines)))); len(lines) != want || distinct != want {
		l.T.Errorf("%s has %d lines, %d of them distinct, want %d", name, len(lines), distinct, want)
	}
}

// PID returns the first process id that tasks have noted in a file.
func (l *Lab) PID(name string) int {
	l.T.Helper()
	l.AwaitLines(name, 1)
	pid, err := strconv.Atoi(l.Lines(name)[0])
	l.Must(err)
	return pid
}

// HasGone reports whether a process has ended.
func HasGone(pid int) bool {
	state, _ := exec.Command("ps", "-o", "stat=", "-p", strconv.Itoa(pid)).Output()
	return len(state) == 0 || state[0] == 'Z'
}
