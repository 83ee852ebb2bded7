package wfformat_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/formats/internal/readtest"
	"github.com/spillway/spillway/jobs/formats/wfformat"
	"github.com/spillway/spillway/jobs/source"
)

var read = readtest.Reader(wfformat.Read)

const split = `{"name": "pair", "schemaVersion": "1.6", "workflow": {
"specification": {"metrics": {"numberOfTasks": 2}, "tasks": [
  {"name": "cut_ID01", "id": "cut_ID01", "parents": [], "children": ["fit_ID02", "fit_ID02"], "outputFiles": ["f"]},
  {"name": "fit_ID02", "id": "fit_ID02", "parents": [], "children": [], "inputFiles": ["f"]}],
 "files": [{"id": "f", "sizeInBytes": 9007199254740993}]},
"execution": {"tasks": [{"id": "cut_ID01", "runtimeInSeconds": 1.000000001, "coreCount": 2.0, "memoryInBytes": 5e3,
  "command": {"program": "cut", "arguments": ["a b", 1.10]}}]}}}`

const inline = `{"name": "pair", "schemaVersion": 1.2, "workflow": {"jobs": [

  {"name": "cut_ID01", "id": "ID01", "runtime": "1.000000001", "cores": 2, "memory": 5,
   "command": {"program": "cut", "arguments": ["a b", "1.10"]}, "files": [{"link": "output", "name": "f", "size": 9007199254740993}]},
  {"name": "fit_ID02", "id": "ID02", "parents": ["cut_ID01", "ID01"], "files": [{"link": "INPUT", "name": "f", "size": 9007199254740993}]}]}}`

func TestBothLayoutsGiveTheSameJob(t *testing.T) {
	f := []jobs.File{{Path: "f", Bytes: 9007199254740993}}
	for text, secondLine := range map[string]int{split: 4, inline: 5} {
		job := read.Must(t, "-- w.json --\n"+text)
		readtest.Equal(t, job.Tasks, []jobs.Task{
			{
				ID: "cut_ID01", Kind: "cut", At: jobs.Position{File: "w.json", Line: 3}, Run: "cut 'a b' 1.10", Outputs: f,
				Resources: jobs.Resources{CPUs: 2, Memory: 5000}, Runtime: 1_000_000_001, HasRuntime: true,
			},
			{
				ID: "fit_ID02", Kind: "fit", At: jobs.Position{File: "w.json", Line: secondLine}, Inputs: f,
				Needs: []string{"cut_ID01"}, Resources: jobs.Resources{CPUs: 1},
			},
		})
		readtest.Blocked(t, job, "ran on other machines")
	}
}

func TestRepairsMakeOneWarning(t *testing.T) {
	job := read.Must(t, `-- w.json --
{"workflow": {"tasks": [{"name": "a", "id": "1", "runtime": -1, "files": [{"link": "input", "name": "f", "size": -3}]},
{"name": "a", "id": "2", "runtime": -2, "parents": ["1"]}]}}`)
	readtest.Equal(t, job.Warnings, []string{"w.json: 1 negative size read as 0, 2 negative runtimes read as 0"})
	readtest.Equal(t, readtest.Outline(job), []string{"1[]", "2[1]"})
	readtest.Blocked(t, job, "has no commands")
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct{ old, with, want string }{
		{`"1.6"`, `"2.0"`, "WfFormat 2.0 is not supported"},
		{`"id": "fit_ID02"`, `"id": "cut_ID01"`, `w.json:4: the id "cut_ID01" is already used at w.json:3`},
		{`"children": []`, `"children": ["gone"]`, `w.json:4: "fit_ID02" has the child "gone"`},
		{`"children": []`, `"children": 3`, "w.json:4: /workflow/specification/tasks/1/children has the wrong type"},
		{"9007199254740993", `"big"`, `w.json:5: /workflow/specification/files/0/sizeInBytes: "big" is not a number`},
		{"1.000000001", "1e30", "100 years"},
		{"}]}}}", "", "not valid JSON"},
		{`{"numberOfTasks": 2}`, strings.Repeat("[", 20_000), "max depth"},
		{`"specification"`, `"other"`, "no tasks"},
	} {
		read.Refuses(t, "-- w.json --\n"+strings.Replace(split, c.old, c.with, 1), c.want)
	}
}

func FuzzRead(f *testing.F) { read.Fuzz(f, split, inline) }

func ExampleRead() {
	job, err := wfformat.Read(&source.File{Path: "run.json", Text: []byte(`{"schemaVersion": "1.5", "workflow": {
		"specification": {"tasks": [{"id": "split", "children": ["count"]}, {"id": "count"}]},
		"execution": {"tasks": [{"id": "count", "runtimeInSeconds": 90}]}}}`)})
	if err == nil {
		fmt.Println(job.Tasks[1].ID, job.Tasks[1].Needs, job.Tasks[1].Runtime)
	}
	// Output: count [split] 1m30s
}
