// Package disk measures the files that a job reads from this machine.
package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// sampled is how many entries of a directory are looked at. Sizes only feed estimates, which
// are not worth a walk through a whole archive.
const sampled = 10_000

var escapePattern = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`).Replace

// Sizes returns a function that gives the size of the largest file at a path, which may be a
// directory or a pattern, and may be relative to dir. It suits workflow.WithDisk.
func Sizes(dir string) func(path string) (bytes int64, found bool) {
	measured := map[string]int64{} // directories and patterns, which many tasks may share
	return func(path string) (int64, bool) {
		if bytes, ok := measured[path]; ok {
			return bytes, true
		}
		base := dir
		if filepath.IsAbs(path) {
			base = ""
		}
		matches := []string{filepath.Join(base, path)}
		info, err := os.Stat(matches[0])
		switch {
		case err == nil && !info.IsDir():
			return info.Size(), true
		case errors.Is(err, fs.ErrPermission):
			return 0, true // it may well be there, and the task will say what is wrong
		case err != nil:
			pattern := strings.ReplaceAll(path, "[!", "[^")                         // the shell's way to negate a class
			matches, _ = filepath.Glob(filepath.Join(escapePattern(base), pattern)) // a malformed pattern matches nothing
		}
		bytes, found := largest(matches)
		if found {
			measured[path] = bytes
		}
		return bytes, found
	}
}

// largest goes through paths and their directories, breadth first. Dangling links are not found.
func largest(paths []string) (bytes int64, found bool) {
	for i := 0; i < len(paths) && i < sampled; i++ {
		info, err := os.Stat(paths[i])
		if err != nil {
			continue
		}
		found = true
		if !info.IsDir() {
			bytes = max(bytes, info.Size())
		} else if len(paths) < sampled {
			entries, _ := os.ReadDir(paths[i]) // what cannot be listed is left out of the estimate
			for _, entry := range entries {
				paths = append(paths, filepath.Join(paths[i], entry.Name()))
			}
		}
	}
	return bytes, found
}
