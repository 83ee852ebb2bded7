package client

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/spillway/spillway/client/manifest"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/formats/jobfile"
)

// transfers is how many files move at once. Small ones then share the service's commits.
const transfers = 16

// SubmitOptions say how a job is to be submitted.
type SubmitOptions struct {
	// Key makes a repeated submission return the first one's job. Without it, only the call's own
	// retries are known for repeats.
	Key string
	// BestEffort runs the job even if its terms cannot be met. The budget still holds.
	BestEffort bool
	// OnUpload, if set, is told how much the service lacks, unless that is nothing.
	OnUpload func(files int, bytes int64)
}

// Submit uploads those of a job's inputs that the service lacks, and submits the job. It returns
// once the job has a plan, or is in the state JobRefused.
func (c *Client) Submit(ctx context.Context, job *jobs.Job, o SubmitOptions) (Job, error) {
	text, err := jobfile.Pack(job)
	if err != nil {
		return Job{}, err
	}
	if _, err := c.Summary(ctx); err != nil { // before the inputs are read, which may take long
		return Job{}, err
	}
	inputs, err := manifest.Collect(ctx, job)
	if err != nil {
		return Job{}, err
	}
	if err := c.upload(ctx, job.Dir, inputs, o.OnUpload); err != nil {
		return Job{}, err
	}
	return call[Job](ctx, c, withJSON(http.MethodPost, "/jobs", Submission{Job: text, Inputs: inputs, BestEffort: o.BestEffort}).keyed(o.Key))
}

func (c *Client) upload(ctx context.Context, dir string, inputs manifest.Manifest, announce func(int, int64)) error {
	files, bytes, err := c.missing(ctx, inputs)
	if err != nil || len(files) == 0 {
		return err
	} else if announce != nil {
		announce(len(files), bytes)
	}
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(transfers)
	for i := 0; i < len(files) && running.Err() == nil; i++ {
		group.Go(func() error { return c.put(running, dir, files[i]) })
	}
	return cmp.Or(group.Wait(), ctx.Err())
}

// missing returns one file for each content that the service lacks, and their total size.
func (c *Client) missing(ctx context.Context, inputs manifest.Manifest) (files []*File, bytes int64, _ error) {
	var hashes []manifest.Hash
	byHash := map[manifest.Hash]*File{}
	for i, f := range inputs {
		if f.Size > 0 && byHash[f.Hash] == nil {
			byHash[f.Hash], hashes = &inputs[i], append(hashes, f.Hash)
		}
	}
	for some := range slices.Chunk(hashes, MaxHashes) {
		lacking, err := call[Hashes](ctx, c, withJSON(http.MethodPost, "/blobs/missing", Hashes{some}))
		if err != nil {
			return nil, 0, err
		}
		for _, hash := range lacking.Hashes {
			if f := byHash[hash]; f != nil {
				files, bytes = append(files, f), bytes+f.Size
			}
		}
	}
	return files, bytes, nil
}

func (c *Client) put(ctx context.Context, dir string, f *File) error {
	err := c.do(ctx, request{method: http.MethodPut, path: "/blobs/" + f.Hash.String(), body: func() (io.ReadCloser, int64, error) {
		path := filepath.Join(dir, f.Path)
		if info, err := os.Stat(path); err == nil && info.Size() != f.Size {
			return nil, 0, Errorf(BadInput, "it has changed since it was read: is something still writing it?")
		}
		file, err := os.Open(path)
		return file, f.Size, err
	}}, func(io.Reader) error { return nil })
	if err != nil {
		return fmt.Errorf("uploading %s: %w", f.Path, err)
	}
	return nil
}
