package jobfile_test

import (
	"errors"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/formats/jobfile"
	"github.com/spillway/spillway/jobs/source"
	"github.com/spillway/spillway/sla"
)

// Text that YAML, or the job file, would take for something else.
var (
	awkward = rapid.SampledFrom([]string{
		"007", "1.10", "no", "null", "~", "<<", "1..5", "*.csv", "$x", "${x}", "$$", "a: b", " a ", "#", "- a", "---",
		"\na", "\ta\n\n", "a\r\nb", "é 😀", "x-y", "2030-01-01", "'", `"`, "[a]", "{a}", "a,b", "?", "!a", "&a", "\u0085",
	})
	word     = rapid.OneOf(awkward, rapid.StringMatching(`[^\x00=]{1,8}`))
	anyText  = rapid.OneOf(word, rapid.Just(""), rapid.Just("a=b"))
	duration = rapid.Map(rapid.Int64Range(0, 1e17), func(n int64) time.Duration { return time.Duration(n) })
	size     = rapid.Int64Range(0, 1<<50)
	exitCode = rapid.IntRange(-64, 255)
)

func drawFiles(t *rapid.T, swept bool) []jobs.File {
	return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) jobs.File {
		path := word.Draw(t, "path")
		if swept {
			path = "${a}/" + strings.ReplaceAll(path, "$", "$$")
		}
		return jobs.File{Path: path, Bytes: size.Draw(t, "size")}
	}), 0, 2).Draw(t, "files")
}

func drawSweep(t *rapid.T) *jobs.Sweep {
	cells := func(n int) []string { return rapid.SliceOfNDistinct(anyText, n, n, rapid.ID).Draw(t, "cells") }
	return &jobs.Sweep{Axes: []jobs.Axis{
		{Names: []string{"a"}, Cells: cells(2)},
		{Names: []string{"b", "c"}, Cells: cells(4)},
		{Names: []string{"rows"}, Range: jobs.Range{
			First: rapid.Int64Range(-200, 200).Draw(t, "first"), Step: rapid.SampledFrom([]int64{1, -1, 25, -150}).Draw(t, "step"),
			Count: rapid.IntRange(1, 2).Draw(t, "count"), Decimals: rapid.IntRange(0, 2).Draw(t, "decimals"),
			Width: rapid.SampledFrom([]int{0, 4}).Draw(t, "width"),
		}},
	}}
}

func drawTask(t *rapid.T) jobs.Task {
	variable := rapid.Custom(func(t *rapid.T) jobs.Var {
		return jobs.Var{Name: word.Draw(t, "name"), Value: anyText.Draw(t, "value")}
	})
	task := jobs.Task{
		ID: word.Draw(t, "id"), Kind: anyText.Draw(t, "kind"), Run: anyText.Draw(t, "run"), Image: anyText.Draw(t, "image"),
		Env:   rapid.SliceOfNDistinct(variable, 0, 3, func(v jobs.Var) string { return v.Name }).Draw(t, "env"),
		Needs: rapid.SliceOfN(word, 0, 3).Draw(t, "needs"), Arrival: duration.Draw(t, "arrival"),
		Resources: jobs.Resources{
			CPUs: rapid.Int32Min(1).Draw(t, "cpus"), GPUs: rapid.Int32Min(0).Draw(t, "gpus"), Memory: size.Draw(t, "memory"),
		},
		HasRuntime: rapid.Bool().Draw(t, "timed"), PrivateOnly: rapid.Bool().Draw(t, "private"), Final: rapid.Bool().Draw(t, "final"),
		Retries: rapid.IntRange(0, 9).Draw(t, "retries"), Timeout: duration.Draw(t, "timeout"),
		Priority: int(rapid.Int32().Draw(t, "priority")), Group: anyText.Draw(t, "group"),
		NoRetryOn: rapid.SliceOfN(exitCode, 0, 2).Draw(t, "no retry"),
	}
	if task.HasRuntime {
		task.Runtime = duration.Draw(t, "runtime")
	}
	if rapid.Bool().Draw(t, "aborts") {
		task.AbortOn = &jobs.Abort{Code: exitCode.Draw(t, "code"), Success: rapid.Bool().Draw(t, "success")}
	}
	if rapid.Bool().Draw(t, "swept") {
		task.Each = drawSweep(t)
	}
	task.Inputs, task.Outputs = drawFiles(t, task.Each != nil), drawFiles(t, task.Each != nil)
	return task
}

func drawJob(t *rapid.T, dir string) *jobs.Job {
	amount := rapid.Float64Range(0, math.MaxInt32)
	return &jobs.Job{
		Name: anyText.Draw(t, "name"), Dir: dir, InferNeeds: rapid.Bool().Draw(t, "infer"), Strict: rapid.Bool().Draw(t, "strict"),
		DoneStaysDone: rapid.Bool().Draw(t, "stays"),
		Terms: sla.Terms{
			Policy: rapid.SampledFrom([]sla.Policy{"", sla.Cost, sla.Workflow}).Draw(t, "policy"),
			Deadline: rapid.SampledFrom([]sla.Deadline{
				{}, {After: 90 * time.Minute}, {At: time.Date(2030, 1, 2, 3, 4, 5, 6, time.FixedZone("", -3600))},
			}).Draw(t, "deadline"),
			Budget: rapid.Ptr(amount, true).Draw(t, "budget"), MinMIPS: amount.Draw(t, "mips"),
		},
		Limits: rapid.MapOfN(word, rapid.IntRange(1, 99), 0, 2).Draw(t, "limits"),
		Tasks:  rapid.SliceOfN(rapid.Custom(drawTask), 1, 3).Draw(t, "tasks"),
		Obstacles: rapid.SliceOfN(rapid.Map(word, func(text string) *jobs.Error {
			return &jobs.Error{Err: errors.New(text)}
		}), 0, 2).Draw(t, "obstacles"),
	}
}

func TestWhatIsWrittenReadsBackTheSame(t *testing.T) {
	dir := t.TempDir()
	options := cmp.Options{
		cmpopts.EquateEmpty(),
		cmpopts.IgnoreTypes(jobs.Position{}),
		cmp.Comparer(func(a, b *jobs.Error) bool { return a.Err.Error() == b.Err.Error() }),
		cmp.Comparer(func(a, b jobs.Range) bool { return a.String() == b.String() }),
	}
	rapid.Check(t, func(t *rapid.T) {
		want := drawJob(t, dir)
		for syntax, name := range map[jobfile.Syntax]string{jobfile.YAML: "job.yaml", jobfile.JSON: "job.json"} {
			text, err := jobfile.Marshal(want, "", syntax)
			if err != nil {
				t.Fatal(err)
			}
			got, err := jobfile.Read(&source.File{Path: name, Text: text})
			if err != nil {
				t.Fatalf("%v\n%s", err, text)
			}
			if diff := cmp.Diff(want, got, options); diff != "" {
				t.Fatalf("%s\n%s", diff, text)
			}
		}
		if list := &want.Tasks[0]; list.Each == nil {
			list.Run = "echo '$a' # b"
			list.Each = &jobs.Sweep{Commands: []jobs.Command{{Line: rapid.IntRange(1, 3).Draw(t, "line"), Run: list.Run}, {Line: 4, Run: "- é:\t\""}}}
		}
		text, err := jobfile.Pack(want)
		got, errBack := jobfile.Unpack(text)
		want.Dir = ""
		if diff := cmp.Diff(want, got, options); diff != "" {
			t.Fatalf("packed: %v, %v\n%s", err, errBack, diff)
		}
	})
}
