package jobfile

import (
	"bytes"
	"cmp"
	"iter"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
)

// A mapping is a node under construction. Most of its methods leave out a default value.
type mapping struct{ *yaml.Node }

func newMapping(style yaml.Style) mapping {
	return mapping{&yaml.Node{Kind: yaml.MappingNode, Style: style}}
}

func (m mapping) add(key string, value *yaml.Node) { m.Content = append(m.Content, text(key), value) }

func (m mapping) text(key, value string) {
	if value != "" {
		m.add(key, text(value))
	}
}

func (m mapping) nonZero(key string, value float64) {
	if value != 0 {
		m.add(key, number(value))
	}
}

func (m mapping) flag(key string, set bool) {
	if set {
		m.add(key, boolean(true))
	}
}

func (m mapping) nonEmpty(key string, value *yaml.Node) {
	if len(value.Content) > 0 {
		m.add(key, value)
	}
}

func list[T any](style yaml.Style, items []T, node func(T) *yaml.Node) *yaml.Node {
	n := &yaml.Node{Kind: yaml.SequenceNode, Style: style, Content: make([]*yaml.Node, len(items))}
	for i, item := range items {
		n.Content[i] = node(item)
	}
	return n
}

// text leaves the choice of quotes to the encoder, except where it would not read its own back.
func text(value string) *yaml.Node {
	if value == "<<" || strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return quoted(value)
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value}
}

func quoted(value string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value, Style: yaml.DoubleQuotedStyle}
}

func number[T int | int32 | float64](value T) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Value: strconv.FormatFloat(float64(value), 'f', -1, 64)}
}

func boolean(value bool) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Value: strconv.FormatBool(value)}
}

// formatDuration loses nothing, and gives "" for zero.
func formatDuration(d time.Duration) string {
	if d == 0 {
		return ""
	}
	return strings.Replace(strings.Replace(d.String(), "m0s", "m", 1), "h0m", "h", 1)
}

// formatSize loses nothing, and gives "" for zero.
func formatSize(bytes int64) string {
	if bytes == 0 {
		return ""
	}
	for _, unit := range []struct {
		name string
		size int64
	}{{"GiB", 1 << 30}, {"GB", 1e9}, {"MiB", 1 << 20}, {"MB", 1e6}} {
		if bytes%unit.size == 0 {
			return strconv.FormatInt(bytes/unit.size, 10) + unit.name
		}
	}
	return strconv.FormatInt(bytes, 10) + "B"
}

// formatMemory avoids MB and GB, which in an amount of memory are read as MiB and GiB.
func formatMemory(bytes int64) string {
	switch {
	case bytes%(1<<30) == 0:
		return formatSize(bytes)
	case bytes%(1<<20) == 0:
		return strconv.FormatInt(bytes>>20, 10) + "MiB"
	}
	return strconv.FormatInt(bytes, 10) + "B"
}

// writeYAML encodes one task at a time, since an encoder keeps every event of its document.
func writeYAML(out *bytes.Buffer, job *yaml.Node, tasks iter.Seq[*yaml.Node]) error {
	encode := func(n *yaml.Node) error {
		encoder := yaml.NewEncoder(out)
		encoder.SetIndent(2)
		return cmp.Or(encoder.Encode(n), encoder.Close())
	}
	if err := encode(job); err != nil {
		return err
	}
	out.WriteString("tasks:\n")
	for task := range tasks {
		if err := encode(&yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{task}}); err != nil {
			return err
		}
	}
	return nil
}

// A jsonWriter stops at its first error.
type jsonWriter struct {
	encoder *jsontext.Encoder
	err     error
}

func writeJSON(out *bytes.Buffer, job *yaml.Node, tasks iter.Seq[*yaml.Node]) error {
	w := jsonWriter{encoder: jsontext.NewEncoder(out, jsontext.WithIndent("  "))}
	w.tokens(jsontext.BeginObject)
	w.nodes(job.Content...)
	w.tokens(jsontext.String("tasks"), jsontext.BeginArray)
	for task := range tasks {
		w.nodes(task)
	}
	w.tokens(jsontext.EndArray, jsontext.EndObject)
	return w.err
}

func (w *jsonWriter) tokens(tokens ...jsontext.Token) {
	for _, token := range tokens {
		if w.err == nil {
			w.err = w.encoder.WriteToken(token)
		}
	}
}

func (w *jsonWriter) nodes(nodes ...*yaml.Node) {
	for _, n := range nodes {
		switch {
		case n.Kind == yaml.MappingNode:
			w.tokens(jsontext.BeginObject)
			w.nodes(n.Content...)
			w.tokens(jsontext.EndObject)
		case n.Kind == yaml.SequenceNode:
			w.tokens(jsontext.BeginArray)
			w.nodes(n.Content...)
			w.tokens(jsontext.EndArray)
		case n.Tag == "!!str":
			w.tokens(jsontext.String(n.Value))
		case w.err == nil:
			w.err = w.encoder.WriteValue(jsontext.Value(n.Value))
		}
	}
}
