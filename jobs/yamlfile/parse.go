// Package yamlfile reads YAML and JSON into nodes that know their line and keep each scalar as it
// was typed, so that 007, 1.10 and no stay what they are. Its errors are *jobs.Error.
package yamlfile

import (
	"bytes"
	"errors"
	"io"

	"go.yaml.in/yaml/v3"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/source"
)

// Limits on a document.
const (
	MaxDepth = 100
	// MaxAliased is how many values aliases may add to those written out.
	MaxAliased = 10_000_000
	// MaxValues bounds the memory that parsing takes. It is judged beforehand, by the punctuation.
	MaxValues = 25_000_000
)

// Parse reads the file's one document, and resolves its aliases and merge keys.
func Parse(file *source.File) (Node, error) {
	if err := checkText(file); err != nil {
		return Node{}, err
	}
	if mayBeJSON(file) {
		// YAML may start with a brace too, so only a file named as JSON is held to its rules.
		if root, err := parseJSON(file); err == nil || file.Ext() == ".json" {
			return root, err
		}
	}
	return parseYAML(file, newAnchors())
}

func parseYAML(file *source.File, anchors *anchors) (Node, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(file.Text))
	root := Node{file: file}
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return Node{}, syntaxError(file, err)
		}
		if next := root.with(document.Content[0]); root.IsNull() {
			root = next
		} else if !next.IsNull() {
			return Node{}, next.Errorf("a second document starts here, and only one is allowed")
		}
	}
	if root.IsNull() {
		return root, nil
	}
	r := resolver{anchors, findBangs(file)}
	_, err := r.resolve(root, 1)
	return root, err
}

type resolver struct {
	*anchors
	bangs map[place]bool
}

func (r *resolver) resolve(n Node, depth int) (extent, error) {
	if n.node.Kind == yaml.AliasNode {
		return r.follow(n, depth)
	}
	if depth > MaxDepth {
		return extent{}, tooDeep(n.At())
	}
	if n.is(yaml.ScalarNode) && r.bangs[place{n.node.Line, n.node.Column}] {
		return extent{}, n.Errorf("YAML would drop the ! that starts this value: put the value in quotes")
	}
	if n.node.Anchor != "" {
		r.latest[n.node.Anchor] = n.node
	}
	whole := extent{values: 1, height: 1}
	for i, child := range n.node.Content {
		part, err := r.resolve(n.with(child), depth+1)
		if err != nil {
			return extent{}, err
		}
		whole = extent{whole.values + part.values, max(whole.height, part.height+1)}
		if child.Kind == yaml.AliasNode {
			n.node.Content[i] = child.Alias
		}
	}
	if n.node.Anchor != "" {
		r.extents[n.node] = whole
	}
	if misfit := merge(n); misfit != nil {
		return extent{}, n.with(misfit).Errorf("<< merges only mappings")
	}
	return whole, nil
}

func (r *resolver) follow(alias Node, depth int) (extent, error) {
	target, complete := r.extents[alias.node.Alias]
	switch {
	case !complete:
		return extent{}, alias.Errorf("the alias *%s is inside its own anchor", alias.node.Value)
	case !r.admit(target):
		return extent{}, alias.Errorf("aliases expand to more than the limit of %d values", MaxAliased)
	case depth+target.height-1 > MaxDepth:
		return extent{}, tooDeep(alias.At())
	}
	return target, nil
}

func tooDeep(at jobs.Position) error {
	return at.Errorf("nested deeper than the limit of %d levels", MaxDepth)
}
