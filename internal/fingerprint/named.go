package fingerprint

import (
	"bytes"
	"iter"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Marks record the files that a command named or its scripts use, and that the attempt only read.
// Each is half the sum of a name, and half that of its content.
type Marks []byte

const (
	markSize = len(Sum{})
	nameSize = markSize / 2
)

func mark(name string, content Sum) []byte {
	of := Sum{}.With(name)
	return append(of[:nameSize], content[:nameSize]...)
}

// Names are the words of a command that may be files for it to read. Those are true that it may write too.
type Names map[string]bool

// Watch is called before an attempt, and its result after it. A file that has changed in between
// counts as the attempt's own work, unless it is a program that the command does not write.
func (r *Reader) Watch(f *Files, names Names) func() Marks {
	var marks Marks
	before := map[string]stamp{}
	for name, stat := range r.existing(f, names) {
		if isProgram(name, stat) && !names[name] {
			marks = append(marks, mark(name, r.file(f.Abs(name), stat))...)
		} else {
			before[name] = stampOf(f.Abs(name), stat)
		}
	}
	return func() Marks {
		for name, was := range before {
			var stat unix.Stat_t
			if unix.Stat(was.path, &stat) == nil && stampOf(was.path, &stat) == was {
				marks = append(marks, mark(name, r.file(was.path, &stat))...)
			}
		}
		return marks
	}
}

// Edited reports whether a marked file now has other content. One that is gone has been tidied away.
func (r *Reader) Edited(f *Files, names Names, marks Marks) bool {
	if len(marks) == 0 {
		return false
	}
	marked := make(map[string][]byte, len(marks)/markSize)
	for ; len(marks) >= markSize; marks = marks[markSize:] {
		marked[string(marks[:nameSize])] = marks[:markSize]
	}
	for name, stat := range r.existing(f, names) {
		was, found := marked[string(mark(name, Sum{})[:nameSize])]
		if found && !bytes.Equal(was, mark(name, r.file(f.Abs(name), stat))) {
			return true
		}
	}
	return false
}

// existing yields the plain files among some names, and the scripts that those use, each once. It
// leaves out what the task declares, and absolute paths outside its folder, which are the system's.
func (r *Reader) existing(f *Files, names Names) iter.Seq2[string, *unix.Stat_t] {
	return func(yield func(string, *unix.Stat_t) bool) {
		seen, declared := map[string]bool{}, map[string]bool{}
		for _, out := range f.Outputs {
			seen[f.Abs(out.Path)] = true
		}
		pending := slices.Sorted(maps.Keys(names))
		for _, path := range f.Inputs {
			if declared[f.Abs(path)] = true; isScript(path) {
				pending = append(pending, path)
			}
		}
		var stat unix.Stat_t
		for ; len(pending) > 0; pending = pending[1:] {
			name, path := pending[0], f.Abs(pending[0])
			if seen[path] || filepath.IsAbs(name) && !strings.HasPrefix(name, f.Dir+"/") {
				continue
			}
			if seen[path] = true; unix.Stat(path, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG {
				continue
			}
			if pending = append(pending, r.used(name, path, &stat)...); !declared[path] && !yield(name, &stat) {
				return
			}
		}
	}
}
