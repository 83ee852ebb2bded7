package dagman_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/formats/dagman"
	"github.com/spillway/spillway/jobs/source"
)

const plainSubmit = "\n-- a.sub --\nexecutable = /bin/true\nqueue\n"

func ExampleRead() {
	job, err := dagman.Read(&source.File{Path: "sort.dag", Text: []byte(`
JOB sort {
    executable = /usr/bin/sort
    arguments  = "-t ';' $(table)"
    output     = $(JOB).out
    getenv     = true
}
VARS sort table="stars.csv"
SCRIPT PRE sort fetch.sh $JOB`)})
	if err != nil {
		panic(err)
	}
	fmt.Println(job.Tasks[0].Run)
	// Output:
	// ./fetch.sh sort || exit
	// env /usr/bin/sort -t ';' stars.csv >./sort.out
}

func TestScheduling(t *testing.T) {
	job := mustRead(t, `
		Job A big.sub DIR work
		Retry A 3 Unless-Exit 2
		Abort-Dag-On A 9 Return 0
		Priority A -4
		Category A heavy
		MaxJobs heavy 2
		Splice S inner.dag
		MaxJobs S+own 5
		Subdag External D inner.dag
		Priority D 100
		Retry D 2
		Parent A A Child \
			S D
		Final F a.sub
-- work/big.sub --
		executable = run
		transfer_input_files = ../in.$(Process), /shared/db
		request_cpus = 4
		request_gpus = 1
		request_memory = 512 * $(request_cpus)
		queue 2
-- inner.dag --
		JOB X a.sub
		JOB Y a.sub
		RETRY X 1
		PRIORITY Y 1
		CATEGORY X own
		CATEGORY Y +all
		MAXJOBS own 1
		MAXJOBS +all 3`+plainSubmit)
	one, afterA := jobs.Resources{CPUs: 1}, []string{"A"}
	want := &jobs.Job{
		Name: "main", Dir: job.Dir, DoneStaysDone: true,
		Limits: map[string]int{"heavy": 2, "S+own": 5, "+all": 3, "D+own": 1, "D++all": 3},
		Tasks: []jobs.Task{
			{
				ID: "A", Retries: 3, NoRetryOn: []int{2}, AbortOn: &jobs.Abort{Code: 9, Success: true}, Priority: -4, Group: "heavy",
				Resources: jobs.Resources{CPUs: 4, GPUs: 1, Memory: 2 << 30},
				Inputs:    []jobs.File{{Path: "in.0"}, {Path: "in.1"}, {Path: "work/run"}},
			},
			{ID: "S+X", Kind: "a", Needs: afterA, Resources: one, Retries: 1, Group: "S+own"},
			{ID: "S+Y", Kind: "a", Needs: afterA, Resources: one, Priority: 1, Group: "+all"},
			{ID: "D+X", Kind: "a", Needs: afterA, Resources: one, Retries: 5, Priority: 100, Group: "D+own", Inputs: []jobs.File{{Path: "inner.dag"}}},
			{ID: "D+Y", Kind: "a", Needs: afterA, Resources: one, Retries: 2, Priority: 101, Group: "D++all", Inputs: []jobs.File{{Path: "inner.dag"}}},
			{ID: "F", Kind: "a", Resources: one, Final: true},
		},
	}
	if diff := cmp.Diff(want, job, cmpopts.IgnoreFields(jobs.Task{}, "Run", "At")); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestVarsPlacement(t *testing.T) {
	const files = "\n-- x.sub --\nx = file\nexecutable = /bin/echo\narguments = $(x)\nqueue\n-- conf --\nDAGMAN_DEFAULT_APPEND_VARS = True"
	for commands, want := range map[string]string{
		`VARS A x="dag"`:                        "file",
		`VARS A APPEND x="dag"`:                 "dag",
		`VARS A APPEND y=1 x = 'a $(y)'`:        "a 1",
		"CONFIG conf\nVARS A x=\"dag\"":         "dag",
		"CONFIG conf\nVARS A PREPEND x=\"dag\"": "file",
	} {
		if run := mustRead(t, "JOB A x.sub\n"+commands+files).Tasks[0].Run; !strings.HasSuffix(run, "echo "+want) {
			t.Errorf("%q runs %s", commands, run)
		}
	}
}

func TestObstacles(t *testing.T) {
	const sub = "SUBDAG EXTERNAL D d.dag\n"
	for _, c := range []struct{ dag, inner, want string }{
		{"JOB A no.sub\nJOB B no.sub", "", "main.dag:1: cannot read the submit file no.sub: no such file"},
		{"SUBDAG EXTERNAL A no.dag", "", "main.dag:1: cannot read the sub-DAG no.dag"},
		{"JOB A a.sub\nSERVICE S a.sub", "", "main.dag:2: SERVICE is not supported"},
		{"JOB A a.sub\nREJECT", "", "main.dag:2: REJECT is not supported"},
		{"JOB A a.sub\nVARS A universe=\"grid\"", "", "main.dag:2: universe = grid is not supported"},
		{"JOB A a.sub\nSCRIPT POST A x $EXIT_CODES", "", "main.dag:2: $EXIT_CODES is not supported"},
		{"JOB A a.sub\nSCRIPT PRE A x $RETURN", "", "main.dag:2: $RETURN is only for a POST script"},
		{"JOB A a.sub\nCONFIG d.dag", "DAGMAN_ALWAYS_RUN_POST = true", "d.dag:1: DAGMAN_ALWAYS_RUN_POST = true is not"},
		{"JOB A {\nshell = x $INT(Process)\nqueue 9000\n}", "", "main.dag:1: the commands of node A are longer than"},
		{sub, "FINAL F a.sub", "d.dag:1: FINAL within a sub-DAG"},
		{sub, "JOB A a.sub\nABORT-DAG-ON A 1", "d.dag:2: ABORT-DAG-ON within a sub-DAG"},
		{sub + "ABORT-DAG-ON D 1", "JOB A a.sub", "main.dag:2: ABORT-DAG-ON for a sub-DAG"},
		{sub + "CATEGORY D c\nMAXJOBS c 1", "JOB A a.sub", "main.dag:1: MAXJOBS for the CATEGORY of a sub-DAG"},
	} {
		job := mustRead(t, c.dag+plainSubmit+"-- d.dag --\n"+c.inner)
		if len(job.Obstacles) != 1 || !strings.Contains(job.Obstacles[0].Error(), c.want) || len(job.Tasks) == 0 {
			t.Errorf("%q: got %v, want %s", c.dag, job.Obstacles, c.want)
		}
	}
}

// repeat joins n lines, in which %[1]d counts from 0 and %[2]d from 1.
func repeat(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i, i+1)
	}
	return text.String()
}

