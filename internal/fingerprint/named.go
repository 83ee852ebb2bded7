package fingerprint

import (
	"bytes"
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Marks record the files that a command named, declared or not, and that the attempt only read.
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

var scriptEndings = []string{".sh", ".bash", ".py", ".r", ".rmd", ".jl", ".pl", ".rb", ".m", ".js", ".awk", ".lua", ".tcl", ".do", ".sas"}

// isProgram tells a file that is the user's to change, and not a task's.
func isProgram(name string, stat *unix.Stat_t) bool {
	ending := strings.ToLower(filepath.Ext(name))
	return ending == "" && stat.Mode&0o100 != 0 || slices.Contains(scriptEndings, ending)
}

// Watch is called before an attempt with the names in its command, and its result after it. A file
// that has changed in between counts as the attempt's own work, unless it is a program.
func (r *Reader) Watch(f *Files, names iter.Seq[string]) func() Marks {
	var marks Marks
	before := map[string]stamp{}
	for name, stat := range f.existing(names) {
		if isProgram(name, stat) {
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
func (r *Reader) Edited(f *Files, names iter.Seq[string], marks Marks) bool {
	if len(marks) == 0 {
		return false
	}
	marked := make(map[string][]byte, len(marks)/markSize)
	for ; len(marks) >= markSize; marks = marks[markSize:] {
		marked[string(marks[:nameSize])] = marks[:markSize]
	}
	for name, stat := range f.existing(names) {
		was, found := marked[string(mark(name, Sum{})[:nameSize])]
		if found && !bytes.Equal(was, mark(name, r.file(f.Abs(name), stat))) {
			return true
		}
	}
	return false
}

// existing yields the names of plain files, each once. It leaves out those that the task declares,
// and absolute paths outside its folder, which are the system's.
func (f *Files) existing(names iter.Seq[string]) iter.Seq2[string, *unix.Stat_t] {
	return func(yield func(string, *unix.Stat_t) bool) {
		seen := map[string]bool{}
		for _, path := range f.Inputs {
			seen[f.Abs(path)] = true
		}
		for _, out := range f.Outputs {
			seen[f.Abs(out.Path)] = true
		}
		var stat unix.Stat_t
		for name := range names {
			path := f.Abs(name)
			if seen[path] || filepath.IsAbs(name) && !strings.HasPrefix(name, f.Dir+"/") {
				continue
			}
			seen[path] = true
			if unix.Stat(path, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFREG && !yield(name, &stat) {
				return
			}
		}
	}
}
