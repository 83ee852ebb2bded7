package dax_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/formats/dax"
	"github.com/spillway/spillway/jobs/formats/internal/readtest"
	"github.com/spillway/spillway/jobs/source"
)

var read = readtest.Reader(dax.Read)

const simulated = `<?xml version="1.0" encoding="UTF-8"?>
<adag xmlns="http://pegasus.isi.edu/schema/DAX" xsi:schemaLocation="a
  b" version="2.1" name="café">
  <job id="a" name="cut" runtime="-1.5"><uses file="f" link="output" size="20058636289"/></job>
  <job id="b" name="fit" runtime="0.07" cores="4"><uses file="f" link="input" size="-2"/></job>
  <child ref="b"><parent ref="a"/><parent ref="a"/></child>
</adag>`

const planned = `<adag version="3.6" name="words">
  <file name="in put"><pfn url="file://$DIR/data/raw" site="local"/></file>
  <executable namespace="lab" name="show" installed="false">
    <profile namespace="env" key="WHO">catalog</profile>
    <pfn url="gsiftp://far/show" site="far"/><pfn url="file://$DIR/show.sh" site="local"/>
  </executable>
  <executable name="helper" installed="false"><pfn url="file://$DIR/data/helper"/></executable>
  <transformation namespace="lab" name="show"><uses name="helper"/></transformation>
  <job id="a" namespace="lab" name="show" version="1.0">
    <argument>-i<file name="in put"/> "two  words" &gt;x <![CDATA[$(id) <y]]>
      it\'s</argument>
    <profile namespace="env" key="WHO">job</profile>
    <profile namespace="env" key="WHAT">a &amp; b</profile>
    <stdin name="in put"/><stdout name="out"/><stderr name="out"/>
  </job>
</adag>`

func TestSimulatorDialect(t *testing.T) {
	job := read.Must(t, "-- w.xml --\n"+simulated)
	readtest.Equal(t, job.Tasks, []jobs.Task{
		{
			ID: "a", Kind: "cut", At: jobs.Position{File: "w.xml", Line: 4}, Resources: jobs.Resources{CPUs: 1},
			HasRuntime: true, Outputs: []jobs.File{{Path: "f", Bytes: 20058636289}},
		},
		{
			ID: "b", Kind: "fit", At: jobs.Position{File: "w.xml", Line: 5}, Resources: jobs.Resources{CPUs: 4},
			Runtime: 70_000_000, HasRuntime: true, Inputs: []jobs.File{{Path: "f"}}, Needs: []string{"a"},
		},
	})
	readtest.Equal(t, job.Warnings, []string{"w.xml: 1 negative runtime read as 0, 1 negative size read as 0"})
	readtest.Blocked(t, job, `w.xml:4: no catalog gives an executable for the transformation "cut"`)
}

func TestPlannerDialectRuns(t *testing.T) {
	job := read.Must(t, "-- w.dax --\n"+planned+`
-- show.sh --
#!/bin/sh
printf '[%s]' "$@"; echo " $WHO $WHAT" >&2; cat - helper
-- data/raw --
raw
-- data/helper --
help
`)
	const want = "[-iin put][two  words][>x][$(id)][<y][it's] catalog a & b\nraw\nhelp\n"
	readtest.Equal(t, readtest.Run(t, job, "out"), want)
	readtest.Equal(t, readtest.Run(t, job, "out"), want) // as on a retry, with the links in place
}

func TestSubWorkflows(t *testing.T) {
	job := read.Must(t, `-- w.dax --
<adag><job id="a" name="x"/><dax id="s" file="inner"/><dag id="d" file="old.dag"/>
<file name="inner"><pfn url="file://$DIR/sub/1.dax"/></file><child ref="s"><parent ref="a"/></child></adag>
-- sub/1.dax --
<d:adag xmlns:d="dax"><d:job id="a" name="x"><d:invoke when="end">mail</d:invoke><d:novel/></d:job></d:adag>
`)
	readtest.Equal(t, readtest.Outline(job), []string{"a[]", "s.a[a]", "d[]"})
	readtest.Blocked(t, job, `w.dax:1: the planned DAG "old.dag"`)
	readtest.Blocked(t, job, "1.dax:1: notifications (invoke)")
	readtest.Blocked(t, job, "1.dax:1: the element <novel>")
}

func TestDeclaredEncodings(t *testing.T) {
	for label, name := range map[string]string{"ISO-8859-1": "caf\xe9", "macintosh": "caf\x8e", "UTF-16": "café", "us-ascii": "caf&#233;"} {
		job := read.Must(t, "-- w.xml --\n"+strings.NewReplacer("UTF-8", label, "café", name).Replace(simulated))
		readtest.Equal(t, job.Name, "café")
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct{ old, with, want string }{
		{"</adag>", "", "the file ends inside <adag>"},
		{"</child>", "</job>", "w.xml:6: not valid XML: <child> is closed by </job>"},
		{"</adag>", "</adag><adag/>", "a DAX is one <adag> element"},
		{`id="b"`, "id=b", "w.xml:5: not valid XML"},
		{`id="b"`, "", "w.xml:5: <job> has no id"},
		{`id="b"`, `id="&secret;"`, "invalid character entity &secret;"},
		{`ref="a"`, `ref="z"`, `w.xml:6: "b" has the parent "z"`},
		{"0.07", "soon", `w.xml:5: "soon" is not`},
		{`"input"`, `"sideways"`, `"f" is used as "sideways"`},
		{"<child", strings.Repeat("<a>", 200) + "<child", "limit of 100 levels"},
		{"UTF-8", "runes", `unknown encoding "runes"`},
		{"café", "caf\xe9", "not UTF-8"},
	} {
		read.Refuses(t, "-- w.xml --\n"+strings.Replace(simulated, c.old, c.with, 1), c.want)
	}
}

func TestRecognise(t *testing.T) {
	for text, want := range map[string]bool{simulated: true, "<!-- <adag> --><lease-workload/>": false, "echo '<adag>'": false} {
		readtest.Equal(t, dax.Recognise(&source.File{Text: []byte(text)}), want)
	}
}

func FuzzRead(f *testing.F) { read.Fuzz(f, simulated, planned) }

func ExampleRead() {
	job, err := dax.Read(&source.File{Path: "count.dax", Text: []byte(`<adag version="3.6" name="count">
		<executable name="echo"><pfn url="file:///bin/echo"/></executable>
		<job id="greet" name="echo"><argument>"hello, $USER"</argument><stdout name="greeting"/></job>
	</adag>`)})
	if err == nil {
		fmt.Println(job.Tasks[0].Run)
	}
	// Output: /bin/echo 'hello, $USER' > greeting
}