func TestRefusals(t *testing.T) {
	const a = "JOB A a.sub\n"
	for _, c := range []struct{ dag, want string }{
		{"# nothing", "main.dag: the DAG has no nodes"},
		{"JOB A", "main.dag:1: JOB: expected a file"},
		{a + a, `main.dag:2: JOB: "A" is already declared at`},
		{"JOB A a.sub LATER", `main.dag:1: JOB: unexpected "LATER"`},
		{"JOB A {\nqueue", "main.dag:1: JOB: no } closes"},
		{a + "RETYR A 1", `main.dag:2: "RETYR" is not a DAGMan command`},
		{a + "RETRY A many", `main.dag:2: RETRY: expected the number of retries, not "many"`},
		{a + "PARENT A CHILD a", `main.dag:2: PARENT: there is no node "a"`},
		{a + "PARENT A", "main.dag:2: PARENT: expected one or more nodes, CHILD"},
		{a + "FINAL F a.sub\nPARENT A CHILD F", `main.dag:3: PARENT: "F" is the FINAL node`},
		{a + "VARS A x", `main.dag:2: VARS: expected name="value"`},
		{a + `VARS A x="1`, "main.dag:2: VARS: the quote is not closed"},
		{a + "JOB \x00", "main.dag:2: this is not text"},
		{"SPLICE S no.dag", "main.dag:1: cannot read the DAG file no.dag"},
		{"SPLICE S s\nRETRY S 1\n-- s --\n" + a, `main.dag:2: RETRY: "S" is a splice`},
		{"INCLUDE b\n-- b --\nSPLICE S ./main.dag", "b:1: the files include each other: main.dag -> b -> main.dag"},
		{"INCLUDE 0\n" + repeat(70, "-- %[1]d --\nINCLUDE %[2]d\n"), "limit of 64 deep"},
		{"INCLUDE 0\n" + repeat(40, "-- %[1]d --\nINCLUDE %[2]d\nINCLUDE %[2]d\n") + "-- 40 --", "limit of 200000 DAG files"},
		{"SPLICE S 0\n" + repeat(40, "-- %[1]d --\nSPLICE L %[2]d\nSPLICE R %[2]d\n") + "-- 40 --", "limit of 2000000 nodes"},
		{repeat(4000, "JOB p%[1]d a.sub\nJOB c%[2]d a.sub\n") + "PARENT" + repeat(4000, " p%[1]d") + " CHILD" + repeat(4000, " c%[2]d"), "main.dag:8001: the workflow is past the limit of 10000000 edges"},
		{"JOB A {\na = $(b)\nb = $(a)\nshell = $(a)\n}", "main.dag:4: macros refer to each other in a circle"},
		{"JOB A {\n" + repeat(30, "m%[1]d = $(m%[2]d)$(m%[2]d)\n") + "shell = $(m0)\n}", "macros grow past the limit"},
		{"JOB A {\na = x\n" + strings.Repeat("a = $(a)$(a)\n", 50) + "shell = x\n}", "macros grow past the limit"},
		{"JOB A {\nshell = x\nqueue 1000000000\n}", "main.dag:3: queue is past the limit"},
	} {
		_, err := read(filepath.Join(unpack(t, "-- main.dag --\n"+c.dag+plainSubmit), "main.dag"))
		if _, placed := errors.AsType[*jobs.Error](err); !placed || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.60q: got %v, want %s", c.dag, err, c.want)
		}
	}
}

