package manifest

import (
	"iter"
	"path"
	"path/filepath"
	"strings"

	"github.com/spillway/spillway/jobs"
)

// For yields what a task receives of its job's manifest: its inputs, the files that its command
// and its image name, and the folders that those names lead through. A file may come twice.
func (m Manifest) For(t *jobs.Task) iter.Seq[File] {
	return func(yield func(File) bool) {
		if len(m) == 0 {
			return
		}
		for _, input := range t.Inputs {
			for f := range m.Match(NewPattern(input.Path)) {
				if !yield(f) {
					return
				}
			}
		}
		for name := range names(t) {
			if f, found := m.Find(name); found && !yield(f) {
				return
			}
		}
	}
}

// names yields each word of a task that may be a path in the job's folder, and the folder that it
// would be in. A guess that is wrong only finds nothing, so this need not be a whole shell.
func names(t *jobs.Task) iter.Seq[string] {
	return func(yield func(string) bool) {
		more, folder, previous := true, "", ""
		offer := func(name string, overwritten bool) {
			if name = path.Clean(name); name == "." || !filepath.IsLocal(name) {
				return
			}
			more = more && (overwritten || yield(name))
			if around := path.Dir(name); around != "." {
				more = more && yield(around)
			}
		}
		offer(t.Image, false)
		for word, overwritten := range words(t.Run, t.Env) {
			if word = strings.TrimPrefix(word, "$PWD/"); previous == "cd" {
				folder = word
			}
			previous = word
			offer(word, overwritten)
			if folder != "" && !path.IsAbs(word) {
				offer(path.Join(folder, word), overwritten)
			}
			if _, value, found := strings.Cut(word, "="); found {
				offer(value, false)
			}
			if !more {
				return
			}
		}
	}
}

// words splits a command, removes quotes and fills in the task's variables. It tells of each word
// whether > overwrites it. What is quoted may be a command too, as after sh -c, and is split again.
func words(command string, env []jobs.Var) iter.Seq2[string, bool] {
	const separators = " \t\r\n;&|()<>`"
	return func(yield func(string, bool) bool) {
		pending := []string{command}
		for i := 0; i < len(pending); i++ {
			for rest := pending[i]; rest != ""; {
				trimmed := strings.TrimLeft(rest, separators)
				gap := strings.TrimRight(rest[:len(rest)-len(trimmed)], " \t")
				var word string
				word, rest = cutWord(trimmed, separators)
				if i == 0 && strings.ContainsAny(word, separators) {
					pending = append(pending, word)
				}
				word, _ = jobs.ExpandPath(word, env) // a variable of the shell's own stays as it is
				if word != "" && !yield(word, strings.HasSuffix(gap, ">") && !strings.HasSuffix(gap, ">>")) {
					return
				}
			}
		}
	}
}

// cutWord takes a quote that is never closed, such as an apostrophe in a comment, for a letter.
func cutWord(text, separators string) (word, rest string) {
	var unquoted []byte
	for len(text) > 0 && strings.IndexByte(separators, text[0]) < 0 {
		part, length := text[:1], 1
		switch text[0] {
		case '\\':
			length = min(2, len(text))
			part = strings.TrimPrefix(text[1:length], "\n")
		case '\'', '"':
			if end := strings.IndexByte(text[1:], text[0]); end >= 0 {
				part, length = text[1:1+end], end+2
			}
		}
		unquoted, text = append(unquoted, part...), text[length:]
	}
	return string(unquoted), text
}
