package yamlfile

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

// indicators cannot start a plain scalar, and nothing else can end one.
var indicators = [256]bool{
	'[': true, ']': true, '{': true, '}': true, ',': true, '#': true, '?': true, ':': true, '\n': true,
	'&': true, '*': true, '!': true, '|': true, '>': true, '%': true, '@': true, '`': true,
}

// inline reads a scalar, or a list or mapping in brackets.
func (s *streamer) inline(inBrackets bool) *yaml.Node {
	switch s.peek(0) {
	case '[':
		return s.bracketed(yaml.SequenceNode, ']')
	case '{':
		return s.merged(s.bracketed(yaml.MappingNode, '}'))
	case '*':
		if s.anchors != nil {
			return s.alias()
		}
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
		text, _ := s.quoted(c)
		n.Style, n.Value = yaml.SingleQuotedStyle, strings.ReplaceAll(text, "''", "'")
	case c == '"':
		text, escaped := s.quoted(c)
		if n.Style, n.Value = yaml.DoubleQuotedStyle, text; escaped {
			n.Value = s.unescape(text)
		}
	case indicators[c], c == '-' && s.blank(1),
		s.column() == 0 && (c == '-' || c == '.'): // may mark the end of the document
		s.fail()
	default:
		switch n.Value = s.plain(inBrackets); n.Value {
		case "~", "null", "Null", "NULL":
			n.Tag = "!!null"
		case "<<":
			if n.Tag, s.merges = "!!merge", true; s.anchors == nil {
				s.fail()
			}
		}
	}
	if s.at-start > longestKey && s.atColon() {
		s.fail()
	}
	return n
}

// quoted returns the text between two quotes on one line, and whether it has escapes.
func (s *streamer) quoted(quote byte) (_ string, escaped bool) {
	text := s.text[s.at+1:]
	for n := 0; n < len(text) && text[n] != '\n'; n++ {
		switch c := text[n]; {
		case c == '\\' && quote == '"' && s.peek(n+2) != '\n', c == '\'' && quote == c && s.peek(n+2) == c:
			n, escaped = n+1, true
		case c == quote:
			s.at += n + 2
			return text[:n], escaped
		}
	}
	s.fail()
	return "", false
}

// unescape leaves the escapes of one double-quoted text to the library.
func (s *streamer) unescape(text string) string {
	var unescaped string
	if yaml.Unmarshal([]byte(`"`+text+`"`), &unescaped) != nil {
		s.fail()
	}
	return unescaped
}

func (s *streamer) plain(inBrackets bool) string {
	text, start, end := s.text, s.at, s.at
	for end < len(text) && (!indicators[text[end]] || !s.endsPlain(end, inBrackets)) {
		end++
	}
	for s.at = end; end > start && text[end-1] == ' '; {
		end--
	}
	return text[start:end]
}

func (s *streamer) endsPlain(at int, inBrackets bool) bool {
	switch s.text[at] {
	case '\n':
		return true
	case ':':
		return s.blank(at + 1 - s.at)
	case '#':
		return s.text[at-1] == ' '
	case ',', '?', '[', ']', '{', '}':
		return inBrackets
	}
	return false
}
