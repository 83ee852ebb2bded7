package staging_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/spillway/spillway/internal/staging"
	"github.com/spillway/spillway/internal/staging/wire"
)

type files = map[string]string

func expectFiles(t *testing.T, dir string, want files) {
	t.Helper()
	if diff := cmp.Diff(want, contents(t, dir)); diff != "" {
		t.Error(diff)
	}
}

func jobFile(t testing.TB, tasks string) string {
	t.Helper()
	return filepath.Join(folder(t, "-- job.yaml --\ntasks:"+tasks), "job.yaml")
}

func TestWhatTasksReceiveAndReturn(t *testing.T) {
	t.Setenv("AWS_SECRET_ACCESS_KEY", "hush")
	t.Setenv("SPILLWAY_TOKEN", "hush")
	for name, c := range map[string]struct {
		tasks string
		want  files
	}{
		"a program that is only named": {`
  - {id: a, run: "./bin/tool > a; sh lib/step.sh > b; cd lib && sh step.sh > ../c"}
-- bin/tool --
#!/bin/sh
echo tool
-- lib/step.sh --
echo step
`, files{"a": "tool", "b": "step", "c": "step"}},
		"folders and patterns, and no more": {`
  - {id: a, inputs: [data, 'raw/*.csv'], outputs: [seen], run: 'find . -type f ! -name seen | sort | xargs > seen'}
-- data/deep/x --
-- raw/1.csv --
-- raw/.hidden.csv --
-- raw/1.txt --
-- secret --
`, files{"seen": "./data/deep/x ./raw/1.csv"}},
		"an input is one file, and needs is all of them": {`
  - {id: a, outputs: [x, y], run: 'echo 1 > x; echo 2 > y; echo 3 > undeclared'}
  - {id: b, inputs: [x], outputs: [out/b], run: 'echo ? > out/b'}
  - {id: c, needs: [a], outputs: [out/c], run: 'echo ? > out/c'}
`, files{"x": "1", "y": "2", "out/b": "x", "out/c": "x y"}},
		"a barrier": {`
  - {id: a, each: {i: 1..5}, outputs: [a/$i], run: 'echo $i > a/$i'}
  - {id: b, each: {i: 1..3}, needs: [a], outputs: [b/$i], run: 'cat a/* | xargs > b/$i'}
`, files{"a/1": "1", "a/2": "2", "a/3": "3", "a/4": "4", "a/5": "5", "b/1": "1 2 3 4 5", "b/2": "1 2 3 4 5", "b/3": "1 2 3 4 5"}},
		"an old output is not sent": {`
  - {id: a, outputs: [out/a], run: 'echo new > out/a'}
  - {id: b, inputs: [out], outputs: [b], run: 'cat out/* | xargs > b'}
-- out/a --
old
-- out/z --
mine
`, files{"out/a": "new", "b": "new mine"}},
		"folders, links and executable bits": {`
  - {id: a, outputs: [d], run: 'mkdir -p d/empty; echo "echo hi" > d/run; chmod +x d/run; ln -s run d/link; : > d/none'}
  - {id: b, inputs: [d/link, d/empty], outputs: [b], run: 'test -d d/empty && d/link > b'}
`, files{"d/empty": "/", "d/run*": "echo hi", "d/link*": "echo hi", "d/none": "", "b": "hi"}},
		"tasks with no outputs share what their ancestors left": {`
  - {id: a, inputs: [given, kept], run: 'echo 1 > log; echo t > temp; printf X | dd of=given conv=notrunc'}
  - {id: b, needs: [a], run: 'echo 2 >> log; rm temp'}
  - {id: c, needs: [b], run: 'true'}
  - {id: d, needs: [c], run: 'echo * > seen; xargs < log > joined'}
-- given --
abc
-- kept --
same
`, files{"given": "Xbc", "log": "1\n2", "seen": "given log", "joined": "1 2"}},
		"no version of a common file is lost": {`
  - {id: a, run: 'echo a >> log'}
  - {id: b, needs: [c], run: 'echo b >> log'}
  - {id: c, needs: [a], outputs: [c], run: ': > c'}
`, files{"c": "", "log": "b", "log.task-1": "a"}},
		"a fresh directory for each attempt": {`
  - {id: a, retries: 1, run: 'echo * > seen$SPILLWAY_ATTEMPT; test $SPILLWAY_ATTEMPT = 2'}
`, files{"seen2": "*"}},
		"no secrets": {`
  - {id: a, env: {MINE: x}, run: 'env | grep -c hush > count; echo $MINE > mine; touch "$HOME/usable"'}
`, files{"count": "0", "mine": "x"}},
		"a cache that tasks cannot spoil": {`
  - {id: a, inputs: [data], outputs: [a], run: 'echo spoilt > data; for f in ../cache/*; do chmod +w $f; echo evil > $f; done; : > a'}
  - {id: b, inputs: [data, a], outputs: [b], run: 'cat data > b'}
-- data --
good
`, files{"a": "", "b": "good"}},
	} {
		t.Run(name, func(t *testing.T) {
			pools := fourWorkers
			if strings.Contains(name, "cache") {
				pools = oneWorker
			}
			expectFiles(t, newBed(t, pools, staging.Options{}).run(jobFile(t, c.tasks)), c.want)
		})
	}
}

