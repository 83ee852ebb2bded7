package yamlfile

import (
	"iter"

	"go.yaml.in/yaml/v3"

	"github.com/spillway/spillway/jobs/source"
)

// A Tail is the items that ParseLong left out of a list.
type Tail struct {
	Len int

	file *source.File
	key  string
}

// ParseLong is like Parse, for a mapping with a long list under key. If the file can be streamed,
// the list holds only its first item, and the others are in the tail and take no memory.
func ParseLong(file *source.File, key string) (Node, Tail, error) {
	root, tail := &yaml.Node{Kind: yaml.MappingNode}, Tail{file: file, key: key}
	streamed := Stream(file, func(k, value Node) {
		last := len(root.Content) - 1
		switch {
		case last < 0 || root.Content[last-1].Line != k.node.Line:
			root.Content = append(root.Content, clone(k.node), clone(value.node))
		case k.String() == key:
			tail.Len++
		default:
			root.Content[last].Content = append(root.Content[last].Content, clone(value.node.Content[0]))
		}
	})
	if !streamed || len(root.Content) == 0 {
		whole, err := Parse(file)
		return whole, Tail{}, err
	}
	root.Line = root.Content[0].Line
	return Node{file, root}, tail, nil
}

// After yields head, which is what the list holds, and then the tail. Each item of the tail is
// valid only until the next.
func (t Tail) After(head []Node) iter.Seq[Node] {
	return func(yield func(Node) bool) {
		for _, item := range head {
			if !yield(item) {
				return
			}
		}
		if t.Len == 0 {
			return
		}
		seen, wanted := 0, true
		Stream(t.file, func(key, list Node) {
			if wanted && key.String() == t.key {
				if seen++; seen > len(head) {
					wanted = yield(list.Items()[0])
				}
			}
		})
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
