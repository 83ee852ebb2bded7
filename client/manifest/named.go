package manifest

import (
	"cmp"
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

// Reads yields the paths that a task may read: its inputs, and the words of its command that it does not redirect to.
func Reads(t *jobs.Task) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, input := range t.Inputs {
			if !yield(path.Clean(input.Path)) {
				return
			}
		}
		for name, use := range paths(t) {
			if use.reads() && filepath.IsLocal(name) && !yield(name) {
				return
			}
		}
	}
}

// Mentions returns the words of a task's command and image that may be files for it to read, in its
// folder or not. Those are true that it seems to write as well.
func Mentions(t *jobs.Task) map[string]bool {
	mentions := map[string]bool{}
	var written []string
	for name, use := range paths(t) {
		if use.reads() {
			mentions[name] = false
		}
		if use != read {
			written = append(written, name)
		}
	}
	for _, name := range written {
		if _, mentioned := mentions[name]; mentioned {
			mentions[name] = true
		}
	}
	return mentions
}

// AddsTo yields the files that a task's command appends to.
func AddsTo(t *jobs.Task) iter.Seq[string] {
	return func(yield func(string) bool) {
		for name, use := range paths(t) {
			if use == appendedTo && !yield(name) {
				return
			}
		}
	}
}

// names yields what a task's command needs to find, of files and of the folders that they are in.
func names(t *jobs.Task) iter.Seq[string] {
	return func(yield func(string) bool) {
		for name, use := range paths(t) {
			if !filepath.IsLocal(name) {
				continue
			}
			if around := path.Dir(name); use != overwritten && !yield(name) || around != "." && !yield(around) {
				return
			}
		}
	}
}

// A use is what the shell does with a word.
type use int

const (
	read use = iota
	overwritten
	appendedTo
	built // by a program, to judge by the word before it
)

// reads is true of what is built too, since that is only a guess.
func (u use) reads() bool { return u == read || u == built }

func useAfter(operator string) use {
	switch operator = strings.TrimRight(operator, " \t"); {
	case strings.HasSuffix(operator, ">>"):
		return appendedTo
	case strings.HasSuffix(operator, ">"):
		return overwritten
	}
	return read
}

// useAfterWords guesses what a program does with its next argument.
func useAfterWords(before, last string) use {
	switch {
	case before == "tee" && (last == "-a" || last == "--append"):
		return appendedTo
	case last == "-o" || last == "--output" || last == "make":
		return built
	}
	return read
}

// paths yields each word of a task that may be a path. A guess that is wrong
// only finds nothing, so this need not be a whole shell.
func paths(t *jobs.Task) iter.Seq2[string, use] {
	return func(yield func(string, use) bool) {
		more, folder, before, previous := true, "", "", ""
		offer := func(name string, how use) {
			if name = path.Clean(name); more && name != "." {
				more = yield(name, how)
			}
		}
		offer(t.Image, read)
		for word, how := range words(t.Run, t.Env) {
			how = cmp.Or(how, useAfterWords(before, previous))
			offer(strings.TrimPrefix(word, "$PWD/"), how)
			if folder != "" && !path.IsAbs(word) {
				offer(path.Join(folder, word), how)
			}
			if _, value, found := strings.Cut(word, "="); found {
				offer(value, read)
			}
			if previous == "cd" {
				folder = word
			}
			before, previous = previous, word
		}
	}
}

// words splits a command, removes quotes and fills in the task's variables.
// What is quoted may be a command too, as after sh -c, and is split again.
func words(command string, env []jobs.Var) iter.Seq2[string, use] {
	const separators = " \t\r\n;&|()<>`"
	return func(yield func(string, use) bool) {
		pending := []string{command}
		for i := 0; i < len(pending); i++ {
			for rest := pending[i]; rest != ""; {
				trimmed := strings.TrimLeft(rest, separators)
				how := useAfter(rest[:len(rest)-len(trimmed)])
				var word string
				word, rest = cutWord(trimmed, separators)
				if i == 0 && strings.ContainsAny(word, separators) {
					pending = append(pending, word)
				}
				word, _ = jobs.ExpandPath(word, env) // a variable of the shell's own stays as it is
				if word != "" && !yield(word, how) {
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
