// Package readtest helps to test the readers of imported formats.
package readtest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/source"
)

// A Reader is a format's Read function.
type Reader func(*source.File) (*jobs.Job, error)

// Try unpacks a txtar archive in a new current folder, with $DIR standing for that folder's path,
// and reads the first file.
func (read Reader) Try(t *testing.T, archive string) (*jobs.Job, error) {
	t.Helper()
	dir := t.TempDir()
	t.Chdir(dir)
	files := txtar.Parse([]byte(strings.ReplaceAll(archive, "$DIR", dir)))
	if err := txtar.Write(files, dir); err != nil {
		t.Fatal(err)
	}
	f, err := source.Read(files.Files[0].Name)
	if err != nil {
		t.Fatal(err)
	}
	return read(f)
}

// Must is like Try, for an archive that has to be readable.
func (read Reader) Must(t *testing.T, archive string) *jobs.Job {
	t.Helper()
	job, err := read.Try(t, archive)
	if err != nil {
		t.Fatal(err)
	}
	return job
}

// Refuses checks that an archive is bad input, with want in the message.
func (read Reader) Refuses(t *testing.T, archive, want string) {
	t.Helper()
	_, err := read.Try(t, archive)
	if fault, ok := errors.AsType[*jobs.Error](err); !ok || !strings.Contains(fault.Error(), want) {
		t.Errorf("got the error %v, want bad input with %q", err, want)
	}
}

// Fuzz checks that any text is either bad input or a job whose tasks make sense.
func (read Reader) Fuzz(f *testing.F, seeds ...string) {
	f.Helper()
	for _, seed := range seeds {
		f.Add([]byte(seed))
	}
	path := filepath.Join(f.TempDir(), "workflow")
	f.Fuzz(func(t *testing.T, text []byte) {
		job, err := read(&source.File{Path: path, Text: text})
		if _, bad := errors.AsType[*jobs.Error](err); bad {
			return
		}
		if err != nil || len(job.Tasks) == 0 || len(job.Warnings) > 1 {
			t.Fatalf("got %+v, %v", job, err)
		}
		for _, task := range job.Tasks {
			if task.ID == "" || task.CPUs < 1 || task.Memory < 0 || task.Runtime < 0 || task.Arrival < 0 ||
				task.Run == "" && len(job.Obstacles) == 0 {
				t.Fatalf("got the task %+v", task)
			}
		}
	})
}

// Equal checks that two values are the same.
func Equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

// Outline lists each task's id and needs.
func Outline(job *jobs.Job) []string {
	lines := make([]string, len(job.Tasks))
	for i, task := range job.Tasks {
		lines[i] = fmt.Sprint(task.ID, task.Needs)
	}
	return lines
}

// Blocked checks that one of a job's obstacles has want in its message.
func Blocked(t *testing.T, job *jobs.Job, want string) {
	t.Helper()
	if !slices.ContainsFunc(job.Obstacles, func(o *jobs.Error) bool { return strings.Contains(o.Error(), want) }) {
		t.Errorf("got the obstacles %v, want one with %q", job.Obstacles, want)
	}
}

// Run runs a job's tasks in the order listed, in the current folder, and returns a file's content.
func Run(t *testing.T, job *jobs.Job, result string) string {
	t.Helper()
	if len(job.Obstacles) > 0 {
		t.Fatal(job.Obstacles)
	}
	for _, task := range job.Tasks {
		shell := exec.CommandContext(t.Context(), "/bin/sh", "-c", task.Run)
		shell.Env = os.Environ()
		for _, v := range task.Env {
			shell.Env = append(shell.Env, v.Name+"="+v.Value)
		}
		if output, err := shell.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", task.Run, err, output)
		}
	}
	text, err := os.ReadFile(result)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
