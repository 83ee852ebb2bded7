package staging

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/client/manifest"
	"github.com/spillway/spillway/internal/store"
)

// ErrNoSuchOutput means that a job made no file with that content.
var ErrNoSuchOutput = errors.New("the job has no such output")

func output(job store.JobID, o *store.Output) object {
	return object{fmt.Sprintf("%s/%d-%d-%s", jobFolder(job), o.Task, o.Attempt, o.Hash), o.Size, o.Hash}
}

// rivals returns those of a file's earlier versions that the last would silently wipe out: they were
// written beside it, as when tasks all append to one log. A declared output is meant to be replaced.
func rivals(versions []store.Output) (lost []store.Output) {
	if len(versions) == 1 {
		return nil
	}
	covered := map[manifest.Hash]bool{}
	for i, v := range slices.Backward(versions) {
		if i < len(versions)-1 && v.Size > 0 && !v.Declared && !covered[v.Hash] {
			lost = append(lost, v)
		}
		covered[v.Hash], covered[v.Replaces] = true, true
	}
	return lost
}

// Outputs lists what a job's finished tasks have made. It returns about limit files that come after a
// cursor, which is at first "", and the cursor for more, or "". Only if all is set does it list the
// files that just passed between tasks in a paid pool's store, whose egress no plan has priced.
func (d *Depot) Outputs(job store.JobID, after string, limit int, all bool) (files []manifest.File, next string, err error) {
	var versions []store.Output
	flush := func() {
		if last := versions[len(versions)-1]; !last.Removed && (all || !last.Far) {
			files = append(files, last.File)
		}
		for _, rival := range rivals(versions) {
			rival.Path += fmt.Sprintf(".task-%d", rival.Task+1)
			files = append(files, rival.File)
		}
	}
	err = d.state.KeptOutputs(job, after, func(o store.Output) bool {
		if len(versions) > 0 && versions[0].Path != o.Path {
			if flush(); len(files) >= limit {
				next = versions[0].Path
			}
			versions = versions[:0]
		}
		versions = append(versions, o)
		return next == ""
	})
	if next == "" && len(versions) > 0 {
		flush()
	}
	return files, next, err
}

// Read streams the content of one of a job's Outputs, and tells its size. It has payer pay for
// content that has yet to leave a paid pool.
func (d *Depot) Read(ctx context.Context, job store.JobID, hash manifest.Hash, payer Payer) (io.ReadCloser, int64, error) {
	found, err := d.state.KeptOutput(job, hash)
	if err != nil {
		return nil, 0, err
	} else if found == nil || found.Size == 0 {
		return nil, 0, ErrNoSuchOutput
	}
	o := output(job, found)
	if err := d.obtain(ctx, purse{job, payer, autoscaler.Fetched}, o, found.Pool, d.home); IsShortfall(err) {
		return nil, 0, d.withAllOwed(job, err)
	} else if err != nil {
		return nil, 0, err
	}
	content, err := d.home.read(ctx, o)
	return content, o.size, err
}
