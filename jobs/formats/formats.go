// Package formats reads a job from a file in any of the formats that Spillway knows.
package formats

import (
	"path/filepath"
	"strings"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/formats/cmdlist"
	"github.com/spillway/spillway/jobs/formats/dagman"
	"github.com/spillway/spillway/jobs/formats/dax"
	"github.com/spillway/spillway/jobs/formats/haizea"
	"github.com/spillway/spillway/jobs/formats/jobfile"
	"github.com/spillway/spillway/jobs/formats/pegasus"
	"github.com/spillway/spillway/jobs/formats/swf"
	"github.com/spillway/spillway/jobs/formats/wfformat"
	"github.com/spillway/spillway/jobs/source"
)

type reader struct {
	name      string
	recognise func(*source.File) bool
	read      func(*source.File) (*jobs.Job, error)
}

// readers are asked in this order whether they recognise a file, so the most particular come first.
var readers = []reader{
	{"wfformat", wfformat.Recognise, wfformat.Read},
	{"dax", dax.Recognise, dax.Read},
	{"pegasus", pegasus.Recognise, pegasus.Read},
	{"dagman", dagman.Recognise, dagman.Read},
	{"swf", swf.Recognise, swf.Read},
	{"jobfile", jobfile.Recognise, jobfile.Read},
	{"commands", cmdlist.Recognise, cmdlist.Read},
}

// Names lists the formats.
func Names() []string {
	names := make([]string, len(readers))
	for i, r := range readers {
		names[i] = r.name
	}
	return names
}

// Read reads the job at path. An empty format is recognised from the file's content and name.
// Unless the file says otherwise, the job is named after it and runs in its folder.
func Read(path, format string) (*jobs.Job, error) {
	file, err := source.Read(path)
	if err != nil {
		return nil, err
	}
	r, err := choose(file, format)
	if err != nil {
		return nil, err
	}
	job, err := r.read(file)
	if err != nil {
		return nil, err
	}
	if job.Name == "" {
		job.Name = file.Stem()
	}
	if job.Dir == "" {
		job.Dir = source.Folder(path)
	}
	job.Dir, err = filepath.Abs(job.Dir)
	return job, err
}

// A LeasesError says that a file holds leases rather than a job. It keeps the text, since a pipe
// cannot be read twice.
type LeasesError struct{ File *source.File }

func (*LeasesError) Error() string {
	return "this is a Haizea file of leases, not a job: give it alone to spillway simulate"
}

func choose(file *source.File, format string) (reader, error) {
	if format == "" && haizea.Recognise(file) {
		return reader{}, file.Errorf("%w", &LeasesError{file})
	}
	for _, r := range readers {
		if strings.EqualFold(format, r.name) || format == "" && r.recognise(file) {
			return r, nil
		}
	}
	known := strings.Join(Names(), ", ")
	if format != "" {
		return reader{}, file.Errorf("unknown format %q: use one of %s", format, known)
	}
	return reader{}, file.Errorf("cannot tell what kind of job this is: name a list of commands *.txt, or give --format, one of %s", known)
}
