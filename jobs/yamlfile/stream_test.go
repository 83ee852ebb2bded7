package yamlfile_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/spillway/spillway/jobs/source"
	"github.com/spillway/spillway/jobs/yamlfile"
)

var simpleDocuments = []string{
	`a: ["caf\xE9\n", "\"b\" \\", '\']`,
	"a: 1\nb:\nc: ~\n",
	"---\n# note\njobs:\n- id: a # first\n  uses:\n  - {lfn: f.a, type: input}\n\n- - x\n  - y\nlast: []",
	"a:\r\n    - 'it''s'\r\n    - \"b c\"\r\n    -   k: v\r\n        l:\r\n          deep\r\n",
	"arguments: [-a, file:///x, 007,\n  {k: [é, 'x']}, a#b]\nurl: http://host/a?b=c, d\n",
}

var otherDocuments = []string{
	"a: &x 1\nb: *x\n", "a: one\n  two\n", "a: |\n  text\n", "a: \"\\q\"\n", "a: \"b\\\n c\"\n", "a:\n\t- b\n", "a: [b\n", "- a\n",
	"a: 1\n---\nb: 2\n", "a: b: c\n", "<<: {a: 1}\n", "a: ! b\n", "a: " + strings.Repeat("[", 1000),
}

func TestStreamTakesOnlySimpleYAML(t *testing.T) {
	for want, documents := range map[bool][]string{true: simpleDocuments, false: otherDocuments} {
		for _, text := range documents {
			if got := yamlfile.Stream(&source.File{Text: []byte(text)}, func(_, _ yamlfile.Node) {}); got != want {
				t.Errorf("Stream(%q) = %v", text, got)
			}
		}
	}
}

func FuzzStreamAgreesWithParse(f *testing.F) {
	for _, text := range append(simpleDocuments, otherDocuments...) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if fault := disagreement(text); fault != "" {
			t.Error(fault)
		}
	})
}

// spellPair spells a list item by item, as Stream may deliver it.
func spellPair(b *strings.Builder, key, value yamlfile.Node) {
	items := []yamlfile.Node{value}
	if value.IsList() {
		items = value.Items()
	}
	for _, item := range items {
		spell(b, key)
		spell(b, item)
	}
}

func spell(b *strings.Builder, n yamlfile.Node) {
	fmt.Fprintf(b, "(%d %q %v %v %v %v", n.At().Line, n, n.IsNull(), n.IsQuoted(), n.IsMap(), n.IsList())
	for key, value := range n.Pairs() {
		spell(b, key)
		spell(b, value)
	}
	if n.IsList() {
		for _, item := range n.Items() {
			spell(b, item)
		}
	}
	b.WriteString(")")
}

func TestStreamAgreesWithParseOnJumbledTokens(t *testing.T) {
	tokens := rapid.SampledFrom([]string{
		"a", "b c", "k: ", "k:", "- ", "-", " ", "  ", "\n", "\n ", "\n  ", "\n- ", "\n  - ", "\nk: ", "\n  k: ", "\n  k:\n",
		"[", "]", "{", "}", ", ", ",", ":", "'", "''", "'q'", `"q"`, `"`, `\`, `"\t"`, " #", "#", "~", "?", "---", "...", "é", "!", "[a, b]", "{k: v}",
	})
	rapid.Check(t, func(t *rapid.T) {
		if fault := disagreement("k: " + strings.Join(rapid.SliceOfN(tokens, 0, 12).Draw(t, "tokens"), "")); fault != "" {
			t.Error(fault)
		}
	})
}

func disagreement(text string) string {
	var streamed, parsed strings.Builder
	if !yamlfile.Stream(&source.File{Text: []byte(text)}, func(k, v yamlfile.Node) { spellPair(&streamed, k, v) }) {
		return ""
	}
	root, err := yamlfile.Parse(&source.File{Text: []byte(text)})
	for key, value := range root.Pairs() {
		spellPair(&parsed, key, value)
	}
	if err == nil && streamed.String() == parsed.String() {
		return ""
	}
	return fmt.Sprintf("%q\nstreamed %s\nparsed   %s\n%v", text, &streamed, &parsed, err)
}
