package jobfile_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/formats/jobfile"
	"github.com/spillway/spillway/jobs/source"
)

func Example() {
	job, _ := jobfile.Read(&source.File{Path: "job.yaml", Text: []byte(`
env: {OUT: index, SEED: 1}
defaults: {retries: 2}
tasks:
  - id: index
    each: {field: 08..09}
    run: stars index "$field"
    outputs: [$OUT/$field.csv]
  - id: rank
    env: {SEED: 007}
    retries: 0
    outputs: [$OUT/$$best.csv]
`)})
	for _, entry := range job.Tasks {
		for k := range entry.Len() {
			task := entry.Instance(k)
			fmt.Println(task.At, task.ID, task.Env, task.Outputs[0].Path, task.Retries)
		}
	}
	// Output:
	// job.yaml:5 index[08] [{OUT index} {SEED 1} {field 08}] index/08.csv 2
	// job.yaml:5 index[09] [{OUT index} {SEED 1} {field 09}] index/09.csv 2
	// job.yaml:9 rank [{OUT index} {SEED 007}] index/$best.csv 0
}

// describe reads a job in the working directory, and gives its first entry's variables or the error.
func describe(t *testing.T, text string) string {
	t.Helper()
	job, err := jobfile.Read(&source.File{Path: "job.yaml", Text: []byte(text)})
	if err != nil {
		if bad, ok := errors.AsType[*jobs.Error](err); !ok || bad.At.File == "" {
			t.Errorf("%q gives an error with no place: %v", text, err)
		}
		return err.Error()
	}
	var rows []string
	for k := range min(job.Tasks[0].Len(), 100) {
		var row []string
		for _, v := range job.Tasks[0].Instance(k).Env {
			row = append(row, v.Name+"="+v.Value)
		}
		rows = append(rows, strings.Join(row, " "))
	}
	return strings.Join(append(rows, job.Warnings...), " | ") + "."
}

func expect(t *testing.T, text, want string) {
	t.Helper()
	if got := describe(t, text); !strings.HasPrefix(got, want) {
		t.Errorf("%q\n gives %s\n  want %s", text, got, want)
	}
}

func save(t *testing.T, path, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func TestSweeps(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"d/b.fits", "d/a é.fits", "d/.hidden.fits", "d/e/c.fits"} {
		save(t, name, "")
	}
	for each, want := range map[string]string{
		"{n: 1..3}":                        "n=1 | n=2 | n=3.",
		"{n: 1..-1}":                       "n=1 | n=0 | n=-1.",
		"{n: 009..10}":                     "n=009 | n=010.",
		"{n: 0..10..4}":                    "n=0 | n=4 | n=8.",
		"{n: 0.1..0.3 step 0.1}":           "n=0.1 | n=0.2 | n=0.3.",
		"{v: [007, 1.10, no, '1..2']}":     "v=007 | v=1.10 | v=no | v=1..2.",
		"{a: 1..2, b: [x, y]}":             "a=1 b=x | a=1 b=y | a=2 b=x | a=2 b=y.",
		"[{a: 1, b: x}, {b: y, a: 2}]":     "a=1 b=x | a=2 b=y.",
		"{f: d/*.fits}":                    "f=d/a é.fits | f=d/b.fits.",
		"{f: d/**/c.*}":                    "f=d/e/c.fits.",
		"{f: d/e/../b*}":                   "f=d/b.fits.",
		"{f: d/*.txt}":                     "job.yaml:3: each f: no file matches",
		"{f: rows.csv}":                    "job.yaml:3: each f: expected a range",
		"{rows: rows.csv}":                 "job.yaml:3: cannot read the rows",
		"1..3":                             "job.yaml:3: each needs a name",
		"{n: [1..3]}":                      "job.yaml:3: 1..3 is in a list",
		"{n: []}":                          "job.yaml:3: there are no values",
		"{n: [a, a]}":                      `job.yaml:3: "a" repeats line 3`,
		"{n: 1..5 step 0}":                 "job.yaml:3: each n: 1..5 step 0 never reaches",
		"{n: 0.1..0.5}":                    "job.yaml:3: each n: 0.1..0.5 needs a step",
		"{n: 1..99999999999}":              "job.yaml:3: each n: 1..99999999999 has more than the limit",
		"{a: 1..9999, b: 1..9999}":         "job.yaml:3: this makes more than the limit",
		"{my-n: 1..2}":                     `job.yaml:3: "my-n" cannot name a variable`,
		"{PATH: [a]}":                      "job.yaml:3: a sweep cannot set PATH",
		"{a: [1], rows: [{a: 2, b: 3}]}":   "job.yaml:3: the sweep sets a twice",
		"[{a: 1, b: x}, {a: 2, other: y}]": "job.yaml:3: each row needs the keys of the first",
	} {
		expect(t, "tasks:\n- id: t\n  each: "+each, want)
	}
}

const csvJob = "tasks:\n- id: t\n  each: {rows: rows.csv}\n  run: fit $star ${mag}\n"

