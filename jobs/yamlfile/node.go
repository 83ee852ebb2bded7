package yamlfile

import (
	"iter"

	"go.yaml.in/yaml/v3"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/source"
)

// A Node is a mapping, a list, a scalar or null. A value that is absent is null.
type Node struct {
	file *source.File
	node *yaml.Node
}

func (n Node) with(node *yaml.Node) Node { return Node{n.file, node} }

func (n Node) is(kind yaml.Kind) bool { return n.node != nil && n.node.Kind == kind }

// IsNull reports whether n is absent, empty or null.
func (n Node) IsNull() bool { return n.node == nil || n.is(yaml.ScalarNode) && n.node.Tag == "!!null" }

// IsMap reports whether n is a mapping.
func (n Node) IsMap() bool { return n.is(yaml.MappingNode) }

// IsList reports whether n is a list.
func (n Node) IsList() bool { return n.is(yaml.SequenceNode) }

// IsQuoted reports whether n is a scalar in quotes.
func (n Node) IsQuoted() bool {
	return n.is(yaml.ScalarNode) && n.node.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0
}

// At returns where n starts.
func (n Node) At() jobs.Position {
	if n.node == nil {
		return n.file.Line(0)
	}
	return n.file.Line(n.node.Line)
}

// Errorf reports bad input at n.
func (n Node) Errorf(format string, args ...any) *jobs.Error { return n.At().Errorf(format, args...) }

// String returns a scalar as it was typed, and "" for anything else.
func (n Node) String() string {
	if !n.is(yaml.ScalarNode) {
		return ""
	}
	return n.node.Value
}

// Text is like String, but refuses a list or a mapping.
func (n Node) Text() (string, error) {
	switch {
	case n.IsList():
		return "", n.Errorf("expected one value, not a list; quote text that starts with [")
	case n.IsMap():
		return "", n.Errorf("expected one value, not a mapping; quote text that starts with { or has a colon")
	}
	return n.String(), nil
}

// Items returns a list's items. Null has none, and any other value stands for a list of itself.
func (n Node) Items() []Node {
	nodes := n.items()
	items := make([]Node, len(nodes))
	for i, item := range nodes {
		items[i] = n.with(item)
	}
	return items
}

func (n Node) items() []*yaml.Node {
	switch {
	case n.IsNull():
		return nil
	case n.IsList():
		return n.node.Content
	}
	return []*yaml.Node{n.node}
}

// Pairs yields a mapping's keys and values in order. Any other node has none.
func (n Node) Pairs() iter.Seq2[Node, Node] {
	return func(yield func(key, value Node) bool) {
		if !n.IsMap() {
			return
		}
		for pairs := n.node.Content; len(pairs) >= 2; pairs = pairs[2:] {
			if !yield(n.with(pairs[0]), n.with(pairs[1])) {
				return
			}
		}
	}
}

// Get returns the value of a mapping's key, or null.
func (n Node) Get(key string) Node {
	for k, value := range n.Pairs() {
		if k.String() == key {
			return value
		}
	}
	return n.with(nil)
}
