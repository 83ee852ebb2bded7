package wfformat_test

import (
	"bytes"
	"io"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"pgregory.net/rapid"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/formats/internal/readtest"
	"github.com/spillway/spillway/jobs/formats/wfformat"
	"github.com/spillway/spillway/jobs/source"
)

// export draws a run whose names are awkward and collide once cleaned, and writes it.
func export(t *rapid.T) (wfformat.Run, *source.File) {
	name := rapid.StringOfN(rapid.SampledFrom([]rune("a2[]_- /é.")), 1, 4, -1)
	run := wfformat.Run{Start: time.Unix(1e9, 0), Makespan: time.Hour}
	for i, id := range rapid.SliceOfNDistinct(name, 1, 12, rapid.ID).Draw(t, "ids") {
		task := wfformat.Task{ID: id, Kind: name.Draw(t, "kind"), Outputs: []jobs.File{{Path: id, Bytes: int64(i)}}}
		if i > 0 {
			parent := run.Tasks[rapid.IntRange(0, i-1).Draw(t, "parent")]
			task.Parents, task.Inputs = []string{parent.ID, parent.ID}, []jobs.File{{Path: parent.ID}}
		}
		if rapid.Bool().Draw(t, "ran") {
			task.Start, task.Machine, task.Command = run.Start, name.Draw(t, "machine"), "fit a > b"
			task.Runtime = time.Duration(rapid.Int64Range(0, 1e15).Draw(t, "runtime"))
			task.Resources = jobs.Resources{CPUs: 2, Memory: 1 << 30}
		}
		run.Tasks = append(run.Tasks, task)
	}
	var text bytes.Buffer
	if err := wfformat.Write(&text, run); err != nil {
		t.Fatal(err)
	}
	return run, &source.File{Text: text.Bytes()}
}

func TestExportReadsBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		run, file := export(t)
		job, err := wfformat.Read(file)
		if err != nil || !wfformat.Recognise(file) || len(job.Tasks) != len(run.Tasks) || job.Warnings != nil {
			t.Fatalf("got %+v, %v", job, err)
		}
		for i, want := range run.Tasks {
			got := job.Tasks[i]
			if got.Kind != want.Kind || got.Run != want.Command || got.Runtime != want.Runtime ||
				got.HasRuntime == want.Start.IsZero() || got.Memory != want.Memory || got.Outputs[0].Bytes != int64(i) {
				t.Fatalf("wrote %+v, read %+v", want, got)
			}
			p := slices.IndexFunc(run.Tasks, func(p wfformat.Task) bool { return slices.Contains(want.Parents, p.ID) })
			if p >= 0 && (!slices.Equal(got.Needs, []string{job.Tasks[p].ID}) || !slices.Equal(got.Inputs, job.Tasks[p].Outputs)) {
				t.Fatalf("%+v does not follow %+v", got, job.Tasks[p])
			}
		}
	})
}

// The schema is under the LGPL, so it is not kept here.
func TestExportIsValid(t *testing.T) {
	path := os.Getenv("SPILLWAY_WFFORMAT_SCHEMA")
	if path == "" {
		t.Skip("set SPILLWAY_WFFORMAT_SCHEMA to version 1.5 of wfcommons-schema.json, from github.com/wfcommons/WfFormat")
	}
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	schema, err := compiler.Compile(path)
	if err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		_, file := export(t)
		instance, err := jsonschema.UnmarshalJSON(bytes.NewReader(file.Text))
		if err == nil {
			err = schema.Validate(instance)
		}
		if err != nil {
			t.Fatal(err)
		}
	})
}

func TestExportKeepsIdsThatTheSchemaAllows(t *testing.T) {
	var text bytes.Buffer
	run := wfformat.Run{Tasks: []wfformat.Task{{ID: "index[7]"}, {ID: "index_7"}, {ID: "fit[1,é]", Parents: []string{"index[7]"}}}}
	if err := wfformat.Write(&text, run); err != nil {
		t.Fatal(err)
	}
	job := read.Must(t, "-- w.json --\n"+text.String())
	readtest.Equal(t, readtest.Outline(job), []string{"index_7-2[]", "index_7[]", "fit_1__[index_7-2]"})
}

func TestExportRefusesWhatIsNoWorkflow(t *testing.T) {
	for _, tasks := range [][]wfformat.Task{nil, {{ID: "a"}, {ID: "a"}}, {{ID: "a", Parents: []string{"gone"}}}} {
		if wfformat.Write(io.Discard, wfformat.Run{Tasks: tasks}) == nil {
			t.Errorf("wrote %+v", tasks)
		}
	}
}
