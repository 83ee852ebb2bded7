package yamlfile

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/spillway/spillway/jobs/source"
)

// cutYAML goes by indentation alone to find the items under a key, and parses the file without
// them. Items up to the last anchor stay in, since others depend on them.
func cutYAML(file *source.File, key string) (root Node, tail []*Part) {
	s := newStreamer(file.UnixText())
	for s.skip(); s.column() > 0 || s.column() == 0 && !strings.HasPrefix(s.text[s.at:], key+":"); {
		s.nextLine()
	}
	keyLine := s.line
	s.at = min(s.at+len(key+":"), len(s.text))
	s.endLine()
	column, kept := s.column(), 0
	for anchor := lastAnchor(s.text); s.atItem(column) && s.at < anchor; kept++ {
		s.passItem(column)
	}
	from, anchors := s.cursor, newAnchors()
	for s.atItem(column) {
		p := &Part{file: file, start: s.cursor, anchors: anchors}
		for ; p.Len < partSize && s.atItem(column); p.Len++ {
			s.passItem(column)
		}
		p.start.text, tail = s.text[:s.at], append(tail, p)
	}
	if tail == nil || s.column() > 0 {
		return Node{}, nil
	}
	head := s.text[:from.lineStart]
	if s.column() == 0 { // the comment ends any block of text, and the breaks keep the numbers of lines
		head += "#" + strings.Repeat("\n", s.line-from.line) + s.text[s.at:]
	}
	root, err := parseYAML(&source.File{Path: file.Path, Text: []byte(head)}, anchors)
	if err != nil || !root.IsMap() || root.node.Style&yaml.FlowStyle != 0 {
		return Node{}, nil
	}
	// What looked like the key, an item or the next key may have been text within quotes.
	list := root.valueOnLine(keyLine)
	if list.node == nil || len(list.Items()) != kept || s.column() == 0 && root.valueOnLine(s.line).node == nil {
		return Node{}, nil
	}
	return root, tail
}

func (s *streamer) nextLine() {
	if length := strings.IndexByte(s.text[s.at:], '\n'); length >= 0 {
		s.at += length
		s.skip()
	} else {
		s.at = len(s.text)
	}
}

func (s *streamer) passItem(column int) {
	for s.nextLine(); s.column() > column; {
		s.nextLine()
	}
}

// valueOnLine returns the value of the key that starts a line of a mapping, if any does.
func (n Node) valueOnLine(line int) Node {
	for key, value := range n.Pairs() {
		if key.node.Line == line && key.node.Column == 1 {
			return value
		}
	}
	return Node{}
}

// cutJSON finds the items under a key, and parses the file without them.
func cutJSON(file *source.File, key string) (root Node, tail []*Part) {
	decoder, text := jsonDecoder(file), file.String()
	offset := func() int { return int(decoder.InputOffset()) }
	for found := false; !found || decoder.PeekKind() != '['; {
		token, err := decoder.ReadToken()
		if err != nil {
			return Node{}, nil
		}
		found = decoder.StackDepth() == 1 && token.Kind() == '"' && token.String() == key
	}
	_, _ = decoder.ReadToken() // the bracket that has been seen
	from := offset()
	for decoder.PeekKind() != ']' {
		p := &Part{file: file, start: cursor{at: offset(), line: file.At(offset()).Line}, json: true}
		for ; p.Len < partSize && decoder.PeekKind() != ']'; p.Len++ {
			if _, err := decoder.ReadValue(); err != nil {
				return Node{}, nil
			}
		}
		p.start.text, tail = text[:offset()], append(tail, p)
	}
	breaks := strings.Repeat("\n", strings.Count(text[from:offset()], "\n"))
	root, err := parseJSON(&source.File{Path: file.Path, Text: slices.Concat(file.Text[:from], []byte(breaks), file.Text[offset():])})
	if err != nil {
		return Node{}, nil
	}
	return root, tail
}
