package pegasus_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spillway/spillway/jobs/formats/internal/readtest"
)

// including makes a workflow that runs the same file as a, and then as b.
func including(name, inner string) string {
	return fmt.Sprintf(`-- %s --
jobs: [{type: pegasusWorkflow, id: a, file: %s}, {type: pegasusWorkflow, id: b, file: %[2]s}]
jobDependencies: [{id: a, children: [b]}]
`, name, inner)
}

func TestSubWorkflowsTakeTheirJobsPlace(t *testing.T) {
	job := read.Must(t, including("top.yml", "sub/fork.yml")+`-- sub/fork.yml --
jobs: [{id: 1, name: x, stdout: same}, {id: 2, name: x}, {id: 3, type: pegasusWorkflow, file: gone.yml}]
jobDependencies: [{id: 1, children: [2, 3]}]
`)
	readtest.Equal(t, readtest.Outline(job), []string{"a.1[]", "a.2[a.1]", "a.3[a.1]", "b.1[a.2 a.3]", "b.2[b.1]", "b.3[b.1]"})
	readtest.Equal(t, job.Warnings, []string{"top.yml: 1 sub-workflow left unread, at one task each"})
	readtest.Blocked(t, job, `fork.yml:1: the sub-workflow "gone.yml" is not a file`)
	readtest.Blocked(t, job, `two sub-workflows write "same"`)
}

func TestSubWorkflowUsesTheOuterCatalogAndFiles(t *testing.T) {
	job := read.Must(t, `-- top.yml --
transformationCatalog: {transformations: [{name: sh, sites: [{pfn: /bin/sh}]}]}
jobs:
- {id: a, name: sh, arguments: [-c, "'echo hi'"], stdout: f}
- {id: b, type: pegasusWorkflow, file: sub.yml}
-- sub.yml --
jobs: [{id: c, name: sh, arguments: [-c, cat], stdin: f, stdout: g}]
`)
	readtest.Equal(t, readtest.Run(t, job, "g"), "hi\n")
}

func TestGeneratedSubWorkflowIsNotReadStale(t *testing.T) {
	job := read.Must(t, `-- top.yml --
jobs: [{id: a, name: x, stdout: sub.yml}, {id: b, type: pegasusWorkflow, file: sub.yml}]
-- sub.yml --
jobs: [{id: old, name: x}]
`)
	readtest.Equal(t, readtest.Outline(job), []string{"a[]", "b[]"})
	readtest.Blocked(t, job, "written during the run")
}

func TestWideSubWorkflowsNeedFewEdges(t *testing.T) {
	const width = 2000
	var bag strings.Builder
	for i := range width {
		fmt.Fprintf(&bag, "- {id: %d, name: x}\n", i)
	}
	job := read.Must(t, including("top.yml", "bag.yml")+"-- bag.yml --\njobs:\n"+bag.String())
	outline := readtest.Outline(job)
	readtest.Equal(t, len(outline), 2*(width+2))
	readtest.Equal(t, []string{outline[width+2], outline[2*width+2]}, []string{"b.0[b.+start]", "b.+start[a.+end]"})
	readtest.Equal(t, len(job.Tasks[width+1].Needs), width)
}

func TestNestingLimits(t *testing.T) {
	doubling := func(levels int) string {
		var b strings.Builder
		for i := range levels {
			b.WriteString(including(fmt.Sprint(i), fmt.Sprint(i+1)))
		}
		return fmt.Sprintf("%s-- %d --\njobs: [{id: leaf, name: x}]\n", &b, levels)
	}
	readtest.Equal(t, len(read.Must(t, doubling(10)).Tasks), 1024)
	read.Refuses(t, doubling(30), "past the limit of 2000000 tasks")
	read.Refuses(t, doubling(40), "deeper than the limit of 32 levels")
	read.Refuses(t, including("a.yml", "b.yml")+including("b.yml", "./a.yml"), `b.yml:1: the sub-workflow "./a.yml" includes itself`)
}
