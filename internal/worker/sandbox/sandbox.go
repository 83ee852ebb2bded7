package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/spillway/spillway/client/manifest"
	"github.com/spillway/spillway/internal/fingerprint"
	"github.com/spillway/spillway/internal/staging/wire"
)

// A Sandbox is one attempt's directory. Its errors complete the sentence "The task ...".
type Sandbox struct {
	Dir string
	// Log is where what the task prints is to be written, for Relay to send.
	Log string

	courier
	root     *os.Root
	declared *fingerprint.Files
	given    map[string]*given // by path, with the folders that were made for them
	folders  []string          // among those, parents first
	date     time.Time         // of every input, so that none looks newer than another
	handedIn bool
	empty    bool // it was given nothing, and has left nothing
}

// A given is something that the task found when it started.
type given struct {
	wire.Input
	stamp stamp
}

// Open makes a directory with an attempt's inputs, and with the folders of its outputs.
func (s *Space) Open(ctx context.Context, stage *wire.Stage, declared *fingerprint.Files) (*Sandbox, error) {
	b := &Sandbox{courier: courier{s, stage.Ticket, new(meter)}, declared: declared, given: map[string]*given{}}
	err := s.make()
	if err == nil {
		b.root, err = s.blanks.take()
	}
	if err != nil {
		return nil, fmt.Errorf("has no directory on its worker: %w", err)
	}
	b.Dir, b.Log = b.root.Name(), b.root.Name()+".log"
	if err := b.fill(ctx, stage); err != nil {
		b.Close()
		return nil, blame("could not get its inputs", err)
	}
	return b, nil
}

func blame(what string, err error) error {
	if err == nil || errors.As(err, new(Refusal)) {
		return err
	}
	return fmt.Errorf("%s: %w", what, err)
}

// Close removes the directory. After a success, it keeps the untouched inputs for another attempt.
func (b *Sandbox) Close() {
	_ = b.root.Close()
	if b.empty {
		b.space.blanks.giveBack(b.Dir)
	} else if !b.handedIn || !b.leave() {
		removeAll(b.Dir)
	}
}

func (b *Sandbox) fill(ctx context.Context, stage *wire.Stage) (err error) {
	inputs := stage.Inputs
	if stage.Ask {
		if inputs, err = b.list(ctx); err != nil {
			return err
		}
	}
	files, err := b.layOut(inputs)
	if err != nil {
		return err
	}
	b.date = time.Now().Add(-2 * time.Second)
	var there map[string]*given
	if s := b.space.spares.take(inputs); s != nil {
		there, err = b.inherit(s)
	}
	for _, name := range b.folders {
		if err == nil && there[name] == nil {
			err = b.root.Mkdir(name, manifest.Folder.Perm())
		}
	}
	if files = slices.DeleteFunc(files, func(g *given) bool { return there[g.Path] != nil }); err != nil || len(files) == 0 {
		return err
	}
	b.space.spares.makeRoom(2 * (weigh(b.given) - weigh(there))) // in the cache, and here
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(transfersAtOnce)
	for _, g := range files {
		group.Go(func() error { return blame(g.Path, insist(ctx, func() error { return b.place(ctx, g) })) })
	}
	return group.Wait()
}

// layOut notes the folders, and returns the files that are to go in them. It leaves out an earlier
// version of an output, which could pass for a new one, unless the task lists that as an input.
func (b *Sandbox) layOut(inputs []wire.Input) (files []*given, err error) {
	stale := map[string]bool{}
	for _, out := range b.declared.Outputs {
		stale[out.Path] = !out.Shared
		err = errors.Join(err, b.addFolder(path.Dir(out.Path)))
	}
	for _, in := range b.declared.Inputs {
		delete(stale, in)
	}
	for _, input := range inputs {
		if err = errors.Join(err, input.Validate()); err != nil {
			return nil, err
		}
		switch {
		case input.Mode == manifest.Folder:
			err = b.addFolder(input.Path)
		case !stale[input.Path]:
			b.given[input.Path] = &given{Input: input}
			files, err = append(files, b.given[input.Path]), b.addFolder(path.Dir(input.Path))
		}
	}
	return files, err
}

func (b *Sandbox) addFolder(name string) error {
	if known := b.given[name]; name == "." || known != nil && known.Mode == manifest.Folder {
		return nil
	} else if known != nil || !filepath.IsLocal(name) {
		return fmt.Errorf("%s cannot be a folder of the task's", name)
	}
	if err := b.addFolder(path.Dir(name)); err != nil {
		return err
	}
	b.given[name] = &given{Input: wire.Input{File: manifest.File{Path: name, Mode: manifest.Folder}}}
	b.folders = append(b.folders, name)
	return nil
}

func (b *Sandbox) place(ctx context.Context, g *given) error {
	file, err := b.root.OpenFile(g.Path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, g.Mode.Perm())
	if err != nil {
		return err
	}
	if g.Size > 0 {
		err = b.space.cache.copy(ctx, file, &g.File, func(to io.Writer) error { return b.download(ctx, &g.Input, to) })
	}
	if err == nil {
		g.stamp, err = settle(file, b.date)
	}
	if err != nil || g.Mode != manifest.Executable {
		return errors.Join(err, file.Close())
	}
	return b.closeProgram(file, g.Path)
}

// closeProgram waits until no other task, caught between its fork and its exec, has the program
// open for writing. Until then it could not be run: "text file busy". A lock lasts just that long.
func (b *Sandbox) closeProgram(written *os.File, name string) error {
	if err := errors.Join(unix.Flock(int(written.Fd()), unix.LOCK_EX), written.Close()); err != nil {
		return err
	}
	file, err := b.root.Open(name)
	if err != nil {
		return err
	}
	return errors.Join(unix.Flock(int(file.Fd()), unix.LOCK_SH), file.Close())
}
