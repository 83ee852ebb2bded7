package haizea_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/formats/haizea"
	"github.com/spillway/spillway/jobs/source"
)

const (
	nodes = `<nodes><node-set numnodes="2"><res type="CPU" amount="100"/><res type="Memory" amount="512"/></node-set></nodes>`
	hour  = `<duration time="01:00:00"/>`
	day   = 24 * 3600
)

var pair = haizea.NodeSet{Nodes: 2, Size: jobs.Resources{CPUs: 100, Memory: 512 << 20}}

func file(text string) *source.File { return &source.File{Path: "w.lwf", Text: []byte(text)} }

func workload(arrival, lease string) string {
	return fmt.Sprintf("<lease-workload><lease-requests>\n<lease-request arrival=%q>\n<lease>%s</lease></lease-request></lease-requests></lease-workload>", arrival, lease)
}

func Example() {
	w, err := haizea.Read(file(workload("00:15:00", nodes+hour+`<deadline time="1:00:00:00"/>`)), time.Time{})
	if err != nil {
		panic(err)
	}
	l := w.Leases[0]
	fmt.Println(l.Nodes, "nodes for", l.Duration, "s, between", l.Arrival, "and", l.Deadline)
	// Output: 2 nodes for 3600 s, between 900 and 86400
}

func TestTimes(t *testing.T) {
	none := math.Inf(1)
	for _, c := range []struct {
		arrival, terms string
		want           haizea.Lease
	}{
		{"00:00:01.50", `<start/>`, haizea.Lease{Arrival: 1.5, Deadline: none}},
		{"30:00:00", `<start><now/></start>`, haizea.Lease{Arrival: 30 * 3600, Start: haizea.Now, Deadline: none}},
		{"00:00:10", `<start><exact time="+00:01:00"/></start>`, haizea.Lease{Arrival: 10, Start: haizea.Exact, At: 70, Deadline: none}},
		{"00:00:10", `<deadline time="2:00:00:00"/>`, haizea.Lease{Arrival: 10, Deadline: 2 * day}},
		{"00:00:10", `<deadline> <exact time="2:00:00:00"/> </deadline>`, haizea.Lease{Arrival: 10, Deadline: 2 * day}},
		{"00:00:00", `<deadline><exact time="02-02-2014 00:00:00"/></deadline>`, haizea.Lease{Deadline: 32 * day}},
		{"2014-03-01 01:00:00", `<deadline time="03-03-2014 12:00 AM"/>`, haizea.Lease{Arrival: 3600, Deadline: 2 * day}},
	} {
		w, err := haizea.Read(file(workload(c.arrival, nodes+hour+c.terms)), time.Time{})
		if err != nil {
			t.Fatal(err)
		}
		c.want.ID, c.want.NodeSet, c.want.Duration, c.want.Actual = "1", pair, 3600, 3600
		if diff := cmp.Diff([]haizea.Lease{c.want}, w.Leases); diff != "" {
			t.Errorf("%s: %s", c.terms, diff)
		}
	}
}

func TestNodesOfSeveralSizesTakeTheLargest(t *testing.T) {
	other := `<node-set numnodes="1"><res type="cpu"><instance amount="100"/><instance amount="100"/></res><res type="Disk" amount="9"/></node-set></nodes>`
	w, err := haizea.Read(file(workload("0:0:0", hour+strings.Replace(nodes, "</nodes>", other, 1))), time.Time{})
	if err != nil {
		t.Fatal(err)
	}
	want := haizea.NodeSet{Nodes: 3, Size: jobs.Resources{CPUs: 200, Memory: 512 << 20}}
	if w.Leases[0].NodeSet != want || !strings.Contains(fmt.Sprint(w.Warnings), "ignored, 1 lease with nodes of several sizes") {
		t.Errorf("got %+v", w)
	}
}

func TestSites(t *testing.T) {
	site := "<site>" + nodes + "</site>"
	for _, text := range []string{nodes, site, "<lease-workload>" + site + "</lease-workload>"} {
		if got, err := haizea.ReadSite(file(text)); err != nil || !cmp.Equal(got, []haizea.NodeSet{pair}) {
			t.Errorf("%s: got %v, %v", text, got, err)
		}
	}
}

func TestBadInput(t *testing.T) {
	withIDs := func(ids ...string) string {
		text := "<lease-workload><lease-requests>"
		for _, id := range ids {
			text += fmt.Sprintf("\n<lease-request arrival='0:0:0'><lease id=%q>%s</lease></lease-request>", id, nodes+hour)
		}
		return text + "</lease-requests></lease-workload>"
	}
	for _, c := range [][2]string{
		{withIDs("a", "b", "a"), `w.lwf:4: request 3 has the lease id "a", as does request 1 on line 2`},
		{withIDs("2", ""), `w.lwf:3: request 2 has the lease id "2", as does request 1 on line 2`},
		{"0 86400 7982 7982 47 1 1024 0 'NONE.img' 600", "w.lwf: not XML"},
		{"<lease-annotations/>", "w.lwf:1: a workload is one <lease-workload>"},
		{"<lease-workload><lease-requests>", "ends inside <lease-requests>"},
		{workload("soon", nodes+hour), `w.lwf:2: the time "soon"`},
		{workload("-1:00:00", nodes+hour), "is neither"},
		{workload("99999:00:00:00", nodes+hour), "at most 100 years"},
		{workload("0:0:0", nodes), "w.lwf:2: the lease has no <duration>"},
		{workload("0:0:0", hour), "no lease with nodes"},
		{workload("0:0:0", nodes+`<duration time="1:30"/>`), "w.lwf:3: the time"},
		{workload("0:0:0", nodes+hour+`<dealine time="1:0:0"/>`), "<lease> cannot hold <dealine>"},
		{workload("0:0:0", nodes+hour+`<deadline at="1:0:0"/>`), "<deadline> has no time"},
		{workload("0:0:0", nodes+hour+`<deadline>1:0:0</deadline>`), "write a time as"},
		{workload("0:0:0", nodes+hour+`<deadline time="01/02/2014"/>`), "nor a date"},
		{workload("0:0:0", strings.Replace(nodes, `"2"`, `"2.5"`, 1)), "not a whole number"},
		{"<lease-workload><site>" + strings.Replace(nodes, `"2"`, `"100001"`, 1), "limit of 100000 nodes"},
		{workload("0:0:0", "<extra>"+strings.Repeat("<a>", 200)), "nested deeper"},
	} {
		_, err := haizea.Read(file(c[0]), time.Time{})
		if bad, ok := errors.AsType[*jobs.Error](err); !ok || !strings.Contains(bad.Error(), c[1]) {
			t.Errorf("%.200s: got %v, want %q", c[0], err, c[1])
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(workload("0:0:0", nodes+hour+`<start><exact time="+0:0:1"/></start><deadline><exact time="2014-1-2"/></deadline>`))
	f.Fuzz(func(t *testing.T, text string) {
		w, err := haizea.Read(file(text), time.Time{})
		if err != nil {
			return
		}
		for _, l := range w.Leases {
			if l.Nodes < 1 || l.Size.CPUs < 1 || !(l.Arrival >= 0 && 0 <= l.Actual && l.Actual <= l.Duration) {
				t.Errorf("read %+v", l)
			}
		}
	})
}