func TestFailuresSayWhyAndReturnNothing(t *testing.T) {
	outside := folder(t, "-- private --\nsecret")
	for tasks, want := range map[string]string{
		`[{id: a, outputs: [x, y], run: 'echo > x'}]`:                              "did not write its output y",
		`[{id: a, outputs: [x], run: 'echo half > x; echo oops; false'}]`:          "exited with status 1 oops",
		`[{id: a, outputs: [x], run: 'ln -s ` + outside + `/private x'}]`:          "escapes",
		`[{id: a, outputs: [d/private], run: 'rmdir d; ln -s ` + outside + ` d'}]`: "escapes",
		`[{id: a, run: 'echo why > a.err; false'}]`:                                "the end of a.err]\nwhy",
		`[{id: a, run: 'ln -s .. up'}]`:                                            "escapes",
		`[{id: a, run: 'ln -s . loop'}]`:                                           "a link to a folder that it is in",
		`[{id: a, outputs: [x], run: 'mkfifo x'}]`:                                 "is a pipe",
		`[{id: a, image: missing.sif, run: 'echo > x'}]`:                           "no such file",
	} {
		b := newBed(t, oneWorker, staging.Options{})
		e := b.prepare(jobFile(t, " "+tasks))
		if b.start(e)(); len(b.failures) != 1 || !strings.Contains(b.failures[0], want) {
			t.Errorf("%s gave %q, want %q", tasks, b.failures, want)
		}
		expectFiles(t, b.fetch(e.Run.Job, true), files{})
	}
}

func TestPartOfACommonFileDoesNotPassForTheWhole(t *testing.T) {
	b := newBed(t, fourWorkers, staging.Options{})
	b.start(b.prepare(jobFile(t, `
  - {id: a, each: {i: 1..2}, run: 'echo $i >> all.txt'}
  - {id: b, needs: [a], run: 'wc -l all.txt > count'}`)))()
	if len(b.failures) != 1 || !strings.Contains(b.failures[0], "b reads all.txt, of which a[") {
		t.Errorf("the failures are %q", b.failures)
	}
}

func TestAWorkerGetsEachFileOnceAndAsksNothingNeedless(t *testing.T) {
	b := newBed(t, oneWorker, staging.Options{})
	b.run(jobFile(t, `
  - {id: a, each: {i: 1..200}, run: ./tool}
-- tool --
#!/bin/sh
`))
	if diff := cmp.Diff(map[string]int{"GET " + wire.Content: 1}, b.requests); diff != "" {
		t.Error(diff)
	}
	b.run(jobFile(t, ` [{id: a, outputs: [x], run: 'echo 1 > x'}, {id: b, inputs: [x], run: 'cat x'}]`))
	if got := b.count("GET", wire.Content); got != 1 {
		t.Errorf("an output was downloaded by the worker that made it: %d", got)
	}
}

func TestTransfersOutlastFaults(t *testing.T) {
	b := newBed(t, oneWorker, staging.Options{})
	var turn atomic.Int32
	b.meddle = func(w http.ResponseWriter, r *http.Request) bool {
		if b.count(r.Method, r.URL.Path) > 2 {
			return false
		}
		switch {
		case r.Method == http.MethodGet && r.URL.Path == wire.Content:
			_, _ = w.Write([]byte("evil\n"))
		case turn.Add(1)%2 == 0:
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			panic(http.ErrAbortHandler)
		}
		return true
	}
	expectFiles(t, b.run(jobFile(t, `
  - {id: a, inputs: [data], outputs: [x], run: 'echo hello; cat data > x'}
  - {id: b, needs: [a], run: 'cat x > y'}
-- data --
good
`)), files{"x": "good", "y": "good"})
}

func TestALogCanBeFollowed(t *testing.T) {
	b, signal := newBed(t, oneWorker, staging.Options{}), filepath.Join(t.TempDir(), "go")
	e := b.prepare(jobFile(t, ` [{id: a, run: 'echo first; until test -e `+signal+`; do sleep 0.05; done; echo last >&2'}]`))
	wait := b.start(e)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		if text, _ := os.ReadFile(filepath.Join(e.Run.Logs, "1-a.1.log")); string(text) == "first\n" {
			break
		} else if time.Now().After(deadline) {
			t.Fatal("the log does not arrive while the task runs")
		}
	}
	check(t, os.WriteFile(signal, nil, 0o600))
	wait()
	expectFiles(t, e.Run.Logs, files{"1-a.1.log": "first\nlast"})
}

