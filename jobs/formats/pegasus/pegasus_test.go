package pegasus_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/formats/internal/readtest"
	"github.com/spillway/spillway/jobs/formats/pegasus"
	"github.com/spillway/spillway/jobs/source"
)

var read = readtest.Reader(pegasus.Read)

const words = `pegasus: "5.0"
profiles: {env: {A: workflow, B: workflow, C: workflow}}
replicaCatalog:
  replicas:
  - {lfn: in/my text, pfns: [{site: local, pfn: data/raw.txt}]}
transformationCatalog:
  transformations:
  - name: sh
    sites: [{name: local, pfn: /bin/sh, type: installed, profiles: {env: {C: catalog}}}]
jobs:
- type: job
  id: first
  name: sh
  arguments: [show.sh, in/my text, -n 007, 1.10, no, "'a b'", "$HOME;*", "''"]
  stdout: shown
  profiles: {env: {B: job, C: job}}
  uses:
  - {lfn: show.sh, type: input}
  - {lfn: in/my text, type: input}
  - {lfn: absent, type: input, optional: true}
  - {lfn: extra, type: output, optional: true}
- {type: job, id: second, name: sh, arguments: [-c, "'cat - extra'"], stdin: shown, stdout: result}
jobDependencies:
- {id: first, children: [second]}
`

const wordsData = `-- show.sh --
cat "$1"; printf '[%s]' "$@" $A $B $C
-- data/raw.txt --
raw
`

func edited(old, with string) string {
	return "-- w.yml --\n" + strings.Replace(words, old, with, 1) + wordsData
}

func TestRuns(t *testing.T) {
	for _, name := range []string{"name: sh", "name: &anchor sh"} { // streamed, and parsed as a whole
		job := read.Must(t, edited("name: sh", name))
		readtest.Equal(t, readtest.Outline(job), []string{"first[]", "second[first]"})
		readtest.Equal(t, job.Tasks[0].Inputs, []jobs.File{{Path: "show.sh", Bytes: 38}, {Path: "data/raw.txt", Bytes: 4}})
		readtest.Equal(t, readtest.Run(t, job, "result"),
			"raw\n[in/my text][-n][007][1.10][no][a b][$HOME;*][][workflow][job][catalog]")
	}
}

func TestObstacles(t *testing.T) {
	for _, c := range []struct{ old, with, want string }{
		{"name: sh", "name: other", `w.yml:11: no catalog gives an executable for the transformation "sh"`},
		{"/bin/sh", "https://me:secret@far/sh", `w.yml:9: the executable of "sh" is at a remote URL (https://)`},
		{"/bin/sh, type: installed", "/no/sh, type: stageable", "is not at /no/sh"},
		{"/bin/sh", "'${SPILLWAY_UNSET}/sh'", "${SPILLWAY_UNSET}, which is not set"},
		{"type: installed", "container: box", `needs the container "box"`},
		{"data/raw.txt", "s3://far/raw", `w.yml:11: the input "in/my text" is at a remote URL (s3://)`},
		{"lfn: in/my text, pfns", "lfn: show.sh, pfns", "a different file has its name"},
		{"show.sh, type: input", "show.sh, type: inout", "would be changed in its only copy"},
		{"stdout: shown", "stdout: ../shown", `"../shown" lies outside`},
		{"no,", `"it's",`, `the arguments of job "first" have an unmatched '`},
		{"env: {B: job, C: job}", "dagman: {PRE: /bin/check}", `w.yml:16: the dagman profile "PRE": it is not supported`},
		{"env: {B: job, C: job}", "condor: {request_memory: 2 * Cpus}", "not an amount of memory"},
		{"stdout: shown", "hooks: {shell: [{_on: end, cmd: mail}]}", "w.yml:15: notifications (hooks)"},
		{"stdout: shown", "stdot: shown", `w.yml:15: the key "stdot"`},
	} {
		readtest.Blocked(t, read.Must(t, edited(c.old, c.with)), c.want)
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct{ old, with, want string }{
		{"[second]", "[third]", `w.yml:24: "first" has the child "third"`},
		{"id: second", "id: first", `w.yml:22: the id "first" is already used`},
		{"  id: first\n", "", "w.yml:11: this entry has no id"},
		{"type: job", "type: task", `has the type "task"`},
		{"{env: {B: job, C: job}}", "[env]", "profiles are written as"},
		{"[second]}", "[second", "not valid YAML"},
		{"jobs:", "x-jobs:", "no jobs"},
	} {
		read.Refuses(t, edited(c.old, c.with), c.want)
	}
}

func TestProfilesAndCatalogsBeside(t *testing.T) {
	t.Setenv("TOOLS", "/opt/tools")
	job := read.Must(t, `-- w.yml --
profiles: {dagman: {db.maxjobs: 2}}
jobs:
- id: a
  name: fit
  arguments: ['${HOME}']
  profiles:
    pegasus: {cores: 4, gpus: 1, memory: 2 GB, runtime: 90, label: ignored}
    dagman: {RETRY: 3, CATEGORY: DB, priority: -5}
- {id: b, name: fit, profiles: {condor: {request_memory: 512}, dagman: {category: free}}}
-- transformations.yml --
transformations:
- {name: fit, sites: [{name: pool, pfn: '${TOOLS}/fit', type: installed, container: box}]}
containers:
- {name: box, type: docker, image: 'docker:///lab/fit:2'}
-- sites.yml --
sites:
- {name: pool, profiles: {env: {LANG: C}}}
`)
	readtest.Equal(t, job.Tasks[0], jobs.Task{
		ID: "a", Kind: "fit", At: jobs.Position{File: "w.yml", Line: 3}, Run: "/opt/tools/fit '${HOME}'", Image: "lab/fit:2",
		Env: []jobs.Var{{Name: "LANG", Value: "C"}}, Resources: jobs.Resources{CPUs: 4, GPUs: 1, Memory: 2 << 30},
		Runtime: 90 * time.Second, HasRuntime: true, Retries: 3, Priority: -5, Group: "db",
	})
	readtest.Equal(t, fmt.Sprintln(job.Tasks[1].Memory, job.Tasks[1].Group, job.Limits, job.Obstacles), "536870912  map[db:2] []\n")
	readtest.Equal(t, job.Warnings, []string{"w.yml: 1 ${VARIABLE} in arguments or env left as text"})
}

func TestRecognise(t *testing.T) {
	for text, want := range map[string]bool{
		words: true, "name: a\rpegasus: 5\r": true,
		"---\n  jobs: []\n  'pegasus' : 5.0\n": true, `{"pegasus": "5.0", "jobs": []}`: true,
		"tasks:\n- id: a\n  env:\n    pegasus: 1\n": false, "pegasus-plan w.yml\n": false,
	} {
		if got := pegasus.Recognise(&source.File{Text: []byte(text)}); got != want {
			t.Errorf("Recognise(%q) = %v", text, got)
		}
	}
}

func FuzzRead(f *testing.F) { read.Fuzz(f, words) }

func ExampleRead() {
	job, err := pegasus.Read(&source.File{Path: "workflow.yml", Text: []byte(`pegasus: "5.0"
transformationCatalog:
  transformations:
  - {name: ls, sites: [{name: local, type: installed, pfn: /bin/ls}]}
jobs:
- {type: job, id: list, name: ls, arguments: [-l, /], stdout: listing.txt}
`)})
	if err == nil {
		fmt.Println(job.Tasks[0].Run)
	}
	// Output: /bin/ls -l / > listing.txt
}
