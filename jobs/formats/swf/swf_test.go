package swf_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spillway/spillway/jobs/formats/internal/readtest"
	"github.com/spillway/spillway/jobs/formats/swf"
	"github.com/spillway/spillway/jobs/source"
)

var read = readtest.Reader(swf.Read)

const log = `; Version: 2.2

1  -1 0  10 -1 -1  -1 -1 60   -1 1 -1 1 -1 1 1 -1 -1
2 100 0 1.5  4 0.3 10  1 60 2048 1  7 1  3 1 1 -1 -1 extra 9
2 100 0   1  4 -1  -1  1 60   -1 2  7 1  3 1 1 -1 -1
3 160 0  -1 -1 -1  10  2 60   -1 5  7 1 -1 1 1  2  5
4  90 0  -1  1 -1  -1 -1 60   -1 0 ann 1 -1 short 1 99 -1
4 200 0   0  1 -1  -1 -1 60   -1 1  7 1 -1 1 1 -1 -1
`

func TestRead(t *testing.T) {
	for _, ending := range []string{"\n", "\r\n", "\r"} {
		job := read.Must(t, "-- a.swf --\n"+strings.ReplaceAll(log, "\n", ending))
		var got []string
		for _, k := range job.Tasks {
			got = append(got, fmt.Sprintln(k.At.Line, k.ID, k.Kind, k.Arrival, k.Runtime, k.HasRuntime, k.CPUs, k.Memory, k.Needs))
		}
		readtest.Equal(t, strings.Join(got, ""), `3 1 job 0s 10s true 1 0 []
4 2 application-3 10s 1.5s true 4 8388608 []
6 3 user-7 1m10s 0s true 2 20480 [2]
7 4 job 0s 0s false 1 0 []
8 4-2 user-7 1m50s 0s true 1 0 []
`)
		readtest.Equal(t, job.Warnings, []string{"a.swf: 1 unknown processor count read as 1, " +
			"1 unknown submit time taken from the record before, 1 partial execution left to the job's summary record, " +
			"1 cancelled job with no runtime read as 0 s, 1 preceding job not in the log left out, " +
			"1 unknown runtime left to be estimated, 1 repeated job number given a suffix"})
		readtest.Blocked(t, job, "has no commands")
	}
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"; nothing\n":                            "no records",
		log + "5 300 0 1\n":                      "a.swf:9: a record has 18 fields, and this line has 4",
		strings.Replace(log, "1.5", "1,5", 1):    `a.swf:4: field 4 is "1,5", not a number`,
		strings.Replace(log, "1.5", "NaN", 1):    `field 4 is "NaN"`,
		strings.Replace(log, "160", "1.6e12", 1): "a.swf:6: a submit time",
	} {
		read.Refuses(t, "-- a.swf --\n"+text, want)
	}
}

func TestRecognise(t *testing.T) {
	for text, want := range map[string]bool{log: true, "echo 1 2 3\n": false, "": false} {
		readtest.Equal(t, swf.Recognise(&source.File{Path: "a.txt", Text: []byte(text)}), want)
	}
}

func FuzzRead(f *testing.F) { read.Fuzz(f, log) }

func ExampleRead() {
	job, err := swf.Read(&source.File{Path: "site.swf", Text: []byte(`
		1 500 0 60 8 -1 -1 8 120 -1 1 1 1 -1 1 1 -1 -1
		2 530 0 90 4 -1 -1 4 120 -1 1 1 1 -1 1 1 -1 -1`)})
	if err == nil {
		fmt.Println(job.Tasks[1].Arrival, job.Tasks[1].Runtime, job.Tasks[1].CPUs)
	}
	// Output: 30s 1m30s 4
}
