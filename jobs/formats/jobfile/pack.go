package jobfile

import (
	"errors"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/source"
)

var errNoDisk = errors.New("a job that is sent to a service cannot name a folder, a glob or a CSV file: " +
	"give a range or a list of values")

// Pack writes a job as JSON that means the same on any machine. Its sweeps stay unexpanded.
func Pack(job *jobs.Job) ([]byte, error) {
	portable := *job
	portable.Dir = ""
	return Marshal(&portable, "", JSON)
}

// Unpack parses a job file's JSON form without touching this machine's files, so the text may be
// anyone's. The job has no Dir, and its tasks have no positions.
func Unpack(text []byte) (*jobs.Job, error) {
	r := reader{packed: true}
	job, err := r.read(&source.File{Path: "job.json", Text: text})
	if err != nil {
		return nil, err
	}
	job.Dir = ""
	for i := range job.Tasks {
		job.Tasks[i].At = jobs.Position{}
	}
	return job, nil
}
