package staging

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/spillway/spillway/client/manifest"
	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/workflow"
)

const copiesAtOnce = 8

// A Folder is the files of a job that is staged from a folder on this machine, and whose outputs
// go back there. Between runs the depot is the truth about what its tasks have made.
type Folder struct {
	job     *Job
	before  manifest.Manifest // the inputs of the last run
	writers map[workflow.Node]bool
}

// Folder takes a job's inputs from its folder. It changes nothing of what earlier runs have left until Accept.
func (d *Depot) Folder(ctx context.Context, id store.JobID, owner string, g *workflow.Graph) (f *Folder, err error) {
	f = &Folder{job: &Job{depot: d, id: id, owner: owner, graph: g, wrote: make([]bool, g.Tasks())}, writers: map[workflow.Node]bool{}}
	if f.before, err = d.Inputs(id); err != nil {
		return nil, err
	}
	if err := d.state.Writers(id, func(task int32) { f.writers[task] = true }); err != nil {
		return nil, err
	}
	found, err := manifest.Collect(ctx, g.Job())
	if err != nil {
		return nil, err
	}
	if f.job.inputs, err = f.undelivered(found); err != nil {
		return nil, err
	}
	return f, f.upload(ctx)
}

// undelivered returns a manifest as it would be had no output been brought home.
func (f *Folder) undelivered(found manifest.Manifest) (inputs manifest.Manifest, err error) {
	made := map[string]bool{}
	err = f.job.depot.state.KeptOutputs(f.job.id, "", func(o store.Output) bool {
		if file, there := found.Find(o.Path); there && file == o.File {
			made[o.Path] = true
		}
		return true
	})
	for _, file := range found {
		wanted := true
		if made[file.Path] {
			file, wanted = f.before.Find(file.Path)
		}
		if wanted {
			inputs = append(inputs, file)
		}
	}
	return inputs, err
}

func (f *Folder) upload(ctx context.Context) error {
	j := f.job
	byHash := map[manifest.Hash]manifest.File{}
	for _, file := range j.inputs {
		if file.Size > 0 {
			byHash[file.Hash] = file
		}
	}
	missing, err := j.depot.Missing(j.owner, slices.Collect(maps.Keys(byHash)))
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(copiesAtOnce)
	for _, hash := range missing {
		group.Go(func() error {
			file := byHash[hash]
			content, err := os.Open(filepath.Join(j.graph.Job().Dir, file.Path))
			if err != nil {
				return err
			}
			defer content.Close()
			if err := j.depot.Upload(ctx, j.owner, hash, file.Size, content); err != nil {
				return fmt.Errorf("staging the input %s: %w", file.Path, err)
			}
			return nil
		})
	}
	return group.Wait()
}

// Stands tells whether task n can keep the result that it had as the node was. Outputs are kept
// under their task's number, so they are lost to a task that has moved.
func (f *Folder) Stands(n, was workflow.Node, t *jobs.Task) bool {
	if n != was && (f.writers[n] || f.writers[was]) {
		return false
	}
	// A folder that a command names may have come into being with an output.
	files := func(m manifest.Manifest) []manifest.File {
		return slices.DeleteFunc(slices.Collect(m.For(t)), func(file manifest.File) bool { return file.Mode == manifest.Folder })
	}
	return f.job.graph.Job().DoneStaysDone || slices.Equal(files(f.before), files(f.job.inputs))
}

// Resume returns the job's files, given the tasks whose results stand.
func (f *Folder) Resume(done []workflow.Node) *Job {
	for _, n := range done {
		if f.writers[n] {
			f.job.wrote[n], f.job.anyWrote = true, true
			delete(f.writers, n)
		}
	}
	return f.job
}

// Accept extends the change that revokes the other results, to drop their outputs and record the new inputs.
func (f *Folder) Accept(revoke store.Change) store.Change {
	j := f.job
	return store.Together(revoke, store.DropOutputs(j.id, slices.Collect(maps.Keys(f.writers))), store.StageJob(j.id, j.owner), store.AddInputs(j.id, j.inputs))
}

// Spent is the job's bill, with what delivering has cost.
func (f *Folder) Spent() (spent float64, err error) {
	err = f.job.depot.state.Commit(store.IfSpent(f.job.id, func(bill float64) bool { spent = bill; return false }, nil))
	return spent, err
}

// Finish records that the job has finished, and been delivered.
func (f *Folder) Finish(tasks int) error {
	return f.job.depot.state.Commit(store.Finish(f.job.id, tasks, time.Now()))
}

// Tidy deletes from the stores a finished job's inputs and, unless told to keep them, its outputs.
func (f *Folder) Tidy(ctx context.Context, keepOutputs bool) error {
	d, j := f.job.depot, f.job
	err := d.state.Commit(store.StageJob(j.id, j.owner))
	if err == nil && !keepOutputs {
		err = d.remove(ctx, jobFolder(j.id), store.UnstageJob(j.id))
	}
	if err == nil {
		err = d.state.Commit(store.OutdateUploads(j.owner))
	}
	if err != nil {
		return err
	}
	return d.Expire(ctx, time.Now())
}
