package fingerprint

import (
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// maxRead is the size above which a file is known by its size and time, not its content.
	maxRead = 256 << 20
	// minRemembered is the size below which a file is as quickly read again as remembered.
	minRemembered = 64 << 10
	// settled is the age at which a further change is sure to give a file a new time.
	settled = 2 * time.Second
	// slowWalk is what a folder must cost to sum before its sum is reused, for reuseFactor
	// times as long. Many tasks can then read one large folder without each walking it.
	slowWalk    = 10 * time.Millisecond
	reuseFactor = 20
)

// OwnPrefix begins the names of the files that Spillway keeps among a job's. They are not summed.
const OwnPrefix = ".spillway"

// Files are the paths that a task declares, all clean.
type Files struct {
	Dir     string // where relative paths start
	Inputs  []string
	Outputs []Output
}

// An Output is a file or folder that a task writes.
type Output struct {
	Path string
	// Shared is set if other tasks write it too, or write inside it.
	Shared bool
}

// Abs resolves one of the paths.
func (f *Files) Abs(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(f.Dir, path)
}

// A Reader sums files, and remembers the large ones. The zero Reader is ready for concurrent use.
type Reader struct {
	files   sync.Map // stamp to Sum
	scripts sync.Map // stamp to the []string of the scripts that it mentions
	folders sync.Map // path to recentSum
}

// A stamp changes whenever its file does.
type stamp struct {
	path    string
	inode   uint64
	size    int64
	changed int64
}

func stampOf(path string, stat *unix.Stat_t) stamp {
	return stamp{path, stat.Ino, stat.Size, stat.Ctim.Nano()}
}

type recentSum struct {
	sum   Sum
	until time.Time
}

// Inputs sums a task's inputs, apart from those that it also writes.
func (r *Reader) Inputs(f *Files) (sum Sum) {
	written := make(map[string]bool, len(f.Outputs))
	for _, out := range f.Outputs {
		written[f.Abs(out.Path)] = true
	}
	for _, path := range f.Inputs {
		if path = f.Abs(path); !written[path] {
			sum = sum.Plus(r.input(path))
		}
	}
	return sum
}

// Outputs sums a task's outputs. What is inside a shared folder is other tasks' business.
func (r *Reader) Outputs(f *Files) (sum Sum) {
	for _, out := range f.Outputs {
		if path := f.Abs(out.Path); out.Shared && isFolder(path) {
			sum = sum.With("folder")
		} else {
			sum = sum.Plus(r.path(path))
		}
	}
	return sum
}

// input may return a sum that is a moment old. At worst that has a task redone without need.
func (r *Reader) input(path string) Sum {
	began := time.Now()
	if known, ok := r.folders.Load(path); ok && began.Before(known.(recentSum).until) {
		return known.(recentSum).sum
	}
	sum := r.path(path)
	if took := time.Since(began); took > slowWalk && isFolder(path) {
		r.folders.Store(path, recentSum{sum, time.Now().Add(reuseFactor * took)})
	}
	return sum
}

func (r *Reader) path(path string) Sum {
	var stat unix.Stat_t
	if err := unix.Stat(path, &stat); err != nil {
		return Sum{}.With("missing")
	}
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFDIR:
		return r.folder(path)
	case unix.S_IFREG:
		return r.file(path, &stat)
	default:
		return Sum{}.With("special")
	}
}

func (r *Reader) folder(path string) Sum {
	entries, err := os.ReadDir(path)
	if err != nil {
		return Sum{}.With("unreadable")
	}
	sum := Sum{}.With("folder")
	for _, entry := range entries {
		inner := filepath.Join(path, entry.Name())
		switch {
		case strings.HasPrefix(entry.Name(), OwnPrefix):
		case entry.Type() == fs.ModeSymlink && isFolder(inner): // following it could go round in circles
			target, _ := os.Readlink(inner)
			sum = sum.With(entry.Name(), target)
		default:
			sum = sum.With(entry.Name()).Plus(r.path(inner))
		}
	}
	return sum
}

func (r *Reader) file(path string, stat *unix.Stat_t) Sum {
	key := stampOf(path, stat)
	if known, ok := r.files.Load(key); ok {
		return known.(Sum)
	}
	if stat.Size <= maxRead {
		old := time.Since(time.Unix(0, key.changed)) > settled
		if sum, err := content(path); err == nil {
			if old && stat.Size >= minRemembered {
				r.files.Store(key, sum)
			}
			return sum
		}
	}
	return Sum{}.With(fmt.Sprint(stat.Size, stat.Mtim.Nano()))
}

func content(path string) (Sum, error) {
	file, err := os.Open(path)
	if err != nil {
		return Sum{}, err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return Sum(hash.Sum(nil)), err
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
