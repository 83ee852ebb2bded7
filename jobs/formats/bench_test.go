package formats_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/formats"
	"github.com/spillway/spillway/jobs/formats/haizea"
	"github.com/spillway/spillway/jobs/source"
	"github.com/spillway/spillway/testbed/bench"
)

// BenchmarkRead reads n tasks from disk, laid out as their usual writers lay them out. Where the
// format allows, each has two parents and a few files.
func BenchmarkRead(b *testing.B) {
	for _, layout := range []struct {
		name, file string
		parts      []string // text, then a template for each task, and so on
	}{
		{"yaml", "job.yaml", yamlLayout}, {"yaml-anchors", "job.yaml", anchorsLayout}, {"json", "job.json", jsonLayout},
		{"commands", "job.txt", commandsLayout}, {"wfformat", "job.json", wfformatLayout}, {"dax", "job.dax", daxLayout},
		{"pegasus", "job.yml", pegasusLayout}, {"dagman", "job.dag", dagmanLayout}, {"swf", "job.swf", swfLayout},
	} {
		bench.Case(b, layout.name, 100_000, func(b *testing.B, n int) {
			dir := b.TempDir()
			write(b, dir, "fit.sub", submitFile)
			path := write(b, dir, layout.file, repeatLayout(layout.parts, n))
			bench.Loop(b, func() {
				if job, err := formats.Read(path, ""); err != nil || count(job) < n {
					b.Fatal("not all tasks were read: ", err)
				}
			})
		})
	}
	bench.Case(b, "haizea", 100_000, func(b *testing.B, n int) {
		file := &source.File{Path: "leases.lwf", Text: []byte(repeatLayout(haizeaLayout, n))}
		bench.Loop(b, func() {
			if w, err := haizea.Read(file, time.Time{}); err != nil || len(w.Leases) != n {
				b.Fatal("not all leases were read: ", err)
			}
		})
	})
}

func count(job *jobs.Job) (tasks int) {
	for i := range job.Tasks {
		tasks += job.Tasks[i].Len()
	}
	return tasks
}

func write(b *testing.B, dir, name, text string) (path string) {
	path = filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		b.Fatal(err)
	}
	return path
}

// repeatLayout fills in a task's number for %[1]d, and its parents' for %[2]d and %[3]d. The first
// task is its own parent, which a reader does not mind.
func repeatLayout(parts []string, tasks int) string {
	var b strings.Builder
	for i, part := range parts {
		if i%2 == 0 {
			b.WriteString(part)
			continue
		}
		for n := range tasks {
			if n == tasks-1 {
				part = strings.TrimSuffix(part, ",")
			}
			fmt.Fprintf(&b, part, n, n/2, n/3)
		}
	}
	return b.String()
}

const yamlTask = `
  - id: t%[1]d
    run: fit out/%[2]d.dat out/%[3]d.dat > out/%[1]d.dat
    needs: [t%[2]d, t%[3]d]
    inputs: [out/%[2]d.dat, out/%[3]d.dat]
    outputs: [out/%[1]d.dat]
    runtime: 90s
`

var yamlLayout = []string{"tasks:", yamlTask + "    env: {MODE: fine}"}

var anchorsLayout = []string{"tasks:\n  - &usual {id: first, run: fit, env: {MODE: fine}}", yamlTask + "    <<: *usual"}

var jsonLayout = []string{`{"tasks": [`, `
  {"id": "t%[1]d", "run": "fit out/%[2]d.dat out/%[3]d.dat > out/%[1]d.dat", "needs": ["t%[2]d", "t%[3]d"],
   "inputs": ["out/%[2]d.dat", "out/%[3]d.dat"], "outputs": ["out/%[1]d.dat"], "runtime": "90s", "env": {"MODE": "fine"}},`, "]}"}

var commandsLayout = []string{"", "fit curves/%[1]d.csv > out/%[1]d.csv\n"}

var dagmanLayout = []string{"JOB first fit.sub\nRETRY ALL_NODES 2\n", `JOB n%[1]d fit.sub
VARS n%[1]d field="f%[2]d" seed="%[1]d"
PARENT first CHILD n%[1]d
`}

const submitFile = `executable = fit.sh
arguments = "--seed $(seed) '$(field).csv'"
transfer_input_files = curves/$(field).csv
transfer_output_files = $(field).fit
output = logs/$(JOB).out
error = logs/$(JOB).err
log = fit.log
request_cpus = 1
request_memory = 2GB
queue`