// twoSides runs tasks with 2 CPUs in the cloud, and those that are private_only in the lab.
const twoSides = `pools:
  - {name: lab, provider: local, types: [{name: small, cpus: 1, max: 1}]}
  - {name: cloud, provider: local, max_vms: 2, egress_per_gb: 0.09, types: [{name: big, cpus: 2, price: 0.1}]}`

// testCrossings checks that only what the other side needs crosses the WAN. Count tells how many objects each side has.
func testCrossings(t *testing.T, options staging.Options, count func() (home, cloud int)) *bed {
	t.Helper()
	b := newBed(t, twoSides, options)
	file := filepath.Join(folder(t, `-- job.yaml --
budget: 5
tasks:
  - {id: a, cpus: 2, inputs: [seed], outputs: [stays, crosses], run: 'cat seed seed > stays; cat seed seed seed > crosses'}
  - {id: b, cpus: 2, inputs: [stays], outputs: [result], run: 'tr -d "\n" < stays > result'}
  - {id: c, private_only: true, inputs: [crosses], outputs: [local], run: 'xargs < crosses > local'}
-- seed --
s
`), "job.yaml")
	e := b.prepare(file)
	if status := b.start(e)(); status.Done != 3 {
		t.Fatal(status.Why, b.failures)
	}
	if home, cloud := count(); home != 3 || cloud != 4 {
		t.Errorf("home has %d objects, want seed, crosses and local; the cloud has %d, want seed, stays, crosses and result", home, cloud)
	}
	expectFiles(t, b.fetch(e.Run.Job, false), files{"result": "ss", "local": "s s s"})
	if home, _ := count(); home != 4 {
		t.Errorf("home has %d objects, want result as well", home)
	}
	expectFiles(t, b.fetch(e.Run.Job, true), files{"result": "ss", "local": "s s s", "stays": "s\ns", "crosses": "s\ns\ns"})

	check(t, b.depot.Expire(t.Context(), time.Now().Add(2*staging.UploadsKept)))
	if home, cloud := count(); home != 5 || cloud != 4 {
		t.Errorf("files of a job on record have expired: %d and %d are left", home, cloud)
	}
	check(t, b.state.Expire(e.Run.Job))
	check(t, b.depot.Expire(t.Context(), time.Now()))
	if home, cloud := count(); home != 1 || cloud != 1 {
		t.Errorf("%d and %d objects are left, want only the upload", home, cloud)
	}
	check(t, b.depot.Expire(t.Context(), time.Now().Add(2*staging.UploadsKept)))
	if home, cloud := count(); home+cloud != 0 {
		t.Errorf("%d and %d objects never expire", home, cloud)
	}
	return b
}

func countFiles(t *testing.T, dir string) (n int) {
	t.Helper()
	for name, text := range contents(t, dir) {
		if text != "/" && filepath.Base(name) != "format" {
			n++
		}
	}
	return n
}

func TestFilesCrossTheWANOnlyWhenNeeded(t *testing.T) {
	home, cloud := t.TempDir(), t.TempDir()
	options := staging.Options{Home: "file://" + home, Pools: map[string]string{"cloud": "file://" + cloud}}
	testCrossings(t, options, func() (int, int) { return countFiles(t, home), countFiles(t, cloud) })
}

func TestAPoolWithNoStoreSendsEverythingHome(t *testing.T) {
	home := t.TempDir()
	b := newBed(t, twoSides, staging.Options{Home: "file://" + home})
	e := b.prepare(jobFile(t, ` [{id: a, cpus: 2, outputs: [x], run: 'echo 1 > x'}, {id: b, cpus: 2, inputs: [x], outputs: [y], run: 'cat x x > y'}]
budget: 5`))
	if b.start(e)(); countFiles(t, home) != 2 {
		t.Errorf("home has %q", contents(t, home))
	}
	expectFiles(t, b.fetch(e.Run.Job, false), files{"x": "1", "y": "1\n1"})
}

// testParts passes a file of several parts from home to the cloud and back.
func testParts(t *testing.T, options staging.Options) {
	t.Helper()
	staging.SetPartSize(t, 4)
	expectFiles(t, newBed(t, twoSides, options).run(jobFile(t, `
  - {id: a, cpus: 2, inputs: [seed], outputs: [x], run: 'tr a-z A-Z < seed > x'}
  - {id: b, private_only: true, inputs: [x], outputs: [y], run: 'echo $(cat x)! > y'}
budget: 5
-- seed --
eleven long
`)), files{"x": "ELEVEN LONG", "y": "ELEVEN LONG!"})
}

func TestAFileInParts(t *testing.T) {
	testParts(t, staging.Options{Pools: map[string]string{"cloud": "file://" + t.TempDir()}})
}
