package dagman

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/formats/dagman/submit"
	"github.com/spillway/spillway/jobs/source"
)

// A folder gives the files around a DAG, by paths relative to it, and looks at each only once.
type folder struct {
	root         string
	descriptions map[string]*description
	modes        map[string]os.FileMode
	digests      map[string]string
}

func newFolder(root string) *folder {
	return &folder{root, map[string]*description{}, map[string]os.FileMode{}, map[string]string{}}
}

// within resolves a path that was written relative to dir.
func within(dir, file string) string {
	if path.IsAbs(file) {
		return path.Clean(file)
	}
	return path.Join(dir, file)
}

func (f *folder) locate(file string) string { return filepath.FromSlash(within(f.root, file)) }

// lines reads a file that is named at a place. If there is no reading it, that place is at fault.
func (f *folder) lines(file, kind string, at jobs.Position) ([]submit.Line, error) {
	text, err := source.Read(f.locate(file))
	if err != nil {
		return nil, at.Errorf("cannot read the %s %s: %w", kind, file, errors.Unwrap(err))
	}
	return submit.Lines(text)
}

func (f *folder) description(file string, at jobs.Position) *description {
	d := f.descriptions[file]
	if d == nil {
		d = &description{name: strings.TrimSuffix(path.Base(file), path.Ext(file))}
		var lines []submit.Line
		if lines, d.err = f.lines(file, "submit file", at); d.err == nil {
			d.Description, d.err = submit.Parse(jobs.Position{File: f.locate(file)}, lines, false)
		}
		f.descriptions[file] = d
	}
	return d
}

// mode returns a file's permissions, or none if it is not there.
func (f *folder) mode(file string) os.FileMode {
	mode, known := f.modes[file]
	if !known {
		if info, err := os.Stat(f.locate(file)); err == nil {
			mode = info.Mode().Perm()
		}
		f.modes[file] = mode
	}
	return mode
}

func (f *folder) exists(file string) bool { return f.mode(file) != 0 }

func (f *folder) lacksExecuteBit(file string) bool { return f.exists(file) && f.mode(file)&0o111 == 0 }

// digest returns a file's SHA-256 in hexadecimal.
func (f *folder) digest(file string) (string, error) {
	if f.digests[file] == "" {
		data, err := os.ReadFile(f.locate(file))
		if err != nil {
			return "", err
		}
		f.digests[file] = fmt.Sprintf("%x", sha256.Sum256(data))
	}
	return f.digests[file], nil
}
