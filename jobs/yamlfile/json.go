package yamlfile

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/spillway/spillway/jobs/source"
)

// A jsonParser builds the same nodes as the YAML parser, which is several times slower on JSON
// and refuses some of its escapes.
type jsonParser struct {
	file    *source.File
	decoder *jsontext.Decoder
	open    []*yaml.Node // the members so far of each unfinished value, outermost first
}

func parseJSON(file *source.File) (Node, error) {
	// Repeated keys are left to the caller, who can say what they belong to.
	p := jsonParser{file: file, decoder: jsontext.NewDecoder(bytes.NewBuffer(file.Text), jsontext.AllowDuplicateNames(true))}
	root, err := p.value()
	if err == nil {
		if _, err := p.decoder.ReadToken(); !errors.Is(err, io.EOF) {
			return Node{}, file.At(int(p.decoder.InputOffset())).Errorf("not valid JSON: there is more after the end")
		}
	}
	if fault, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		err = file.At(int(fault.ByteOffset)).Errorf("not valid JSON: %w", fault.Err)
	}
	return Node{file, root}, err
}

func (p *jsonParser) value() (*yaml.Node, error) {
	token, err := p.decoder.ReadToken()
	if err != nil {
		return nil, err
	}
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: p.file.At(int(p.decoder.InputOffset())).Line}
	switch token.Kind() {
	case '{':
		node.Kind = yaml.MappingNode
		return node, p.members(node, '}')
	case '[':
		node.Kind = yaml.SequenceNode
		return node, p.members(node, ']')
	case '"':
		node.Style = yaml.DoubleQuotedStyle
	case 'n':
		node.Tag = "!!null"
		return node, nil
	default:
	}
	node.Value = token.String()
	return node, nil
}

func (p *jsonParser) members(parent *yaml.Node, end jsontext.Kind) error {
	if p.decoder.StackDepth() > MaxDepth {
		return tooDeep(Node{p.file, parent})
	}
	first := len(p.open)
	for p.decoder.PeekKind() != end {
		member, err := p.value()
		if err != nil {
			return err
		}
		p.open = append(p.open, member)
	}
	parent.Content, p.open = slices.Clone(p.open[first:]), p.open[:first]
	_, err := p.decoder.ReadToken()
	return err
}
