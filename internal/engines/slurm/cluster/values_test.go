package cluster

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/spillway/spillway/jobs"
)

func TestAQueueIsReadWhateverItsJobsAreCalled(t *testing.T) {
	const name = "x|y\n9|N/A|fake|root|RUNNING"
	rows := [][]string{
		{"7", "N/A", name, "ada", "PENDING", "ReqNodeNotAvail, May be reserved for other job", "0", "4294901758", "batch,long", "", "(null)", "(null)",
			"cpu=2,mem=1.50G,node=1,billing=2", "gres:gpu:a100:2", "1", "", "(null)", "(null)", "1-02:03:04", "1798898142", "N/A", "1798901741",
			"afterok:5(unfulfilled),afterany:6_*(unfulfilled),after:4+10(unfulfilled),singleton(unfulfilled)"},
		{"8", "3", "wide", "bob", "FAILED", "NonZeroExitCode", "32512", "1", "batch", "n[1-2]", "maint", "a b",
			"cpu=64,mem=500M,node=2,gres/gpu=1,gres/gpu:a100=1", "N/A", "2", "", "(null)", "(null)", "UNLIMITED", "N/A", "NONE", "N/A", "(null)"},
	}
	out := strings.Join(rows[0], "|MARK") + "|MARK\n" + strings.Join(rows[1], "|MARK") + "|MARK\n"
	got, err := parseTable(out, "|MARK", jobColumns())
	want := []Job{{
		Number: "7", Name: name, User: "ada", State: Pending, Reason: rows[0][5], Priority: 4294901758, Partitions: []string{"batch", "long"},
		Need: jobs.Resources{CPUs: 2, GPUs: 2, Memory: 3 << 29}, Limit: 26*time.Hour + 3*time.Minute + 4*time.Second,
		Eligible: time.Unix(1798898142, 0), Deadline: time.Unix(1798901741, 0), After: []string{"5", "6"},
	}, {
		Number: "8", Index: "3", Name: "wide", User: "bob", State: Failed, Reason: "NonZeroExitCode", ExitCode: 127, Priority: 1,
		Partitions: []string{"batch"}, Nodes: "n[1-2]", Reservation: "maint", AdminComment: "a b",
		Need: jobs.Resources{CPUs: 64, GPUs: 1, Memory: 500 << 20}, Particular: true,
	}}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
	for _, out := range []string{"7|MARKcut short|MARK\n", "a table of another kind\n"} {
		if _, err := parseTable(out, "|MARK", jobColumns()); err == nil {
			t.Errorf("%q was taken for a queue", out)
		}
	}
}

func TestEachVersionsSpellingIsRead(t *testing.T) {
	for text, want := range map[string]int32{"gres:gpu:2": 2, "gres/gpu:2": 2, "gres/gpu=3": 3, "gres/gpu": 1, "gres/gpu:a100": 1, "gpu:v100:4(S:0,1),gpu:t4:1,mps:200": 5, "gres/shard:2": 0} {
		if got := parseGPUs(text); got != want {
			t.Errorf("%s has %d GPUs, want %d", text, got, want)
		}
	}
	for text, want := range map[string]int{"256": 1, "15": 0, "127:0": 127, "0:9": 0} {
		if got := parseExit(text); got != want {
			t.Errorf("%s is the status %d, want %d", text, got, want)
		}
	}
}

func TestTheNumberOfASubmissionIsFoundAmongASitesWords(t *testing.T) {
	for out, want := range map[string]string{"71\n": "71", "3 credits left\n71;main\n12 jobs wait\n": "71", "Submitted\n": "", "": ""} {
		if got := parseSubmitted(out); got != want {
			t.Errorf("%q gives %q, not %q", out, got, want)
		}
	}
}
