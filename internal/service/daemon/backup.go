package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/spillway/spillway/internal/certs"
	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/jobs"
)

// Backup copies a state directory, in use or not, to a new one from which a service can start.
// The copy has its name only once it is whole.
func Backup(ctx context.Context, from, to string) error {
	to = filepath.Clean(to)
	if err := checkBackup(from, to); err != nil {
		return err
	}
	state, err := store.Open(from)
	if err != nil {
		return err
	}
	defer state.Close()
	release, err := state.HoldFiles(ctx)
	if err != nil {
		return err
	}
	defer release()
	partial, err := os.MkdirTemp(filepath.Dir(to), filepath.Base(to)+".partial-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(partial)
	// A file is stored before the database names it and never changes, so files go second.
	if err := state.CopyDatabase(ctx, partial); err != nil {
		return fmt.Errorf("copying the database: %w", err)
	}
	for _, name := range []string{certs.KeyFile, certs.CertFile, store.OriginFile, "files", "logs"} {
		if err := copyTree(ctx, from, partial, name); err != nil {
			return err
		}
	}
	syscall.Sync()
	return os.Rename(partial, to)
}

func checkBackup(from, to string) error {
	if !store.Exists(from) {
		return jobs.Position{File: from}.Errorf("this is not a state directory: give --state, or set SPILLWAY_STATE")
	}
	if _, err := os.Lstat(to); err == nil {
		return jobs.Position{File: to}.Errorf("this exists already, and a backup is made in a new directory")
	}
	source, err := os.Stat(from)
	if err != nil {
		return err
	}
	for above := filepath.Dir(to); ; above += string(filepath.Separator) + ".." {
		folder, err := os.Stat(above)
		if err != nil {
			return jobs.Position{File: to}.Errorf("its folder cannot be used: %w", errors.Unwrap(err))
		} else if os.SameFile(folder, source) {
			return jobs.Position{File: to}.Errorf("a backup must be outside the state directory")
		}
		if parent, err := os.Stat(above + string(filepath.Separator) + ".."); err != nil || os.SameFile(folder, parent) {
			return nil //nolint:nilerr // What cannot be looked into is not the state directory.
		}
	}
}

// copyTree passes over what is not there, since an upload in progress is renamed when it ends.
func copyTree(ctx context.Context, from, to, name string) error {
	return fs.WalkDir(os.DirFS(from), name, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir():
			err = os.Mkdir(filepath.Join(to, path), 0o700)
		default:
			err = copyFile(filepath.Join(from, path), filepath.Join(to, path))
		}
		if errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
		return errors.Join(err, ctx.Err())
	})
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	copied, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, source)
	return errors.Join(err, copied.Close())
}
