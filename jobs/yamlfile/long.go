package yamlfile

import (
	"iter"

	"go.yaml.in/yaml/v3"

	"github.com/spillway/spillway/jobs/source"
)

// partSize is how many items a Part has, unless it is the last.
const partSize = 1 << 14

// A Part is a run of the items that ParseLong left out of a list. Parts may be read side by side.
type Part struct {
	Len int

	file  *source.File
	start cursor
}

// ParseLong is like Parse, for a mapping with a long list under key. If the file can be streamed,
// the list holds only its first item, and the others are in the tail and take no memory.
func ParseLong(file *source.File, key string) (_ Node, tail []Part, _ error) {
	root := &yaml.Node{Kind: yaml.MappingNode}
	var s streamer
	var start cursor // of the item being visited, unless it is the first of its list
	streamed := s.stream(file, func(k, value Node) {
		last := len(root.Content) - 1
		switch {
		case last < 0 || root.Content[last-1].Line != k.node.Line:
			root.Content = append(root.Content, clone(k.node), clone(value.node))
		case k.String() != key:
			root.Content[last].Content = append(root.Content[last].Content, clone(value.node.Content[0]))
		case len(tail) == 0 || tail[len(tail)-1].Len == partSize || tail[len(tail)-1].start.line < k.node.Line:
			tail = append(tail, Part{1, file, start})
		default:
			tail[len(tail)-1].Len++
		}
		start = s.cursor
	})
	if !streamed || len(root.Content) == 0 {
		whole, err := Parse(file)
		return whole, nil, err
	}
	root.Line = root.Content[0].Line
	return Node{file, root}, tail, nil
}

// Items yields each item, which is valid only until the next.
func (p Part) Items() iter.Seq[Node] {
	return func(yield func(Node) bool) {
		s := streamer{cursor: p.start}
		for range p.Len {
			if s.used = 0; !yield(Node{p.file, s.item(s.column())}) {
				return
			}
		}
	}
}

func clone(n *yaml.Node) *yaml.Node {
	copied := *n
	copied.Content = make([]*yaml.Node, len(n.Content))
	for i, child := range n.Content {
		copied.Content[i] = clone(child)
	}
	return &copied
}