func TestRecognise(t *testing.T) {
	for _, c := range []struct {
		name, text string
		want       bool
	}{
		{"a.DAG.gz", "", true},
		{"flow", "# mine\r\nConfig c\r\nJob A a.sub\r\n", true},
		{"flow.txt", "JOB A a.sub", true},
		{"bag.txt", "node index.js 1", false},
		{"bag.txt", "env A=1 run\nscript -c run", false},
		{"job.yaml", "name: job A a.sub", false},
	} {
		if got := dagman.Recognise(&source.File{Path: c.name, Text: []byte(c.text)}); got != c.want {
			t.Errorf("%s %q: got %v", c.name, c.text, got)
		}
	}
}

func TestPublicWorkflows(t *testing.T) {
	data := os.Getenv("SPILLWAY_DATA")
	if data == "" {
		t.Skip("SPILLWAY_DATA is not set")
	}
	for file, want := range map[string][3]int{ // tasks, edges, obstacles
		"chtc-intro/my-first.dag":                               {2, 1},
		"htcondor-cycle-A/job_dagman_cycle-A.dag":               {3, 3},
		"htcondor-diamond/diamond.dag":                          {4, 4},
		"htcondor-node_dir/job_dagman_node_dir.dag":             {4, 4},
		"htcondor-retry/job_dagman_retry.dag":                   {1, 0},
		"htcondor-splice-B/job_dagman_splice-B.dag":             {20, 16},
		"htcondor-subdag-A-upper/job_dagman_subdag-A-upper.dag": {13, 16},
		"htcondor-throttle/job_dagman_throttle.dag":             {20, 0},
		"htcondor-vars/job_dagman_vars.dag":                     {7, 6},
		"osg-prescript/sum.dag":                                 {2, 1},
		"osg-splice/spliced.dag":                                {12, 16},
		"osg-vars/diamond.dag":                                  {4, 4},
		"pegasus-diamond/inner.dag":                             {15, 20},
		"pegasus-montage/montage.dag":                           {56, 348, 56},
		"pegasus-process/process-0.dag":                         {5, 4},
	} {
		job, err := read(filepath.Join(data, "dagman", file))
		if err != nil {
			t.Fatal(err)
		}
		got := [3]int{len(job.Tasks), 0, len(job.Obstacles)}
		for _, task := range job.Tasks {
			got[1] += len(task.Needs)
		}
		if got != want {
			t.Errorf("%s: got %v, want %v: %v", file, got, want, job.Obstacles)
		}
	}
}
