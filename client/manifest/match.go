package manifest

import (
	"iter"
	"path"
	"strings"
)

// A Pattern is a task's input: the name of a file or of a folder, which may have the shell's wildcards.
type Pattern string

// NewPattern gives all spellings of an input one form.
func NewPattern(input string) Pattern { return Pattern(path.Clean(input)) }

// Bounds returns the path that p may name as it stands, and the start of every other that it holds.
func (p Pattern) Bounds() (exact, prefix string) {
	if i := strings.IndexAny(string(p), "*?["); i >= 0 {
		return "", string(p[:i])
	} else if p == "." {
		return "", ""
	}
	return string(p), string(p) + "/"
}

// Holds reports whether p names the file, or a folder that it is in.
func (p Pattern) Holds(file string) bool {
	for rest := string(p); rest != "" && p != "."; {
		var wanted, element string
		wanted, rest, _ = strings.Cut(rest, "/")
		element, file, _ = strings.Cut(file, "/")
		if !matches(wanted, element) {
			return false
		}
	}
	return true
}

// matches follows the shell: a pattern may stand for itself, [!x] negates, and no wildcard finds a hidden name.
func matches(pattern, name string) bool {
	if pattern == name {
		return true
	}
	if name == "" || name[0] == '.' && pattern[0] != '.' {
		return false
	}
	matched, _ := path.Match(strings.ReplaceAll(pattern, "[!", "[^"), name) // a malformed pattern matches nothing
	return matched
}

// Match yields the files that p holds.
func (m Manifest) Match(p Pattern) iter.Seq[File] {
	return func(yield func(File) bool) {
		exact, prefix := p.Bounds()
		if f, found := m.Find(exact); found && !yield(f) {
			return
		}
		for i, _ := m.search(prefix); i < len(m) && strings.HasPrefix(m[i].Path, prefix); i++ {
			if p.Holds(m[i].Path) && !yield(m[i]) {
				return
			}
		}
	}
}

// Sizes returns a function that gives the size of the largest file of an input. It suits
// workflow.WithDisk on a machine that has the manifest and not the files.
func (m Manifest) Sizes() func(input string) (bytes int64, found bool) {
	measured := map[string]int64{} // folders and patterns, which many tasks may share
	return func(input string) (int64, bool) {
		if bytes, known := measured[input]; known {
			return bytes, true
		}
		p, bytes, files := NewPattern(input), int64(0), 0
		for f := range m.Match(p) {
			bytes, files = max(bytes, f.Size), files+1
		}
		if files > 1 {
			measured[input] = bytes
		}
		return bytes, files > 0 || p == "."
	}
}
