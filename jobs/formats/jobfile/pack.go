package jobfile

import (
	"cmp"
	"errors"
	"slices"
	"unicode/utf8"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/source"
)

var errNoDisk = errors.New("a job that is sent to a service cannot name a folder, a glob or a CSV file: " +
	"give a range or a list of values")

// Pack writes a job as JSON that means the same on any machine. Its sweeps stay unexpanded.
func Pack(job *jobs.Job) ([]byte, error) {
	text, err := marshal(job, "", JSON, func(t *jobs.Task) []jobs.Task { return []jobs.Task{*t} })
	if err != nil {
		return nil, cmp.Or(findNonText(job), jobs.Position{}.Errorf("the job cannot be written as JSON: %w", err))
	}
	return text, nil
}

// findNonText looks for a command or a value that JSON cannot carry.
func findNonText(job *jobs.Job) *jobs.Error {
	for i := range job.Tasks {
		for k := range job.Tasks[i].Len() {
			t := job.Tasks[i].Instance(k)
			if !utf8.ValidString(t.Run) || slices.ContainsFunc(t.Env, func(v jobs.Var) bool { return !utf8.ValidString(v.Value) }) {
				return t.At.Errorf("task %q has text that is not UTF-8, and cannot be sent to a service: save its file as UTF-8", t.ID)
			}
		}
	}
	return nil
}

// Unpack parses a job file's JSON form without touching this machine's files, so the text may be
// anyone's. The job has no Dir, and its tasks have no positions. It shares the text, which must not change.
func Unpack(text []byte) (*jobs.Job, error) {
	job, err := read(&source.File{Path: "job.json", Text: text}, true)
	if err != nil {
		return nil, err
	}
	job.Dir = ""
	for i := range job.Tasks {
		job.Tasks[i].At = jobs.Position{}
	}
	return job, nil
}
