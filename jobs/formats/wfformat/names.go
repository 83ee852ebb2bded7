package wfformat

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/spillway/spillway/jobs"
)

// names gives each of a set of names a distinct form that the schema accepts.
type names struct {
	clean     func(string) string
	index     map[string]int
	originals []string
	safe      []string // filled by settle
}

func newNames(clean func(string) string) *names {
	return &names{clean: clean, index: map[string]int{}}
}

func (n *names) add(name string) {
	if _, known := n.index[name]; !known {
		n.index[name] = len(n.originals)
		n.originals = append(n.originals, name)
	}
}

// settle leaves acceptable names as they are, and numbers any other that would collide.
func (n *names) settle() {
	n.safe = make([]string, len(n.originals))
	uses := make(map[string]int, len(n.originals))
	for i, name := range n.originals {
		if n.safe[i] = n.clean(name); n.safe[i] == name {
			uses[name] = 1
		}
	}
	for i, stem := range n.safe {
		if stem == n.originals[i] {
			continue
		}
		for uses[n.safe[i]] > 0 {
			uses[stem]++
			n.safe[i] = stem + "-" + strconv.Itoa(uses[stem])
		}
		uses[n.safe[i]] = 1
	}
}

func (n *names) of(name string) string { return n.safe[n.index[name]] }

func (n *names) ofFiles(files []jobs.File) []string {
	ids := make([]string, len(files))
	for i, f := range files {
		ids[i] = n.of(f.Path)
	}
	return ids
}

// safeID keeps to the characters that every revision of the 1.5 schema allows: index[7] is index_7.
func safeID(name string) string {
	return cmp.Or(replaceOthers(strings.TrimSuffix(name, "]"), "-_.", '_'), "_")
}

// safeHost makes one label of a host name, with room left for a number.
func safeHost(name string) string {
	label := replaceOthers(name, "-", '-')
	return cmp.Or(strings.Trim(label[:min(len(label), 54)], "-"), "machine")
}

// replaceOthers replaces all but ASCII letters, digits and the allowed characters.
func replaceOthers(s, allowed string, with rune) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune(allowed, r) {
			return r
		}
		return with
	}, s)
}
