package client

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/spillway/spillway/client/manifest"
)

// FetchOptions say which outputs to fetch, and how.
type FetchOptions struct {
	// Paths are files, folders or patterns. With none, all outputs are fetched.
	Paths []string
	// All is as in OutputQuery. Paths imply it.
	All bool
	// Overwrite keeps no copy of a file that an output replaces.
	Overwrite bool
}

// Fetched tells what a fetch has done. Folders are not counted.
type Fetched struct {
	Files     int   `json:"files"` // that were written
	Bytes     int64 `json:"bytes"`
	Unchanged int   `json:"unchanged"`
	// Replaced counts the different files that were in the way, and Kept is the folder that they are now in.
	Replaced int    `json:"replaced"`
	Kept     string `json:"kept,omitzero"`
}

type fetch struct {
	client *Client
	job    string
	root   *os.Root
	aside  string // where replaced files go, or ""

	mutex sync.Mutex
	done  Fetched
}

// Fetch brings a job's outputs into dir, each one verified, and none outside it. It passes over
// those that are there already, so it can be repeated. Once its owner has all the outputs of an
// ended job, it is released.
func (c *Client) Fetch(ctx context.Context, id, dir string, o FetchOptions) (Fetched, error) {
	job, err := c.Job(ctx, id)
	if err != nil {
		return Fetched{}, err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return Fetched{}, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return Fetched{}, err
	}
	defer root.Close()
	f := &fetch{client: c, job: id, root: root}
	if !o.Overwrite {
		f.aside = manifest.Aside()
	}
	if err = f.all(ctx, o); f.done.Replaced > 0 && f.aside != "" {
		f.done.Kept = filepath.Join(dir, f.aside)
	}
	if err == nil && len(o.Paths) == 0 && job.State.Ended() && job.Released.IsZero() {
		c.releaseOwn(ctx, job)
	}
	return f.done, err
}

// releaseOwn takes no notice of errors, since the job is then only kept for longer.
func (c *Client) releaseOwn(ctx context.Context, job Job) {
	if caller, err := c.Summary(ctx); err == nil && caller.User.Name == job.Owner {
		_, _ = c.Release(ctx, job.ID)
	}
}

func (f *fetch) all(ctx context.Context, o FetchOptions) error {
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(transfers)
	matched := make([]bool, len(o.Paths))
	for file, err := range Each("", func(p Paging) (Page[File], error) {
		return f.client.Outputs(running, f.job, OutputQuery{Paging: p, All: o.All || len(o.Paths) > 0})
	}) {
		if err := cmp.Or(err, running.Err()); err != nil {
			return cmp.Or(group.Wait(), err)
		}
		wanted := len(o.Paths) == 0
		for i, pattern := range o.Paths {
			if manifest.NewPattern(pattern).Holds(file.Path) {
				wanted, matched[i] = true, true
			}
		}
		if wanted {
			group.Go(func() error { return f.one(running, file) })
		}
	}
	err := group.Wait()
	if i := slices.Index(matched, false); i >= 0 && err == nil {
		return Errorf(NotFound, "job %s has no output that matches %q", f.job, o.Paths[i])
	}
	return err
}

func (f *fetch) one(ctx context.Context, file File) error {
	if err := file.Validate(); err != nil {
		return err
	} else if file.Mode == manifest.Folder {
		return file.Write(f.root, nil)
	} else if file.IsIn(f.root) {
		f.count(func(d *Fetched) { d.Unchanged++ })
		return nil
	}
	old, err := f.root.Lstat(file.Path)
	replaces := err == nil && !old.IsDir()
	if replaces && f.aside != "" {
		err = file.Replace(f.root, f.aside, func(beside File) error { return f.download(ctx, beside) })
	} else {
		err = f.download(ctx, file)
	}
	if err == nil {
		f.count(func(d *Fetched) {
			if d.Files, d.Bytes = d.Files+1, d.Bytes+file.Size; replaces {
				d.Replaced++
			}
		})
	}
	return err
}

func (f *fetch) download(ctx context.Context, file File) error {
	if file.Size == 0 {
		return file.Write(f.root, nil)
	}
	return f.client.do(ctx, get(jobPath(f.job)+"/outputs/"+file.Hash.String(), nil), func(body io.Reader) error {
		return file.Write(f.root, func() (io.ReadCloser, error) { return io.NopCloser(body), nil })
	})
}

func (f *fetch) count(change func(*Fetched)) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	change(&f.done)
}
