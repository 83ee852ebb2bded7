package dagman_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/formats/dagman"
	"github.com/spillway/spillway/jobs/source"
)

// FuzzRead checks that any DAG gives an error with a place, or scripts that the shell can parse.
func FuzzRead(f *testing.F) {
	f.Add("JOB A a.sub DIR .\nJOB B a.sub NOOP\nPARENT A CHILD B\nVARS A APPEND arguments=\"$(RETRY) \\\"\\\"\"\nRETRY A 1 UNLESS-EXIT 2")
	f.Add("SPLICE S s\nSUBDAG EXTERNAL D s\nSCRIPT DEFER 1 2 DEBUG f ALL POST D x $RETURN\nENV SET A=1\nMAXJOBS c 1")
	f.Add("FINAL F {\nexecutable = a\ninitialdir = $(Process)\ntransfer_output_remaps = \"a=b\"\nmax_retries = 1\nqueue 2\n}")
	dir := unpack(f, plainSubmit+"-- s --\nJOB X a.sub")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "/") || strings.Contains(text, "..") {
			t.Skip("it could name any file on this machine")
		}
		job, err := dagman.Read(&source.File{Path: filepath.Join(dir, "f.dag"), Text: []byte(text)})
		if err != nil {
			if _, placed := errors.AsType[*jobs.Error](err); !placed {
				t.Fatal(err)
			}
			return
		}
		for _, task := range job.Tasks[:min(len(job.Tasks), 3)] {
			sh := exec.Command("/bin/sh", "-n", "-c", task.Run)
			sh.Stderr = os.Stderr
			if err := sh.Run(); err != nil || task.Run == "" && job.Obstacles == nil {
				t.Fatalf("%v: %q", err, task.Run)
			}
		}
	})
}
