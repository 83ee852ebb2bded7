package workflow_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/formats"
	"github.com/spillway/spillway/workflow"
)

// readJob reads a job file that has these tasks, one a line from line 2, as if it were in /lab.
func readJob(tb testing.TB, tasks ...string) *jobs.Job {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), "job.yaml")
	text := "tasks:\n- {run: x, " + strings.Join(tasks, "}\n- {run: x, ") + "}\n"
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		tb.Fatal(err)
	}
	job, err := formats.Read(path, "")
	if err != nil {
		tb.Fatal(err)
	}
	job.Dir = "/lab"
	for i := range job.Tasks {
		job.Tasks[i].At.File = "job.yaml"
	}
	return job
}

func build(tb testing.TB, job *jobs.Job, options ...workflow.Option) *workflow.Graph {
	tb.Helper()
	g, err := workflow.Build(job, options...)
	if err != nil {
		tb.Fatal(err)
	}
	return g
}

// ancestors lists the tasks that n waits for, directly or at a barrier.
func ancestors(g *workflow.Graph, n workflow.Node) (tasks []workflow.Node) {
	for _, p := range g.Parents(n) {
		if g.IsBarrier(p.Node) {
			tasks = append(tasks, ancestors(g, p.Node)...)
		} else {
			tasks = append(tasks, p.Node)
		}
	}
	slices.Sort(tasks)
	return slices.Compact(tasks)
}

func pairs(g *workflow.Graph) string {
	var all []string
	for n := range workflow.Node(g.Tasks()) {
		for _, p := range ancestors(g, n) {
			all = append(all, g.ID(p)+">"+g.ID(n))
		}
	}
	return strings.Join(all, " ")
}

