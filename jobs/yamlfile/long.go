package yamlfile

import (
	"iter"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/spillway/spillway/jobs/source"
)

// partSize is how many items a Part has, unless it is the last.
const partSize = 1 << 12

// A Part is a run of the items that ReadLong left out of a list. Parts may be read side by side.
type Part struct {
	Len int

	file    *source.File
	start   cursor // in a text that ends with the part
	json    bool
	anchors *anchors
	read    bool // as far as it can be
	misread bool // it is not what it seemed
}

// ReadLong gives read what Parse would return, for a mapping with a long list under key. But the
// end of that list, or all of it, may be in the tail instead, where it takes no memory.
//
// The tail is found by the look of the text. If that proves to have misled, its items stop short,
// and read is called again with the whole file.
func ReadLong(file *source.File, key string, read func(root Node, tail []*Part) error) error {
	if err := checkText(file); err != nil {
		return err
	}
	cut := cutYAML
	if mayBeJSON(file) {
		cut = cutJSON
	}
	if root, tail := cut(file, key); tail != nil {
		if err := read(root, tail); !slices.ContainsFunc(tail, (*Part).misled) {
			return err
		}
	}
	root, err := parseWhole(file)
	if err != nil {
		return err
	}
	return read(root, nil)
}

// Items yields each item, which is valid only until the next.
func (p *Part) Items() iter.Seq[Node] {
	return func(yield func(Node) bool) {
		s := streamer{cursor: p.start, depth: 2, anchors: p.anchors}
		if !p.json && hasUnusual(s.text[s.at:]) {
			s.fail()
		}
		for i := 0; i < p.Len && !s.failed; i++ {
			if item := p.next(&s); !s.failed && !yield(Node{p.file, item}) {
				return
			}
		}
		p.read, p.misread = true, s.failed || s.at < len(s.text)
	}
}

func (p *Part) next(s *streamer) *yaml.Node {
	if s.used = 0; p.json {
		return s.jsonValue()
	}
	column := p.start.column()
	if !s.atItem(column) {
		s.fail()
		return nil
	}
	return s.item(column)
}

func (p *Part) misled() bool {
	if !p.read {
		for range p.Items() { // reading them is the test
		}
	}
	return p.misread
}

// parseWhole is Parse, by way of Stream if that can be.
func parseWhole(file *source.File) (Node, error) {
	root := &yaml.Node{Kind: yaml.MappingNode}
	streamed := !mayBeJSON(file) && Stream(file, func(key, value Node) {
		if last := len(root.Content) - 1; last > 0 && root.Content[last-1].Line == key.node.Line {
			root.Content[last].Content = append(root.Content[last].Content, clone(value.node.Content[0]))
		} else {
			root.Content = append(root.Content, clone(key.node), clone(value.node))
		}
	})
	if !streamed || len(root.Content) == 0 {
		return Parse(file)
	}
	root.Line = root.Content[0].Line
	return Node{file, root}, nil
}

func clone(n *yaml.Node) *yaml.Node {
	copied := *n
	copied.Content = make([]*yaml.Node, len(n.Content))
	for i, child := range n.Content {
		copied.Content[i] = clone(child)
	}
	return &copied
}