var haizeaLayout = []string{"<lease-workload><lease-requests>", `
  <lease-request arrival="00:15:00">
    <lease id="%[1]d" preemptible="true">
      <nodes><node-set numnodes="2"><res type="CPU" amount="100"/><res type="Memory" amount="512"/></node-set></nodes>
      <duration time="01:00:00"/>
    </lease>
  </lease-request>`, "</lease-requests></lease-workload>"}

var wfformatLayout = []string{`{
    "name": "mosaic",
    "schemaVersion": "1.5",
    "workflow": {
        "specification": {
            "tasks": [`, `
                {
                    "name": "mDiffFit_ID%07[1]d",
                    "id": "mDiffFit_ID%07[1]d",
                    "children": [],
                    "inputFiles": [
                        "region-oversized.hdr",
                        "p2mass-atlas-980914s-j%07[2]d.fits",
                        "p2mass-atlas-980914s-j%07[3]d_area.fits"
                    ],
                    "outputFiles": [
                        "p2mass-atlas-980914s-j%07[1]d.fits",
                        "p2mass-atlas-980914s-j%07[1]d_area.fits"
                    ],
                    "parents": [
                        "mDiffFit_ID%07[2]d",
                        "mDiffFit_ID%07[3]d"
                    ]
                },`, `],
            "files": [`, `
                {
                    "id": "p2mass-atlas-980914s-j%07[1]d.fits",
                    "sizeInBytes": 4150080
                },
                {
                    "id": "p2mass-atlas-980914s-j%07[1]d_area.fits",
                    "sizeInBytes": 4150080
                },`, `]
        },
        "execution": {
            "tasks": [`, `
                {
                    "id": "mDiffFit_ID%07[1]d",
                    "runtimeInSeconds": 16.735,
                    "command": {
                        "program": "mDiffFit",
                        "arguments": [
                            "-X",
                            "p2mass-atlas-980914s-j%07[2]d.fits",
                            "p2mass-atlas-980914s-j%07[1]d.fits",
                            "region-oversized.hdr"
                        ]
                    },
                    "avgCPU": 98.9961,
                    "memoryInBytes": 14640000,
                    "priority": 20,
                    "machines": [
                        "node-1"
                    ]
                },`, `]}}}`}

var daxLayout = []string{`<?xml version="1.0" encoding="UTF-8"?>
<adag xmlns="http://pegasus.isi.edu/schema/DAX" version="2.1" name="mosaic">`, `
  <job id="ID%07[1]d" namespace="Montage" name="mDiffFit" version="1.0" runtime="10.59">
    <uses file="region.hdr" link="input" register="true" transfer="true" optional="false" type="data" size="304"/>
    <uses file="p2mass-j%07[2]d.fits" link="input" register="true" transfer="true" optional="false" type="data" size="4167312"/>
    <uses file="p2mass-j%07[3]d_area.fits" link="input" register="true" transfer="true" optional="false" type="data" size="4167312"/>
    <uses file="p2mass-j%07[1]d.fits" link="output" register="true" transfer="true" optional="false" type="data" size="4167312"/>
    <uses file="p2mass-j%07[1]d_area.fits" link="output" register="true" transfer="true" optional="false" type="data" size="4167312"/>
  </job>`, "", `
  <child ref="ID%07[1]d">
    <parent ref="ID%07[2]d"/>
    <parent ref="ID%07[3]d"/>
  </child>`, "</adag>"}

var pegasusLayout = []string{`x-pegasus: {apiLang: python, createdOn: '05-14-26T13:58:34Z'}
pegasus: 5.0.4
name: mosaic
transformationCatalog:
  transformations:
  - name: mDiffFit
    sites:
    - {name: local, pfn: /usr/bin/mDiffFit, type: installed}
jobs:`, `
- type: job
  name: mDiffFit
  id: ID%07[1]d
  arguments:
  - -X
  - p2mass-j%07[2]d.fits
  - p2mass-j%07[1]d.fits
  - region.hdr
  uses:
  - lfn: region.hdr
    type: input
  - lfn: p2mass-j%07[2]d.fits
    type: input
  - lfn: p2mass-j%07[3]d_area.fits
    type: input
  - lfn: p2mass-j%07[1]d.fits
    type: output
    stageOut: true
    registerReplica: true
  - {lfn: p2mass-j%07[1]d_area.fits, type: output, stageOut: true, registerReplica: true}`, `
jobDependencies:`, `
- id: ID%07[2]d
  children:
  - ID%07[1]d
- id: ID%07[3]d
  children: [ID%07[1]d]`}

var swfLayout = []string{"; Version: 2.2\n",
	"%6[1]d %9[2]d      -1    3611    4      -1      -1   -1  116400    2048 1    2    2   -1 -1  2     -1      -1\n"}
