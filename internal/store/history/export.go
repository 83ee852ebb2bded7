package history

import (
	"errors"
	"os"

	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/formats/wfformat"
	"github.com/spillway/spillway/workflow"
)

// Export fails with one of these when the store has nothing to tell of the job as it is now.
var (
	ErrNeverFinished = errors.New("the job has no finished run")
	ErrChanged       = errors.New("the job's tasks have changed since its last finished run")
)

// Export describes the last finished job from a source. Files have the sizes that they have now.
func (c *Catalog) Export(s *store.Store, source string) (wfformat.Run, error) {
	g := c.graph
	run := wfformat.Run{Name: g.Job().Name}
	job, err := s.LastFinished(source)
	if err != nil {
		return run, err
	} else if job == nil {
		return run, ErrNeverFinished
	}
	var stored pile[store.Success]
	if err := s.Successes(job.ID, func(s store.Success) { stored.add(s.Key, s) }); err != nil {
		return run, err
	}
	run.Start, run.Makespan = job.Started, job.Finished.Sub(job.Started)
	matched := 0
	for n := range workflow.Node(g.Tasks()) {
		t := c.Task(n)
		result, ran := stored.take(t.Key)
		if ran {
			matched++
		}
		run.Tasks = append(run.Tasks, wfformat.Task{
			ID: t.ID, Kind: g.Kinds()[g.Kind(n)], Command: t.Run, Resources: t.Resources,
			Parents: c.appendParents(nil, n), Inputs: c.measure(t.Inputs), Outputs: c.measure(t.Outputs),
			Start: result.Started, Runtime: result.Elapsed, Machine: result.VM,
		})
	}
	if job.Tasks != g.Tasks() || matched != len(stored.entries) {
		return run, ErrChanged
	}
	return run, nil
}

// appendParents looks through barriers, which WfFormat lacks.
func (c *Catalog) appendParents(ids []string, n workflow.Node) []string {
	for _, parent := range c.graph.Parents(n) {
		if c.graph.IsBarrier(parent.Node) {
			ids = c.appendParents(ids, parent.Node)
		} else {
			ids = append(ids, c.graph.ID(parent.Node))
		}
	}
	return ids
}

func (c *Catalog) measure(declared []jobs.File) (files []jobs.File) {
	for _, file := range declared {
		if info, err := os.Stat(c.abs(file.Path)); err == nil && info.Mode().IsRegular() {
			file.Bytes = info.Size()
		}
		files = append(files, file)
	}
	return files
}
