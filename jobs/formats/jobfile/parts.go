package jobfile

import (
	"cmp"
	"iter"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/yamlfile"
)

// A part is a run of a job's tasks, with a reader of its own.
type part struct {
	reader
	items iter.Seq[yamlfile.Node]
	size  int
	err   error
}

// readParts reads the tasks on all cores, and reports on them in the order of the file.
func (r *reader) readParts(root yamlfile.Node, parts []part) error {
	total := 0
	for i := range parts {
		total += parts[i].size
	}
	if total > jobs.MaxTasks {
		return tooManyTasks(root)
	}
	r.job.Tasks = make([]jobs.Task, total)
	r.taken.Store(int64(total))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, first := 0, 0; i < len(parts); i, first = i+1, first+parts[i].size {
		p, into := &parts[i], r.job.Tasks[first:]
		p.job.Dir, p.taken, p.packed = r.job.Dir, r.taken, r.packed
		group.Go(func() error { p.err = p.readInto(into, &r.task); return nil })
	}
	_ = group.Wait() // its error would be the soonest, not the first in the file
	for i := range parts {
		p := &parts[i]
		if p.err != nil {
			return p.err
		}
		r.job.Warnings, r.shellNote = append(r.job.Warnings, p.job.Warnings...), cmp.Or(r.shellNote, p.shellNote)
	}
	return nil
}

func (p *part) readInto(tasks []jobs.Task, defaults *jobs.Task) error {
	p.taskFields, p.fileFields = p.fieldsOfTask(), p.fieldsOfFile()
	for n := range p.items {
		if err := p.readTask(n, defaults); err != nil {
			return err
		}
		tasks[0], tasks = p.task, tasks[1:]
	}
	return nil
}
