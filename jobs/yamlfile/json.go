package yamlfile

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/spillway/spillway/jobs/source"
)

// JSON is not left to the YAML parser, which is many times slower on it and refuses some of its
// escapes. The JSON library judges the text, and a streamer then makes nodes of it without copying.

func mayBeJSON(file *source.File) bool {
	return bytes.HasPrefix(bytes.TrimSpace(file.Text), []byte("{"))
}

// jsonDecoder leaves repeated keys to the caller, who can say what they belong to.
func jsonDecoder(file *source.File) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(file.Text), jsontext.AllowDuplicateNames(true))
}

func parseJSON(file *source.File) (Node, error) {
	if err := checkJSON(file); err != nil {
		return Node{}, err
	}
	return Node{file, newStreamer(file.String()).jsonValue()}, nil
}

func checkJSON(file *source.File) error {
	decoder := jsonDecoder(file)
	_, err := decoder.ReadToken()
	for ; err == nil && decoder.StackDepth() > 0; _, err = decoder.ReadToken() {
		if decoder.StackDepth() > MaxDepth {
			return tooDeep(file.At(int(decoder.InputOffset())))
		}
	}
	if fault, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return file.At(int(fault.ByteOffset)).Errorf("not valid JSON: %w", fault.Err)
	}
	if _, more := decoder.ReadToken(); err == nil && !errors.Is(more, io.EOF) {
		return file.At(int(decoder.InputOffset())).Errorf("not valid JSON: there is more after the end")
	}
	return err
}

// jsonValue reads the next value of a text that is known to be valid.
func (s *streamer) jsonValue() *yaml.Node {
	switch s.skipJSON() {
	case '{':
		return s.jsonMembers(yaml.MappingNode, '}')
	case '[':
		return s.jsonMembers(yaml.SequenceNode, ']')
	}
	n, start := s.node(yaml.ScalarNode), s.at
	if s.peek(0) != '"' {
		if n.Value = strings.TrimSpace(s.plain(true)); n.Value == "null" {
			n.Tag, n.Value = "!!null", ""
		}
		return n
	}
	var escaped bool
	n.Style = yaml.DoubleQuotedStyle
	if n.Value, escaped = s.quoted('"'); escaped {
		text, _ := jsontext.AppendUnquote(nil, s.text[start:s.at])
		n.Value = string(text)
	}
	return n
}

func (s *streamer) jsonMembers(kind yaml.Kind, closer byte) *yaml.Node {
	n := s.node(kind)
	s.at++
	if s.depth++; s.depth > MaxDepth {
		s.fail()
	}
	for !s.failed && s.skipJSON() != closer {
		n.Content = append(n.Content, s.jsonValue())
	}
	s.at++
	s.ascend()
	return n
}

// skipJSON passes white space and separators, and returns the byte that follows.
func (s *streamer) skipJSON() byte {
	for ; s.at < len(s.text); s.at++ {
		switch c := s.text[s.at]; c {
		case '\n':
			s.line++
		case ' ', ',', ':', '\t', '\r':
		default:
			return c
		}
	}
	return 0
}
