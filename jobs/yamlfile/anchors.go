package yamlfile

import (
	"strings"
	"sync/atomic"

	"go.yaml.in/yaml/v3"
)

// An extent measures a value as it would be with its aliases written out.
type extent struct{ values, height int }

// anchors are the values that a document's aliases may stand for.
type anchors struct {
	latest  map[string]*yaml.Node
	extents map[*yaml.Node]extent // of those that are complete
	aliased atomic.Int64          // the values that aliases have added
}

func newAnchors() *anchors {
	return &anchors{latest: map[string]*yaml.Node{}, extents: map[*yaml.Node]extent{}}
}

// admit counts one more alias of a value, and reports whether that is within the limit.
func (a *anchors) admit(target extent) bool { return a.aliased.Add(int64(target.values)) <= MaxAliased }

func inAnchorName(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '_' || c == '-'
}

// lastAnchor returns an offset after which the text has no anchor.
func lastAnchor(text string) (last int) {
	for at := 0; ; at++ {
		next := strings.IndexByte(text[at:], '&')
		if at += next; next < 0 || at+1 == len(text) {
			return last
		}
		if inAnchorName(text[at+1]) && (at == 0 || !inAnchorName(text[at-1]) && text[at-1] != '>' && text[at-1] != '&') {
			last = at
		}
	}
}

// alias reads a value that starts with *. It leaves any doubt to Parse.
func (s *streamer) alias() *yaml.Node {
	start := s.at + 1
	for s.at++; inAnchorName(s.peek(0)); {
		s.at++
	}
	target := s.anchors.latest[s.text[start:s.at]]
	size, complete := s.anchors.extents[target]
	if !complete || strings.IndexByte(" \n,]}", s.peek(0)) < 0 || s.depth+size.height > MaxDepth/2 || !s.anchors.admit(size) {
		s.fail()
		return s.node(yaml.ScalarNode)
	}
	return target
}

// merged finishes a mapping.
func (s *streamer) merged(mapping *yaml.Node) *yaml.Node {
	if s.merges && merge(Node{node: mapping}) != nil {
		s.fail()
	}
	return mapping
}

// merge replaces a mapping's << keys with the pairs that they bring and it lacks. It returns the
// value, if any, that cannot be merged.
func merge(n Node) (misfit *yaml.Node) {
	var sources []Node
	for key, value := range n.Pairs() {
		if key.node.Tag == "!!merge" {
			sources = append(sources, value.Items()...)
		}
	}
	if sources == nil {
		return nil
	}
	content := make([]*yaml.Node, 0, len(n.node.Content)+len(sources[0].node.Content))
	have := map[string]bool{}
	for i, from := range append([]Node{n}, sources...) {
		if !from.IsMap() {
			return from.node
		}
		for key, value := range from.Pairs() {
			if key.node.Tag != "!!merge" && (i == 0 || !have[key.String()]) {
				have[key.String()] = true
				content = append(content, key.node, value.node)
			}
		}
	}
	n.node.Content = content
	return nil
}