func TestCSVAsPeopleSaveIt(t *testing.T) {
	t.Chdir(t.TempDir())
	const clean = "star=M 31 mag=1.10 | star=é mag=007."
	for text, want := range map[string]string{
		"star,mag\nM 31,1.10\né,007":                              clean,
		"\ufeffStar,MAG\r\n\"M 31\",1.10\r\n,\r\n\r\né,007\r\n":   clean,
		"star;mag\rM 31;1.10\ré;007\r":                            clean,
		"sep=;\nstar;mag\nM 31;1.10\né;007\n":                     clean,
		"star\tmag\nM 31\t1.10\né\t007\n":                         clean,
		"Stars, by night\n\nstar, mag,,\nM 31 , 1.10,,\né, 007,,": clean,
		",star,mag\n0,M 31,1.10\n1,é,007\n":                       clean,
		"# a\nstar,mag\nM 31,1.10\n# b\nstar,mag\né,007\n":        clean,
		"star;mag\na,b;1,5\n":                                     "star=a,b mag=1,5.",
		"star,Période (d),2mass\na,1,2\n":                         "star=a Periode_d=1 _2mass=2.",
		"star\na;b\n":                                             "star=a;b.",
		"star,mag\na,1\nb,\n":                                     "star=a mag=1 | star=b mag= | rows.csv:3: $mag is empty",
		"a,b\nc,d\n":                                              `a=c b=d | job.yaml:3: task "t" mentions none`,
		"a,1\nb,2\n":                                              "rows.csv:1: expected a header",
		"a,b\nstar,d\ne,f\n":                                      "rows.csv:2: the header may be this line or line 1",
		"star,mag\na,1,5\n":                                       "rows.csv:2: the header on line 1 has 2 columns, but this row has 3",
		"star,,mag\na,b,1\n":                                      "rows.csv:2: column 2 has a value, but no name",
		"star,ra,mag\na,1,2\nTotal,,2\n":                          "rows.csv:3: this looks like a spreadsheet's row of totals",
		"star,mag\n\"a,1\nb,2\n":                                  "rows.csv:2: not valid CSV",
		"star,mag\n\xe9,1\n":                                      "rows.csv:2: the text is not UTF-8",
		"star,mag\n":                                              "rows.csv: there are no values",
	} {
		save(t, "rows.csv", text)
		expect(t, csvJob, want)
	}
}

func TestFaultsNameTheirLineAndCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                                       "job.yaml: expected a job",
		"name: a\n":                              "job.yaml:1: the job has no tasks",
		"tasks:\n  a: {run: b}\n":                "job.yaml:1: tasks: expected a list",
		"name: a\ndeadlin: 2h\n":                 `job.yaml:2: unknown key "deadlin" in a job; did you mean "deadline"?`,
		"tasks:\n- {id: a, rnu: x}\n":            `job.yaml:2: unknown key "rnu" in a task; did you mean "run"?`,
		"budget: 5\nBudget: 50\n":                `job.yaml:2: a job has the key "Budget" twice`,
		"budget: -1\n":                           `job.yaml:1: budget: "-1" is negative`,
		"defaults: {run: a}\n":                   `job.yaml:1: unknown key "run" in the defaults`,
		"limits: {db: 0}\n":                      `job.yaml:1: the limit of "db": must be at least 1`,
		"tasks:\n- run: a\n":                     "job.yaml:2: a task needs an id",
		"tasks:\n- id: a\n  cpus: 1.5\n":         `job.yaml:3: cpus: "1.5" is not a whole number`,
		"tasks:\n- id: a\n  memory: 512\n":       `job.yaml:3: memory: "512" needs a unit`,
		"tasks:\n- id: a\n  run: [a, b]\n":       "job.yaml:3: expected one value",
		"tasks:\n- id: a\n  run: \"a\\0\"\n":     `job.yaml:3: run: "a\x00" holds a NUL`,
		"tasks:\n- id: a\n  env: {A=B: c}\n":     `job.yaml:3: "A=B" cannot name a variable`,
		"tasks:\n- id: a\n  inputs: [$x]\n":      `job.yaml:2: in the path "$x" of task "a": $x is not set`,
		"tasks:\n- id: a\n  inputs: [{size: 1}]": "job.yaml:3: a file needs a path",
		"tasks:\n- id: a\n  abort_on: {}\n":      "job.yaml:3: abort_on needs a code",
	} {
		expect(t, text, want)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(csvJob, "title\nstar;mag\na;\"1\"\n")
	f.Add("x-a: &a {cpus: 2}\ntasks:\n- {<<: *a, id: t, each: {n: 01..9..2, m: [a]}, inputs: ['${n%1}']}", "")
	f.Add(`{"deadline": "2h", "tasks": [{"id": 1, "each": [{"a": 1}], "abort_on": {"code": 1}}]}`, "")
	f.Fuzz(func(t *testing.T, job, rows string) {
		if strings.ContainsAny(job, `/\`) || strings.Contains(job, "dir") {
			t.Skip("it might read outside its folder")
		}
		t.Chdir(t.TempDir())
		save(t, "rows.csv", rows)
		describe(t, job)
	})
}
