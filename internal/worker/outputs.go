package worker

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/spillway/spillway/internal/fingerprint"
)

// Hidden names beside an output: for its earlier version while the task runs, and for what a
// failed attempt made of it.
const (
	earlierPrefix = fingerprint.OwnPrefix + "-earlier."
	partialPrefix = fingerprint.OwnPrefix + "-partial."
)

// clockTick is more than the step of the clock that dates files.
const clockTick = 20 * time.Millisecond

// An output is a declared output during one attempt.
type output struct {
	name, path string
	// fresh means that the attempt began with nothing at the path, so what is there is its work.
	fresh bool
	// changed is when what the attempt found there last changed, if the attempt must change it.
	changed time.Time
}

type outputs []output

// prepareOutputs makes the outputs' folders, and sees to it that an old output cannot pass for a
// new one. A plain file in the job's folder is set aside. Anything else may hold more than this
// task's work, so it stays where it is.
func prepareOutputs(files *fingerprint.Files) (outputs, error) {
	if len(files.Outputs) == 0 {
		return nil, nil
	}
	read := make(map[fileID]bool, len(files.Inputs))
	for _, path := range files.Inputs {
		read[identify(files.Abs(path))] = true
	}
	var all outputs
	seen := make(map[string]bool, len(files.Outputs))
	for _, declared := range files.Outputs {
		out := output{name: declared.Path, path: files.Abs(declared.Path)}
		if seen[out.path] {
			continue
		}
		seen[out.path] = true
		if err := os.MkdirAll(filepath.Dir(out.path), 0o777); err != nil {
			return all, fmt.Errorf("has no folder for its output %s: %w", out.name, err)
		}
		if id := identify(out.path); !declared.Shared && (id == fileID{} || !read[id]) {
			out.clear(strings.HasPrefix(out.path, files.Dir+"/"))
		}
		all = append(all, out)
	}
	return all, nil
}

type fileID struct{ device, inode uint64 }

// identify returns the same for all names of a file, and zero if there is none.
func identify(path string) fileID {
	var stat unix.Stat_t
	if unix.Stat(path, &stat) != nil {
		return fileID{}
	}
	return fileID{uint64(stat.Dev), stat.Ino} //nolint:unconvert // Dev is narrower on macOS.
}

func (o *output) hidden(prefix string) string {
	return filepath.Join(filepath.Dir(o.path), prefix+filepath.Base(o.path))
}

func (o *output) clear(inJob bool) {
	info, err := os.Lstat(o.path)
	if o.fresh = err != nil || inJob && info.Mode().IsRegular() && o.setAside() == nil; !o.fresh {
		o.changed = lastChange(o.path)
		time.Sleep(min(clockTick, time.Until(o.changed.Add(clockTick))))
	}
}

func (o *output) setAside() error {
	if _, err := os.Lstat(o.hidden(earlierPrefix)); err == nil {
		return o.reject() // the work of an attempt that died with its worker
	}
	return os.Rename(o.path, o.hidden(earlierPrefix))
}

// reject hides a half-written output. A folder gets a name of its own and is never deleted, since
// others may have put things in it.
func (o *output) reject() error {
	hidden := o.hidden(partialPrefix)
	if info, err := os.Lstat(o.path); err == nil && info.IsDir() {
		hidden += time.Now().Format(".20060102-150405.000000")
	}
	return os.Rename(o.path, hidden)
}

// lastChange is the time of the latest change to a file, or to anything in a folder. It is zero
// for what cannot be stale: a device, a pipe or an empty folder.
func lastChange(path string) (latest time.Time) {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return latest
	}
	note := func(path string) {
		var stat unix.Stat_t
		if unix.Lstat(path, &stat) == nil && time.Unix(stat.Ctim.Unix()).After(latest) {
			latest = time.Unix(stat.Ctim.Unix())
		}
	}
	hasData := false
	_ = filepath.WalkDir(target, func(inner string, entry fs.DirEntry, err error) error {
		note(inner)
		hasData = hasData || err == nil && entry.Type().IsRegular()
		return nil
	})
	if !hasData {
		return time.Time{}
	}
	note(path)
	return latest
}

func (all outputs) check() error {
	for _, o := range all {
		if _, err := os.Stat(o.path); err != nil {
			return fmt.Errorf("did not write its output %s", o.name)
		}
		if !o.changed.IsZero() && lastChange(o.path).Equal(o.changed) {
			return fmt.Errorf("did not write its output %s, which is left from before (if it may stay as it is, list it under inputs too)", o.name)
		}
	}
	return nil
}

// commit discards the versions that a successful attempt has replaced. Usually there are none.
func (all outputs) commit() {
	for _, o := range all {
		if o.fresh {
			_ = os.Remove(o.hidden(earlierPrefix))
			_ = os.Remove(o.hidden(partialPrefix))
		}
	}
}

// rollBack hides what a failed attempt wrote and puts back what was there. Either may not exist.
func (all outputs) rollBack() {
	for _, o := range all {
		if o.fresh {
			_ = o.reject()
			_ = os.Rename(o.hidden(earlierPrefix), o.path)
		}
	}
}
