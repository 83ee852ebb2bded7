package sandbox

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/spillway/spillway/client/manifest"
	"github.com/spillway/spillway/internal/staging/wire"
)

// A harvest is what a task has left in its directory.
type harvest struct {
	*Sandbox
	outputs []wire.Output
	stamps  map[string]stamp // of every path that was found; zero if there is nothing to send
}

// HandIn sends the task's outputs and returns when they are safely stored. It tells whether there were any.
func (b *Sandbox) HandIn(ctx context.Context) (some bool, err error) {
	h := &harvest{Sandbox: b, stamps: map[string]stamp{}}
	defer func() { b.handedIn = err == nil }()
	if err := h.gather(); err != nil || len(h.outputs) == 0 {
		return false, err
	}
	if err := h.send(ctx); err != nil {
		return false, blame("could not hand in its outputs", err)
	}
	h.keep()
	return true, nil
}

func (h *harvest) gather() error {
	for _, out := range h.declared.Outputs {
		if _, err := h.root.Stat(out.Path); manifest.IsAbsent(err) {
			return fmt.Errorf("did not write its output %s", out.Path)
		}
		if err := h.walk(h.root.FS(), out.Path); err != nil {
			return err
		}
	}
	if len(h.declared.Outputs) > 0 {
		return nil
	}
	if h.empty = len(h.given) == 0 && h.isEmpty(); h.empty {
		return nil
	}
	if err := h.walk(h.touched(), "."); err != nil {
		return err
	}
	for name, g := range h.given {
		if _, found := h.stamps[name]; !found {
			h.outputs = append(h.outputs, wire.Output{File: manifest.File{Path: name, Mode: g.Mode}, Removed: true, Replaces: g.Hash})
		}
	}
	return nil
}

// touched returns the directory without the files that are just as they were given, which it notes
// as found. That is far quicker than to walk them.
func (h *harvest) touched() fs.FS {
	intact := make(map[string]bool, len(h.given))
	_ = h.space.survey(h.Dir, ".", h.given, func(name string, g *given) bool { // what this misses, the walk sees
		if g != nil && g.Mode != manifest.Folder {
			intact[name], h.stamps[name] = true, stamp{}
		}
		return true
	})
	return without{h.root.FS().(fs.StatFS), h.Dir, intact}
}

// without leaves some files out of the listings of a file system.
type without struct {
	fs.StatFS
	dir    string
	hidden map[string]bool
}

// ReadDir goes around the root, which would stat every entry. Only the names are used, and those through the root.
func (w without) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(filepath.Join(w.dir, name))
	return slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return w.hidden[path.Join(name, e.Name())] }), err
}

// isEmpty is all that a task with no files pays for.
func (h *harvest) isEmpty() bool {
	dir, err := h.root.Open(".")
	if err != nil {
		return false
	}
	defer dir.Close()
	_, err = dir.Readdirnames(1)
	return errors.Is(err, io.EOF)
}

// walk follows links, which the root keeps from leading outside.
func (h *harvest) walk(files fs.FS, top string) error {
	return blame("left a file that cannot be returned", manifest.Walk(files, top, func(name string, info fs.FileInfo, err error) error {
		_, seen := h.stamps[name]
		switch {
		case seen:
			return fs.SkipDir
		case name == "." || manifest.IsAbsent(err): // a link to nothing
			return nil
		case err != nil:
			return err
		case manifest.ModeOf(info) == "" && name != top: // a pipe or a socket holds no data
			return nil
		case len(h.outputs) == wire.MaxOutputs:
			return fmt.Errorf("there are more than %d", wire.MaxOutputs)
		}
		return h.add(manifest.File{Path: name, Mode: manifest.ModeOf(info)}, name == top)
	}))
}

// add notes a file, unless it is just as the task was given it and not itself a declared output.
func (h *harvest) add(f manifest.File, declared bool) error {
	if f.Mode == "" {
		return fmt.Errorf("%s is a pipe, socket or device", f.Path)
	} else if err := f.Validate(); err != nil {
		return err
	}
	h.stamps[f.Path] = stamp{}
	now, err := h.stampAt(&f)
	out, g := wire.Output{File: f}, h.given[f.Path]
	if err != nil || g != nil && g.stamp == now && !declared {
		return err
	}
	if g != nil {
		out.Replaces = g.Hash
	}
	if f.Mode != manifest.Folder {
		err = out.Measure(h.root.FS())
	}
	h.stamps[f.Path], h.outputs = now, append(h.outputs, out)
	return err
}

func (h *harvest) stampAt(f *manifest.File) (stamp, error) {
	if f.Mode == manifest.Folder {
		return stamp{}, nil
	}
	file, err := h.root.Open(f.Path)
	if err != nil {
		return stamp{}, err
	}
	defer file.Close()
	return stampOf(file)
}

// send offers the list, uploads what is missing and offers it again. So it carries on after any break.
func (h *harvest) send(ctx context.Context) error {
	var list bytes.Buffer
	encoder := json.NewEncoder(&list)
	byHash := make(map[manifest.Hash]*wire.Output, len(h.outputs))
	for i := range h.outputs {
		byHash[h.outputs[i].Hash] = &h.outputs[i]
		if err := encoder.Encode(&h.outputs[i]); err != nil {
			return err
		}
	}
	offer := func() (missing []wire.Missing, err error) {
		body := io.NewSectionReader(bytes.NewReader(list.Bytes()), 0, int64(list.Len()))
		err = h.ask(ctx, http.MethodPost, wire.Outputs, body, decodeInto(&missing))
		return missing, err
	}
	return insist(ctx, func() error {
		missing, err := offer()
		if err != nil || len(missing) == 0 {
			return err
		}
		if err := h.uploadAll(ctx, missing, byHash); err != nil {
			return err
		}
		if missing, err = offer(); len(missing) > 0 {
			return errors.New("the store does not have what was sent to it")
		}
		return err
	})
}

func (h *harvest) uploadAll(ctx context.Context, missing []wire.Missing, byHash map[manifest.Hash]*wire.Output) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(transfersAtOnce)
	for _, m := range missing {
		group.Go(func() error {
			out := byHash[m.Hash]
			if out == nil {
				return errors.New("the service asks for what was not offered")
			}
			file, err := h.root.Open(out.Path)
			if err != nil {
				return err
			}
			defer file.Close()
			err = h.upload(ctx, m, file, out.Size)
			if now, _ := stampOf(file); now != h.stamps[out.Path] {
				return Refusal("ended while a process in the background was still writing " + out.Path)
			}
			return err
		})
	}
	return group.Wait()
}

func (h *harvest) keep() {
	for i := range h.outputs {
		out := &h.outputs[i]
		// A file with another name may be someone's own, outside.
		if info, err := h.root.Lstat(out.Path); err == nil && out.Size > 0 && info.Mode().IsRegular() && info.Sys().(*syscall.Stat_t).Nlink == 1 {
			h.space.cache.adopt(filepath.Join(h.Dir, out.Path), &out.File, h.stamps[out.Path])
		}
	}
}
