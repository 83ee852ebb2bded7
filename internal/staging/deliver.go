package staging

import (
	"context"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/spillway/spillway/client/manifest"
	"github.com/spillway/spillway/internal/fingerprint"
	"github.com/spillway/spillway/internal/store"
)

// Delivered counts what a person should hear of.
type Delivered struct {
	Away     int    // outputs that are left in paid pools' stores
	Replaced int    // files that were in the way, and have been moved
	Aside    string // to where, from the folder that each was in
}

type delivery struct {
	*Job
	payer    Payer
	aside    string
	replaced atomic.Int64
}

// Deliver writes the outputs into the job's folder, within the job's budget.
func (f *Folder) Deliver(ctx context.Context, budget float64) (Delivered, error) {
	d, state := &delivery{Job: f.job, payer: f.job.depot.Within(f.job.id, budget), aside: manifest.Aside()}, f.job.depot.state
	if err := state.Flush(); err != nil {
		return Delivered{}, err
	}
	err := d.all(ctx)
	done := Delivered{Replaced: int(d.replaced.Load()), Aside: d.aside}
	return done, errors.Join(err, state.KeptOutputs(d.id, "", func(o store.Output) bool {
		if o.Far {
			done.Away++
		}
		return true
	}))
}

func (d *delivery) all(ctx context.Context) error {
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(copiesAtOnce)
	for after, more := "", true; more && running.Err() == nil; more = after != "" {
		files, next, err := d.depot.Outputs(d.id, after, rowsPerCommit, false)
		if after = next; err != nil {
			return errors.Join(err, group.Wait())
		}
		for _, file := range files {
			group.Go(func() error { return d.one(running, file) })
		}
	}
	return errors.Join(group.Wait(), ctx.Err())
}

// one follows the user's own links to other disks, as a task would that ran here. No output is a link.
func (d *delivery) one(ctx context.Context, file manifest.File) error {
	if strings.Contains("/"+strings.ToLower(file.Path), "/"+fingerprint.OwnPrefix) {
		return nil // a worker must not write into the state directory
	}
	target := filepath.Join(d.graph.Job().Dir, file.Path)
	if file.Mode == manifest.Folder {
		return os.MkdirAll(target, file.Mode.Perm())
	}
	if err := os.MkdirAll(filepath.Dir(target), manifest.Folder.Perm()); err != nil {
		return err
	}
	root, err := os.OpenRoot(filepath.Dir(target))
	if err != nil {
		return err
	}
	defer root.Close()
	write := func(f manifest.File) error {
		return f.Write(root, func() (io.ReadCloser, error) {
			content, _, err := d.depot.Read(ctx, d.id, f.Hash, d.payer)
			return content, err
		})
	}
	name := file.Path
	file.Path = path.Base(name)
	if old, err := root.Lstat(file.Path); err != nil || old.IsDir() || d.isDeclared(name) {
		return write(file)
	} else if file.IsIn(root) {
		return nil
	}
	// The task may never have seen this file, and here would have added to it or left it alone.
	d.replaced.Add(1)
	return file.Replace(root, d.aside, write)
}

// isDeclared errs towards no, which loses nothing.
func (d *delivery) isDeclared(name string) (yes bool) {
	_ = d.depot.state.DeclaredOutputs(d.id, name, name+"\x01", func(store.Output) bool { yes = true; return false })
	return yes
}
