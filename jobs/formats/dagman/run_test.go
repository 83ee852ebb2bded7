package dagman_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"
	"pgregory.net/rapid"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/formats/dagman"
	"github.com/spillway/spillway/jobs/source"
)

// unpack writes the files of an archive to a new folder. Those named *.sh can be executed.
func unpack(t testing.TB, archive string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "café a=b")
	for _, f := range txtar.Parse([]byte(archive)).Files {
		path, mode := filepath.Join(dir, f.Name), os.FileMode(0o644)
		if strings.HasSuffix(f.Name, ".sh") {
			mode = 0o755
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, f.Data, mode); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func read(path string) (*jobs.Job, error) {
	file, err := source.Read(path)
	if err != nil {
		return nil, err
	}
	return dagman.Read(file)
}

// mustRead reads main.dag, which is the text before the archive's first file.
func mustRead(t testing.TB, archive string) *jobs.Job {
	t.Helper()
	job, err := read(filepath.Join(unpack(t, "-- main.dag --\n"+archive), "main.dag"))
	if err != nil {
		t.Fatal(err)
	}
	return job
}

// runInOrder runs each task whose parents succeeded, with its retries, and lists how they ended.
func runInOrder(t *testing.T, job *jobs.Job) string {
	status := map[string]int{}
	ready := func(task jobs.Task) bool {
		_, ran := status[task.ID]
		return !ran && !slices.ContainsFunc(task.Needs, func(id string) bool { s, ok := status[id]; return !ok || s != 0 })
	}
	scratch := t.TempDir()
	var report strings.Builder
	for i := slices.IndexFunc(job.Tasks, ready); i >= 0; i = slices.IndexFunc(job.Tasks, ready) {
		task := job.Tasks[i]
		for retry := 0; retry == 0 || retry <= task.Retries && status[task.ID] != 0; retry++ {
			sh := exec.Command("/bin/sh", "-c", task.Run)
			sh.Dir, sh.Env = job.Dir, append(os.Environ(), fmt.Sprint("SPILLWAY_RETRY=", retry), "TMPDIR="+scratch)
			for _, v := range task.Env {
				sh.Env = append(sh.Env, v.Name+"="+v.Value)
			}
			out, err := sh.CombinedOutput()
			t.Logf("%s: %v\n%s\n%s", task.ID, err, task.Run, out)
			status[task.ID] = sh.ProcessState.ExitCode()
		}
		fmt.Fprintln(&report, task.ID, status[task.ID])
	}
	if left, _ := os.ReadDir(scratch); len(left) > 0 {
		t.Errorf("scratch folders are left: %v", left)
	}
	return report.String()
}

// TestRun runs each workflow in testdata/run. Files under want/ must then be in its folder, those
// under not/ must not, and "statuses" lists the nodes that ran.
func TestRun(t *testing.T) {
	t.Setenv("LAB_ONE", "1 2")
	t.Setenv("LAB_TWO", "2")
	paths, _ := filepath.Glob("testdata/run/*.txtar")
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			job := mustRead(t, string(text))
			if job.Obstacles != nil {
				t.Fatal(job.Obstacles)
			}
			statuses := runInOrder(t, job)
			for _, f := range txtar.Parse(text).Files {
				kind, name, _ := strings.Cut(f.Name, "/")
				got, err := os.ReadFile(filepath.Join(job.Dir, name))
				if kind == "statuses" {
					got, err = []byte(statuses), nil
				}
				if diff := cmp.Diff(string(f.Data), string(got)); (kind == "want" || kind == "statuses") && (err != nil || diff != "") {
					t.Errorf("%s: %v (-want +got):\n%s", f.Name, err, diff)
				}
				if kind == "not" && !os.IsNotExist(err) {
					t.Errorf("%s exists", name)
				}
			}
		})
	}
}

func TestTextStaysText(t *testing.T) {
	dir := unpack(t, "-- show.sh --\n#!/bin/sh\nprintf '[%s]' \"$@\" \"$TEXT\"\n")
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.RuneFrom([]rune("a é'\"\\`$;&|<>*?~#!{}[]=-%\t)"))).Draw(t, "text")
		escaped := strings.NewReplacer(`'`, `''`, `"`, `\"\"`, `\`, `\\`, "$", "$(DOLLAR)").Replace(text)
		dag := "JOB A {\nexecutable = show.sh\narguments = \"'$(x)'\"\nenvironment = \"TEXT='$(x)'\"\n}\nVARS A x=\"" + escaped + `"`
		job, err := dagman.Read(&source.File{Path: filepath.Join(dir, "a.dag"), Text: []byte(dag)})
		if err != nil || job.Obstacles != nil {
			t.Fatal(err, job)
		}
		sh := exec.Command("/bin/sh", "-c", job.Tasks[0].Run)
		sh.Dir = dir
		if out, err := sh.CombinedOutput(); string(out) != "["+text+"]["+text+"]" {
			t.Fatalf("%s\ngave %q, %v", job.Tasks[0].Run, out, err)
		}
	})
}
