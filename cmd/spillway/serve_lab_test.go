package main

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
	"github.com/spillway/spillway/jobs/formats"
)

// A lab is a folder with a real service in it, and that service's admin. In its jobs and its
// configuration, LAB stands for the folder.
type lab struct {
	*client.Client
	t          testing.TB
	ctx        context.Context
	dir, state string
	listen     string
	service    *exec.Cmd // nil while there is none
}

func openLab(t testing.TB, config string) *lab {
	t.Helper()
	l := newLab(t, config)
	l.start()
	return l
}

func newLab(t testing.TB, config string) *lab {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	l := &lab{t: t, ctx: ctx, dir: t.TempDir(), listen: "127.0.0.1:0"}
	l.state = l.path("state")
	l.write("spillway.yaml", config)
	t.Cleanup(func() {
		cancel()
		if l.service != nil {
			l.stop(syscall.SIGTERM)
		}
		if log := l.read("service.log"); t.Failed() || strings.Contains(log, "DATA RACE") { // a killed service has no exit status to say so
			t.Error(log[max(0, len(log)-6000):])
		}
	})
	return l
}

// pool configures one local pool.
func pool(vms, cpus int) string {
	return fmt.Sprintf("pools:\n- {name: lab, provider: local, types: [{name: box, cpus: %d, max: %d}]}\n", cpus, vms)
}

func (l *lab) must(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

func (l *lab) path(name string) string { return filepath.Join(l.dir, name) }

func (l *lab) write(name, text string) {
	l.must(os.WriteFile(l.path(name), []byte(strings.ReplaceAll(text, "LAB", l.dir)), 0o600))
}

func (l *lab) read(name string) string {
	text, _ := os.ReadFile(l.path(name))
	return string(text)
}

func (l *lab) lines(name string) []string { return strings.Fields(l.read(name)) }

func (l *lab) await(what string, happened func() bool) {
	l.t.Helper()
	for limit := time.Now().Add(time.Minute); !happened(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(limit) {
			l.t.Fatal("gave up waiting for", what)
		}
	}
}

func (l *lab) awaitLines(name string, count int) {
	l.t.Helper()
	l.await(fmt.Sprint(count, " lines in ", name), func() bool { return len(l.lines(name)) >= count })
}

func (l *lab) command(args ...string) *exec.Cmd {
	cmd := exec.Command("spillway", append(args, "--state", l.state)...)
	cmd.Dir = l.dir
	return cmd
}

func (l *lab) start() {
	l.t.Helper()
	log, err := os.OpenFile(l.path("service.log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	l.must(err)
	defer log.Close()
	l.service = l.command("serve", "--listen", l.listen, "--json")
	l.service.Stderr = log
	l.must(l.service.Start())
	l.Client, err = client.FromEnvironment(l.state)
	l.must(err)
	l.await("the service", func() bool { _, err := l.Summary(l.ctx); return err == nil })
}

// stop expects a clean exit, unless the signal allows none.
func (l *lab) stop(signal syscall.Signal) {
	l.t.Helper()
	l.must(l.service.Process.Signal(signal))
	if err := l.service.Wait(); err != nil && signal != syscall.SIGKILL {
		l.t.Errorf("the service ended with %v", err)
	}
	l.service = nil
}

func (l *lab) user(name string, role client.Role) *client.Client {
	l.t.Helper()
	token, err := l.CreateToken(l.ctx, client.TokenRequest{User: name, Role: role})
	l.must(err)
	address, err := client.LastAnnounced(l.state)
	l.must(err)
	c, err := client.New(address.Server, token.Secret)
	l.must(err)
	return c
}

func (l *lab) offer(as *client.Client, text string, o client.SubmitOptions) (client.Job, error) {
	folder, err := os.MkdirTemp(l.dir, "job")
	if err != nil {
		return client.Job{}, err
	}
	name := filepath.Join(filepath.Base(folder), "job.yaml")
	l.write(name, text)
	job, err := formats.Read(l.path(name), "")
	if err != nil {
		return client.Job{}, err
	}
	return as.Submit(l.ctx, job, o)
}

func (l *lab) submit(text string) string {
	l.t.Helper()
	job, err := l.offer(l.Client, text, client.SubmitOptions{})
	if l.must(err); job.State == client.JobRefused {
		l.t.Fatal("refused:", job.Why)
	}
	return job.ID
}

func (l *lab) expectEnd(id string, want client.JobState) client.Job {
	l.t.Helper()
	job, err := l.Wait(l.ctx, id, func(client.Job) {})
	if l.must(err); job.State != want {
		l.t.Fatalf("the job is %+v, want it %s", job, want)
	}
	return job
}

func (l *lab) expectCode(err error, want client.Code) {
	l.t.Helper()
	if client.CodeOf(err) != want {
		l.t.Errorf("got %v, want an error with the code %s", err, want)
	}
}

// expectOnce checks that a file has so many lines, and no two the same.
func (l *lab) expectOnce(name string, want int) {
	l.t.Helper()
	lines := l.lines(name)
	if distinct := len(slices.Compact(slices.Sorted(slices.Values(lines)))); len(lines) != want || distinct != want {
		l.t.Errorf("%s has %d lines, %d of them distinct, want %d", name, len(lines), distinct, want)
	}
}

func (l *lab) expectWhy(id, task, want string) {
	l.t.Helper()
	why, err := l.Why(l.ctx, id, task)
	if text := strings.Join(why.Lines, "\n"); err != nil || !strings.Contains(text, want) {
		l.t.Errorf("why %s %s gave %q, %v; want it to say %q", id, task, text, err, want)
	}
}

// pid returns the first process id that tasks have noted in a file.
func (l *lab) pid(name string) int {
	l.t.Helper()
	l.awaitLines(name, 1)
	pid, err := strconv.Atoi(l.lines(name)[0])
	l.must(err)
	return pid
}

func hasGone(pid int) bool {
	state, _ := exec.Command("ps", "-o", "stat=", "-p", strconv.Itoa(pid)).Output()
	return len(state) == 0 || state[0] == 'Z'
}
