package yamlfile

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

// inline reads a scalar, or a list or mapping in brackets.
func (s *streamer) inline(inBrackets bool) *yaml.Node {
	switch s.peek(0) {
	case '[':
		return s.bracketed(yaml.SequenceNode, ']')
	case '{':
		return s.bracketed(yaml.MappingNode, '}')
	}
	return s.scalar(inBrackets)
}

func (s *streamer) bracketed(kind yaml.Kind, closer byte) *yaml.Node {
	n := s.node(kind)
	s.at++
	s.descend()
	defer s.ascend()
	for s.skip(); !s.failed; s.skip() {
		if s.peek(0) == closer {
			s.at++
			break
		}
		if kind == yaml.MappingNode {
			n.Content = append(n.Content, s.scalar(true))
			s.colon()
		}
		n.Content = append(n.Content, s.inline(true))
		if s.skip(); s.peek(0) == ',' {
			s.at++
		} else if s.peek(0) != closer {
			s.fail()
		}
	}
	return n
}

func (s *streamer) scalar(inBrackets bool) *yaml.Node {
	const longestKey = 1000 // YAML allows 1024 characters
	n, start := s.node(yaml.ScalarNode), s.at
	switch c := s.peek(0); {
	case c == '\'':
		n.Style, n.Value = yaml.SingleQuotedStyle, strings.ReplaceAll(s.quoted(c), "''", "'")
	case c == '"':
		n.Style, n.Value = yaml.DoubleQuotedStyle, s.unescape(s.quoted(c))
	case strings.IndexByte("[]{},#&*!|>%@`?:\n", c) >= 0, c == '-' && s.blank(1),
		s.column() == 0 && (c == '-' || c == '.'): // may mark the end of the document
		s.fail()
	default:
		switch n.Value = s.plain(inBrackets); n.Value {
		case "~", "null", "Null", "NULL":
			n.Tag = "!!null"
		case "<<":
			s.fail()
		}
	}
	if s.at-start > longestKey && s.atColon() {
		s.fail()
	}
	return n
}

// quoted returns the text between two quotes on one line.
func (s *streamer) quoted(quote byte) string {
	for start, n := s.at+1, 1; ; n++ {
		switch c := s.peek(n); {
		case c == '\n':
			s.fail()
			return ""
		case c == '\\' && quote == '"' && s.peek(n+1) != '\n':
			n++
		case c == '\'' && quote == c && s.peek(n+1) == c:
			n++
		case c == quote:
			s.at += n + 1
			return s.text[start : s.at-1]
		}
	}
}

// unescape leaves the escapes of one double-quoted text to the library.
func (s *streamer) unescape(text string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	var unescaped string
	if yaml.Unmarshal([]byte(`"`+text+`"`), &unescaped) != nil {
		s.fail()
	}
	return unescaped
}

func (s *streamer) plain(inBrackets bool) string {
	start := s.at
	for s.at < len(s.text) && !s.endsPlain(inBrackets) {
		s.at++
	}
	return strings.TrimRight(s.text[start:s.at], " ")
}

func (s *streamer) endsPlain(inBrackets bool) bool {
	switch s.text[s.at] {
	case '\n':
		return true
	case ':':
		return s.blank(1)
	case '#':
		return s.text[s.at-1] == ' '
	case ',', '?', '[', ']', '{', '}':
		return inBrackets
	}
	return false
}
