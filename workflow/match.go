package workflow

import (
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// maxCompared bounds the work of matching patterns against outputs, which is the one part of
// linking that a job can make quadratic.
const maxCompared = 50_000_000

// A matcher finds the outputs that a directory or a pattern stands for.
type matcher struct {
	outputs  index
	words    index // the words in the outputs' paths; ref is the place in outputs
	compared int
}

func (m *matcher) match(input string) (held index) {
	candidates := m.outputs.prefixed(literalStart(input))
	// Patterns such as calls/*/$sample.vcf all start alike. Once that has cost more than an
	// index of words would, they are told apart by their rarest word.
	if m.compared > 4*len(m.outputs) {
		candidates = m.narrow(input, candidates)
	}
	m.compared += len(candidates)
	literal := longestLiteral(input)
	for _, out := range candidates {
		if (strings.Contains(out.text, literal) || mayBeDirectory(out.text)) && holds(input, out.text) {
			held = append(held, out)
		}
	}
	return held
}

func (m *matcher) narrow(pattern string, candidates index) index {
	const few = 16
	if len(candidates) <= few || strings.ContainsAny(pattern, `[\`) {
		return candidates
	}
	if m.words == nil {
		m.indexWords()
	}
	rarest := m.words
	for _, word := range words(pattern) {
		if found := m.words.equal(word); !strings.ContainsAny(word, "*?") && len(found) < len(rarest) {
			rarest = found
		}
	}
	lists, total := []index{rarest}, len(rarest)
	for depth := range strings.Count(pattern, "/") {
		directories := m.words.equal(directoryWord(depth))
		lists, total = append(lists, directories), total+len(directories)
	}
	if total >= len(candidates) {
		return candidates
	}
	narrowed := slices.Concat(lists...)
	for i, word := range narrowed {
		narrowed[i] = m.outputs[word.ref]
	}
	return narrowed
}

func (m *matcher) indexWords() {
	for i, out := range m.outputs {
		for _, word := range words(out.text) {
			m.words = append(m.words, name{text: word, ref: int32(i)})
		}
		if mayBeDirectory(out.text) {
			m.words = append(m.words, name{text: directoryWord(strings.Count(out.text, "/")), ref: int32(i)})
		}
	}
	m.words.sort()
}

// directoryWord files the outputs that may hold a match without having the pattern's last words.
func directoryWord(depth int) string { return "/" + strconv.Itoa(depth) }

func words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '*' && r != '?'
	})
}

// literalStart is how every output inside a directory, or matched by a pattern, must begin.
func literalStart(input string) string {
	if i := strings.IndexAny(input, "*?["); i >= 0 {
		return input[:i]
	}
	if input == "." {
		return ""
	}
	return strings.TrimSuffix(input, "/") + "/"
}

// longestLiteral is text that any match has after literalStart. Looking for it is far quicker
// than matching.
func longestLiteral(input string) (longest string) {
	first := strings.IndexAny(input, "*?")
	if first < 0 || strings.ContainsAny(input, `[\`) {
		return ""
	}
	for literal := range strings.FieldsFuncSeq(input[first:], func(r rune) bool { return r == '*' || r == '?' }) {
		if len(literal) > len(longest) {
			longest = literal
		}
	}
	return longest
}

// holds reports whether reading a directory or pattern may mean reading the output.
func holds(input, output string) bool {
	if path.IsAbs(input) != path.IsAbs(output) {
		return false
	}
	rest, ok := beneath(input, output)
	return ok && (rest == "." || mayBeDirectory(output))
}

// mayBeDirectory lets */a.csv read from the output run1, but not from all.csv.
func mayBeDirectory(output string) bool { return path.Ext(output) == "" }

// beneath matches the first elements of a pattern with p, and returns what the pattern asks for
// inside p. That is "." if it takes all of p.
func beneath(pattern, p string) (rest string, ok bool) {
	if pattern == "." {
		return ".", !path.IsAbs(p)
	}
	for pattern != "" && p != "" {
		var wanted, element string
		wanted, pattern, _ = strings.Cut(pattern, "/")
		element, p, _ = strings.Cut(p, "/")
		if !matchElement(wanted, element) {
			return "", false
		}
	}
	return path.Clean(pattern), true
}

// matchElement follows the shell, where [!x] negates and a pattern may stand for itself.
func matchElement(pattern, element string) bool {
	if pattern == element {
		return true
	}
	matched, _ := path.Match(strings.ReplaceAll(pattern, "[!", "[^"), element) // a malformed pattern matches nothing
	return matched
}
