package jobs_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/spillway/spillway/jobs"
)

func Example() {
	fit := jobs.Task{
		ID:      "fit",
		Run:     `fit --band "$band" "curves/$field.csv"`,
		Outputs: []jobs.File{{Path: "fits/${field}_$band.csv"}},
		Each: &jobs.Sweep{Axes: []jobs.Axis{
			{Names: []string{"field"}, Range: jobs.Range{First: 9, Step: 1, Count: 2, Width: 2}},
			{Names: []string{"band"}, Cells: []string{"g", "r"}},
		}},
	}
	for k := range fit.Len() {
		task := fit.Instance(k)
		fmt.Println(task.ID, task.Env, task.Outputs[0].Path)
	}
	// Output:
	// fit[09,g] [{field 09} {band g}] fits/09_g.csv
	// fit[09,r] [{field 09} {band r}] fits/09_r.csv
	// fit[10,g] [{field 10} {band g}] fits/10_g.csv
	// fit[10,r] [{field 10} {band r}] fits/10_r.csv
}

func sweepIDs(a, b []string) []string {
	task := jobs.Task{ID: "t", Each: &jobs.Sweep{Axes: []jobs.Axis{
		{Names: []string{"a"}, Cells: a}, {Names: []string{"b"}, Cells: b},
	}}}
	ids := make([]string, task.Len())
	for k := range ids {
		ids[k] = task.InstanceID(k)
	}
	return ids
}

func TestInstanceIDsAreDistinctAndOutliveEdits(t *testing.T) {
	value := rapid.StringMatching(`(x{90})?[a,"\]\\ \n]{0,3}`)
	values := rapid.SliceOfNDistinct(value, 2, 6, rapid.ID)
	rapid.Check(t, func(t *rapid.T) {
		a, b := values.Draw(t, "a"), values.Draw(t, "b")
		all := sweepIDs(rapid.Permutation(a).Draw(t, "reordered"), b)
		slices.Sort(all)
		if len(slices.Compact(slices.Clone(all))) != len(a)*len(b) {
			t.Fatalf("ids repeat: %q", all)
		}
		for _, id := range sweepIDs(a[1:], b[1:]) {
			if !slices.Contains(all, id) {
				t.Fatalf("%q is lost from %q", id, all)
			}
		}
	})
}

func TestInstancesShareNoEnvironment(t *testing.T) {
	task := jobs.Task{
		Env:  make([]jobs.Var, 0, 8),
		Each: &jobs.Sweep{Axes: []jobs.Axis{{Names: []string{"n"}, Cells: []string{"first", "second"}}}},
	}
	first, second := task.Instance(0), task.Instance(1)
	if first.Env[0].Value != "first" || second.Env[0].Value != "second" {
		t.Errorf("got %v and %v", first.Env, second.Env)
	}
}

func TestExpandPath(t *testing.T) {
	env := []jobs.Var{{Name: "f", Value: "old"}, {Name: "f", Value: "a.csv"}, {Name: "odd", Value: "$f"}}
	for template, want := range map[string]string{
		"x/$f":          "x/a.csv",
		"${f}_1":        "a.csv_1",
		"${f%.csv}.out": "a.out",
		"$odd":          "$f",
		"$$f $ $1 $":    "$f $ $1 $",
		"$f_1":          "$f_1 is not set",
		"${f":           "only $name",
		"${f%.*}":       "only $name",
		"${f##*/}":      "only $name",
	} {
		got, err := jobs.ExpandPath(template, env)
		if err == nil && got != want || err != nil && !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q gives %q, %v; want %q", template, got, err, want)
		}
	}
}

func FuzzExpandPath(f *testing.F) {
	f.Add("a/${b%c}$d$$")
	f.Fuzz(func(t *testing.T, path string) {
		if got, err := jobs.ExpandPath(path, []jobs.Var{{Name: "b", Value: "c"}}); err != nil && got != path {
			t.Errorf("the faulty %q became %q", path, got)
		}
		if got, err := jobs.ExpandPath(strings.ReplaceAll(path, "$", "$$"), nil); got != path {
			t.Errorf("%q came back from its escape as %q, %v", path, got, err)
		}
	})
}
