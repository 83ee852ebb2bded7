package jobfile_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/formats/jobfile"
	"github.com/spillway/spillway/jobs/source"
)

func BenchmarkRead(b *testing.B) {
	for syntax, ext := range []string{jobfile.YAML: "yaml", jobfile.JSON: "json"} {
		for _, tasks := range []int{10_000, 100_000} {
			b.Run(fmt.Sprint(ext, "/", tasks), func(b *testing.B) {
				text, err := jobfile.Marshal(tree(tasks), "", jobfile.Syntax(syntax))
				if err != nil {
					b.Fatal(err)
				}
				b.SetBytes(int64(len(text)))
				for b.Loop() {
					if _, err := jobfile.Read(&source.File{Path: "job." + ext, Text: text}); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

func tree(tasks int) *jobs.Job {
	job := &jobs.Job{Tasks: make([]jobs.Task, tasks)}
	for i := range job.Tasks {
		in, out := fmt.Sprintf("out/%d.dat", i/2), fmt.Sprintf("out/%d.dat", i)
		job.Tasks[i] = jobs.Task{
			ID: fmt.Sprint("t", i), Run: "fit " + in + " > " + out, Needs: []string{fmt.Sprint("t", i/2)},
			Inputs: []jobs.File{{Path: in}}, Outputs: []jobs.File{{Path: out}}, Runtime: 90 * time.Second, HasRuntime: true,
		}
	}
	return job
}