func TestDependencies(t *testing.T) {
	const sweep = "id: s, each: {i: 1..2}, outputs: [out/$i.csv]"
	for name, c := range map[string]struct {
		tasks []string
		want  string
	}{
		"a later task, named twice": {[]string{"id: a, needs: [b, b]", "id: b"}, "b>a"},
		"a sweep":                   {[]string{sweep, "id: a, needs: [s]"}, "s[1]>a s[2]>a"},
		"one of a sweep":            {[]string{sweep, `id: a, needs: ["s[2]"]`}, "s[2]>a"},
		"one to one":                {[]string{sweep, "id: t, each: {i: 1..2}, inputs: [out/$i.csv]"}, "s[1]>t[1] s[2]>t[2]"},
		"spellings of a path": {[]string{
			"id: w, outputs: [./x]", "id: a, inputs: [x]", "id: b, inputs: [/lab/x]", "id: c, inputs: [../lab/y/../x]",
		}, "w>a w>b w>c"},
		"outside the job's folder":     {[]string{"id: w, outputs: [../x]", "id: a, inputs: [/x]"}, "w>a"},
		"inside an output folder":      {[]string{"id: w, outputs: [d/]", "id: a, inputs: [d/e/x]", "id: b, inputs: [d/*.x]"}, "w>a w>b"},
		"a folder of outputs":          {[]string{sweep, "id: a, inputs: [out]", "id: b, inputs: [ou]"}, "s[1]>a s[2]>a"},
		"the whole folder":             {[]string{sweep, "id: a, inputs: [.], outputs: [a.tar]"}, "s[1]>a s[2]>a"},
		"a folder above the job's":     {[]string{sweep, "id: a, inputs: [..]"}, "s[1]>a s[2]>a"},
		"a pattern":                    {[]string{sweep, `id: a, inputs: ["*/[2-9].csv"]`, "id: b, inputs: [out/*.txt]"}, "s[2]>a"},
		"a negated class":              {[]string{sweep, `id: a, inputs: ["out/[!2].csv"]`}, "s[1]>a"},
		"a pattern from above":         {[]string{sweep, "id: a, inputs: [../*/out/1.*]"}, "s[1]>a"},
		"a sibling's folder":           {[]string{"id: s, each: {i: [a, a.x]}, inputs: [$i.x], outputs: [$i/f]"}, "s[a.x]>s[a]"},
		"a pattern over folders":       {[]string{"id: w, outputs: [run1]", "id: v, outputs: [run.log]", "id: a, inputs: [run*/x]"}, "w>a"},
		"a folder named like one":      {[]string{`id: w, outputs: ["d[1]/x"]`, `id: a, inputs: ["d[1]"]`}, "w>a"},
		"a pattern and its own output": {[]string{sweep, "id: a, inputs: [out/*.csv], outputs: [out/all.csv]"}, "s[1]>a s[2]>a"},
		"a sweep writing where it reads": {[]string{
			"id: w, outputs: [d/x]", "id: s, each: {i: 1..2}, inputs: [d], outputs: [d/$i]",
		}, "w>s[1] w>s[2]"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := pairs(build(t, readJob(t, c.tasks...))); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestBarriersKeepEdgesLinear(t *testing.T) {
	for _, link := range []string{"needs: [a]", "inputs: [out]", "inputs: [out/*]", "needs: [a], inputs: [out/$i]"} {
		g := build(t, readJob(t, "id: a, each: {i: 1..300}, outputs: [out/$i]", "id: b, each: {i: 1..300}, "+link))
		if g.Nodes() != 601 || g.Edges() != 300*300 {
			t.Errorf("%s: %d nodes and %d edges, want one barrier for 90000 edges", link, g.Nodes(), g.Edges())
		}
	}
}

func TestAPatternForEachTask(t *testing.T) {
	g := build(t, readJob(t,
		"id: call, each: {part: 1..4, sample: 1..5000}, outputs: [calls/$part/s_$sample.vcf]",
		"id: extra, outputs: [calls/more]",
		"id: merge, each: {sample: 1..5000}, inputs: [calls/*/s_$sample.*]"))
	if want := 5000 * (4 + 1); g.Edges() != want {
		t.Errorf("%d edges, want %d", g.Edges(), want)
	}
}

func TestRefusals(t *testing.T) {
	final := func(job *jobs.Job) {
		for i := range job.Tasks {
			job.Tasks[i].Final = strings.HasPrefix(job.Tasks[i].ID, "last")
		}
	}
	nothing := workflow.WithDisk(func(string) (int64, bool) { return 0, false })
	for want, tasks := range map[string][]string{
		`job.yaml:3: dependency cycle: "a" needs "c", which needs "b", which needs "a"`: {
			"id: after, needs: [a]", "id: a, needs: [c]", "id: b, needs: [a], outputs: [x]", "id: c, inputs: [x]",
		},
		`job.yaml:2: dependency cycle: "s[1]" needs itself`:           {"id: s, each: {i: 1..5}, needs: [s]"},
		`job.yaml:3: dependency cycle: "a" and "b" need each other`:   {"id: a, inputs: [d], outputs: [d/a]", "id: b, inputs: [d], outputs: [d/b]"},
		`job.yaml:3: duplicate id "a": it is also used at job.yaml:2`: {"id: a", "id: a, each: {i: 1..2}"},
		`job.yaml:3: task "b" needs "idnex", but no task has that id; did you mean "index"?`: {
			"id: index, each: {i: 1..2}", "id: b, needs: [idnex]",
		},
		`job.yaml:3: tasks "a" (job.yaml:2) and "b" both write "x"`:       {"id: a, outputs: [x]", "id: b, outputs: [./x]"},
		`job.yaml:2: tasks "s[1]" (job.yaml:2) and "s[2]" both write "x"`: {"id: s, each: {i: 1..2}, outputs: [x]"},
		`job.yaml:3: tasks "a" (job.yaml:2) and "b" both write "d/e/x"`:   {"id: a, outputs: [d]", "id: b, outputs: [d/e/x]"},
		`job.yaml:2: task "a" reads "x", which is its own output`:         {"id: a, inputs: [x], outputs: [x]"},
		`job.yaml:2: task "a" reads "x", which is not on disk`:            {"id: a, inputs: [x]"},
		`job.yaml:3: tasks "last1" and "last2" are both final`:            {"id: last1", "id: last2"},
		`job.yaml:3: task "a" needs "last", which is final`:               {"id: last", "id: a, needs: [last]"},
	} {
		job := readJob(t, tasks...)
		final(job)
		_, err := workflow.Build(job, nothing)
		if _, ok := errors.AsType[*jobs.Error](err); !ok || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v\nwant %s", err, want)
		}
	}
	if _, err := workflow.Build(&jobs.Job{}); err == nil {
		t.Error("an empty job is accepted")
	}
}

func chain(length int) *jobs.Job {
	job := &jobs.Job{Tasks: make([]jobs.Task, length)}
	for i := range job.Tasks {
		job.Tasks[i].ID = fmt.Sprint("t", i)
		if i > 0 {
			job.Tasks[i].Needs = []string{job.Tasks[i-1].ID}
		}
	}
	return job
}

func TestLongCycleIsShortened(t *testing.T) {
	job := chain(10_000)
	job.Tasks[0].Needs = []string{"t9999"}
	_, err := workflow.Build(job)
	if text := fmt.Sprint(err); len(text) > 600 || !strings.Contains(text, `"t9990", and so on through 9980 more tasks to "t9"`) {
		t.Error(text)
	}
}

func TestFinalTaskFollowsAllOthers(t *testing.T) {
	job := readJob(t, "id: last, needs: [c]", "id: a", "id: b, needs: [a]", "id: c")
	job.Tasks[0].Final = true
	if g := build(t, job); g.Final() != 0 || g.Edges() != 2 || pairs(g) != "b>last c>last a>b" {
		t.Errorf("final %d, %d edges: %s", g.Final(), g.Edges(), pairs(g))
	}
}

func TestKinds(t *testing.T) {
	job := readJob(t, "id: mProject_001", "id: mProject_2", "id: s1, each: {i: 1..2}", "id: '7'", "id: a1", "id: a2")
	job.Tasks[5].Kind = "stated"
	if diff := cmp.Diff([]string{"mProject", "s1", "task", "a", "stated"}, build(t, job).Kinds()); diff != "" {
		t.Error(diff)
	}
}
