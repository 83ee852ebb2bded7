package staging_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/spillway/spillway/internal/controller"
	"github.com/spillway/spillway/internal/staging"
	"github.com/spillway/spillway/jobs/formats"
	"github.com/spillway/spillway/workflow"
)

// example copies one, without the folder of results that trying it may have left.
func example(t *testing.T, name, results string) string {
	t.Helper()
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS("../../examples/"+name)))
	check(t, os.RemoveAll(filepath.Join(dir, results)))
	return dir
}

// runInPlace runs a job in its own folder, as the run command does.
func (b *bed) runInPlace(file string) {
	b.t.Helper()
	job, err := formats.Read(file, "")
	check(b.t, err)
	e := controller.Entry{Terms: job.Terms, BestEffort: true}
	e.Graph, err = workflow.Build(job)
	check(b.t, err)
	e.Run, err = b.state.BeginRun(file, true)
	check(b.t, err)
	if status := b.start(e)(); status.Done != status.Tasks {
		b.t.Fatal(status.Why, b.failures)
	}
}

func expectSameAsInPlace(t *testing.T, pools, file, results string) {
	t.Helper()
	b := newBed(t, pools, staging.Options{})
	staged := b.run(file)
	b.runInPlace(file)
	want := contents(t, filepath.Join(filepath.Dir(file), results))
	if expectFiles(t, filepath.Join(staged, results), want); len(want) == 0 {
		t.Error("the job made nothing")
	}
}

func TestTheDAGManExample(t *testing.T) {
	expectSameAsInPlace(t, fourWorkers, filepath.Join(example(t, "dagman", "results"), "primes.dag"), "results")
}

func TestADAGOnASharedFolder(t *testing.T) {
	expectSameAsInPlace(t, fourWorkers, filepath.Join(folder(t, `
-- flow.dag --
JOB a a.sub
JOB b b.sub DIR sub
JOB c c.sub
SCRIPT PRE a pre.sh
PARENT a CHILD b
PARENT b CHILD c
-- pre.sh --
#!/bin/sh
echo made > made.txt
-- a.sub --
executable = /bin/cat
arguments = made.txt data/given.txt
transfer_input_files = made.txt, data
output = out/a.txt
queue
-- sub/b.sub --
executable = b.sh
transfer_input_files = ../out/a.txt
output = ../out/b.txt
queue
-- sub/b.sh --
#!/bin/sh
tr a-z A-Z < a.txt
-- c.sub --
universe = local
executable = c.sh
output = out/c.txt
queue
-- c.sh --
#!/bin/sh
cat out/a.txt out/b.txt made.txt
-- data/given.txt --
given
-- out/a.txt --
stale
`), "flow.dag"), "out")
}
