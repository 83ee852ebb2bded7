package formats_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spillway/spillway/jobs/formats"
)

// BenchmarkReadImported reads, from disk, workflows laid out as their usual writers lay them out.
// Each task has two parents, three inputs and two outputs.
func BenchmarkReadImported(b *testing.B) {
	layouts := []struct {
		name  string
		parts []string // text, then a template for each task, and so on
	}{
		{"wfformat", wfformatLayout}, {"dax", daxLayout}, {"pegasus", pegasusLayout}, {"swf", swfLayout},
	}
	for _, layout := range layouts {
		for _, tasks := range []int{10_000, 100_000} {
			b.Run(fmt.Sprint(layout.name, "/", tasks), func(b *testing.B) {
				text, path := repeatLayout(layout.parts, tasks), filepath.Join(b.TempDir(), "workflow")
				if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
					b.Fatal(err)
				}
				b.SetBytes(int64(len(text)))
				b.ReportAllocs()
				for b.Loop() {
					if job, err := formats.Read(path, ""); err != nil || len(job.Tasks) != tasks {
						b.Fatal("not all tasks were read: ", err)
					}
				}
			})
		}
	}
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
