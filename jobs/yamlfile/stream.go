package yamlfile

import (
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/spillway/spillway/jobs/source"
)

// Stream reads a mapping written in the simple YAML that programs write, several times faster than
// Parse and without holding a tree. It visits each key with its value; a list with one item a line
// comes as many lists of one item. The nodes are valid only during the visit.
//
// Stream reports false, possibly after some visits, at anything else: a fault, an anchor, a tag,
// a tab or a scalar of several lines. The caller then starts again with Parse.
func Stream(file *source.File, visit func(key, value Node)) bool {
	s := newStreamer(file.UnixText())
	if checkText(file) != nil || hasUnusual(s.text) {
		return false
	}
	if s.skip(); s.column() == 0 && strings.HasPrefix(s.text[s.at:], "---\n") {
		s.at += len("---")
		s.skip()
	}
	for s.column() == 0 {
		s.used = 0
		key := s.key()
		if s.colon(); !s.atListBelow(key, 0) {
			if value := s.value(key, 0); !s.failed {
				visit(Node{file, key}, Node{file, value})
			}
			continue
		}
		list := s.node(yaml.SequenceNode)
		for column, kept := s.column(), s.used; s.atItem(column); s.used = kept {
			if list.Content = append(list.Content[:0], s.item(column)); !s.failed {
				visit(Node{file, key}, Node{file, list})
			}
		}
	}
	return !s.failed && s.at == len(s.text)
}

// hasUnusual looks for the characters that YAML forbids, or treats as white space in its own way.
func hasUnusual(text string) bool {
	for _, r := range text {
		if ' ' <= r && r < 0x7f || r == '\n' {
			continue
		}
		if r < 0xa0 || r == 0x2028 || r == 0x2029 || r == 0xfeff || r == 0xfffe || r == 0xffff {
			return true
		}
	}
	return false
}

// A cursor is a place in a text.
type cursor struct {
	text                string
	at, line, lineStart int
}

// A streamer stands at a token or, once it has failed, at the end.
type streamer struct {
	cursor
	depth  int
	failed bool

	anchors *anchors // nil if aliases and merge keys are left to Parse
	merges  bool     // a merge key has been seen

	nodes []*yaml.Node // reused from one visit to the next
	used  int
}

func newStreamer(text string) *streamer { return &streamer{cursor: cursor{text: text, line: 1}} }

func (s *streamer) fail() { s.failed, s.at = true, len(s.text) }

func (s *streamer) node(kind yaml.Kind) *yaml.Node {
	if s.used == len(s.nodes) {
		s.nodes = append(s.nodes, new(yaml.Node))
	}
	n := s.nodes[s.used]
	s.used++
	n.Kind, n.Line, n.Content, n.Style, n.Tag, n.Value = kind, s.line, n.Content[:0], 0, "", ""
	return n
}

// peek looks ahead, and finds line breaks past the end.
func (s *streamer) peek(ahead int) byte {
	if s.at+ahead >= len(s.text) {
		return '\n'
	}
	return s.text[s.at+ahead]
}

func (s *streamer) blank(ahead int) bool { return s.peek(ahead) == ' ' || s.peek(ahead) == '\n' }

// column is -1 at the end, which closes every block.
func (c *cursor) column() int {
	if c.at == len(c.text) {
		return -1
	}
	return c.at - c.lineStart
}

// skip passes white space and comments.
func (s *streamer) skip() {
	text, at := s.text, s.at
	for inComment := false; at < len(text); at++ {
		if c := text[at]; c == '\n' {
			s.line, s.lineStart, inComment = s.line+1, at+1, false
		} else if c != ' ' && !inComment {
			if inComment = c == '#' && (at == s.lineStart || text[at-1] == ' '); !inComment {
				break
			}
		}
	}
	s.at = at
}

func (s *streamer) endLine() {
	line := s.line
	if s.skip(); s.line == line && s.at < len(s.text) {
		s.fail()
	}
}

func (s *streamer) atColon() bool { return s.peek(0) == ':' && s.blank(1) }

func (s *streamer) colon() {
	if !s.atColon() {
		s.fail()
		return
	}
	s.at++
	s.skip()
}

func (s *streamer) atItem(column int) bool {
	return s.column() == column && s.peek(0) == '-' && s.blank(1)
}

func (s *streamer) atListBelow(key *yaml.Node, column int) bool {
	return s.line > key.Line && s.column() >= column && s.atItem(s.column())
}

func (s *streamer) key() *yaml.Node { return s.scalar(false) }

// value reads what follows a key that starts at column.
func (s *streamer) value(key *yaml.Node, column int) *yaml.Node {
	switch {
	case s.line == key.Line && s.column() >= 0:
		defer s.endLine()
		return s.inline(false)
	case s.column() > column || s.atListBelow(key, column):
		return s.block()
	}
	null := s.node(yaml.ScalarNode)
	null.Tag, null.Line = "!!null", key.Line
	return null
}

func (s *streamer) item(column int) *yaml.Node {
	s.at++
	if s.skip(); s.column() <= column {
		s.fail()
	}
	item := s.block()
	if s.column() > column {
		s.fail()
	}
	return item
}

// descend stays clear of MaxDepth, which Parse enforces.
func (s *streamer) descend() {
	if s.depth++; s.depth > MaxDepth/2 {
		s.fail()
	}
}

func (s *streamer) ascend() { s.depth-- }

// block reads a value that starts a line or an item.
func (s *streamer) block() *yaml.Node {
	s.descend()
	defer s.ascend()
	column := s.column()
	if s.atItem(column) {
		list := s.node(yaml.SequenceNode)
		for s.atItem(column) {
			list.Content = append(list.Content, s.item(column))
		}
		return list
	}
	first := s.inline(false)
	if first.Kind != yaml.ScalarNode || !s.atColon() {
		s.endLine()
		return first
	}
	mapping := s.node(yaml.MappingNode)
	for key := first; ; key = s.key() {
		s.colon()
		if mapping.Content = append(mapping.Content, key, s.value(key, column)); s.column() > column {
			s.fail()
		}
		if s.failed || s.column() < column {
			return s.merged(mapping)
		}
	}
}
