package yamlfile_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/spillway/spillway/jobs/source"
	"github.com/spillway/spillway/jobs/yamlfile"
)

// longDocuments gives the number of items that should be in the tail.
var longDocuments = map[string]int{
	"tasks:\n- id: a\n- id: b\n- {id: c}\nother:\n- x\n- y\n":                     3,
	"tasks: # all\r\n\r\n  - a\r\n# more\r\n  - - b\r\n    - c":                   2,
	"other: [x, y]\ntasks: [{id: a}, {id: b}]\n":                                  0,
	"tasks:\n- id: a\n- &z {id: c}\n":                                             0,
	"x: &a {k: 1, l: [2]}\ntasks:\n- {<<: *a, k: 3}\n- <<: [*a]\n  m: *a\n- *a\n": 3,
	"tasks:\n- &a b\n- &a |+\n  c\n\n- [*a, a && b 2>&1]\nlast: *a\n":             1,
	"tasks:\n- *b\n":                0,
	"tasks:\n- <<: 1\n":             0,
	"tasks:\n- a\n- |\n  text\n":    0,
	"tasks:\n- \"a\n- b\nc: d\"\n":  0,
	"a: \"\ntasks:\n- b\nc: \"\n":   0,
	"tasks:\n- &a \"\n- b\nc: \"\n": 0,
	"{\"a\":\"tasks\",\t\"tasks\":[\r\n{\"b\":[-1, null]},\n\"\\u00e9\"\n],\"c\":{}}": 2,
	`{"a": {"tasks": [1]}, "tasks": []}`:                                              0,
	`{"tasks": [1, 2,]}`:                                                              0,
	`{"tasks": [1]} 2`:                                                                0,
	`{"tasks": [` + strings.Repeat("[", 99) + strings.Repeat("]", 99) + "]}":          0,
	"tasks:\n" + strings.Repeat("  - a\n", 10_000) + "last: b\n":                      10_000,
	`{"tasks": [` + strings.Repeat("1,\n", 10_000) + "2],\n\"last\": 3}":              10_001,
}

func TestReadLongAgreesWithParse(t *testing.T) {
	for text, want := range longDocuments {
		if inTail := checkLong(t, text); inTail != want {
			t.Errorf("%.80q has a tail of %d, want %d", text, inTail, want)
		}
	}
}

func TestReadLongAgreesWithParseOnJumbledLines(t *testing.T) {
	lines := rapid.SampledFrom([]string{
		"- a", "-", "  - b", "- k: v", "  l: w", "- &x {m: n}", "y: &x z", "- *x", "  <<: *x", "- {<<: *x}", "- |", "  text", "- \"", "k: \"",
		"- [", "]", "# note", "", "k: v", "k:", "tasks:", "---", "...",
	})
	rapid.Check(t, func(t *rapid.T) {
		before, after := rapid.SliceOfN(lines, 0, 1).Draw(t, "before"), rapid.SliceOfN(lines, 0, 6).Draw(t, "after")
		checkLong(t, strings.Join(append(append(before, "tasks:"), after...), "\n"))
	})
}

func FuzzReadLongAgreesWithParse(f *testing.F) {
	for text := range longDocuments {
		f.Add(text[:min(len(text), 100)])
	}
	f.Fuzz(func(t *testing.T, text string) { checkLong(t, text) })
}

func checkLong(t interface{ Errorf(string, ...any) }, text string) (inTail int) {
	var long, parsed strings.Builder
	err := yamlfile.ReadLong(&source.File{Text: []byte(text)}, "tasks", func(root yamlfile.Node, tail []*yamlfile.Part) error {
		long.Reset()
		inTail = spellLong(&long, root, tail)
		return nil
	})
	root, want := yamlfile.Parse(&source.File{Text: []byte(text)})
	if spellLong(&parsed, root, nil); fmt.Sprint(err) != fmt.Sprint(want) || err == nil && long.String() != parsed.String() {
		t.Errorf("%.200q\nlong   %.900s %v\nparsed %.900s %v", text, &long, err, &parsed, want)
	}
	if err != nil {
		return 0
	}
	return inTail
}

func spellLong(b *strings.Builder, root yamlfile.Node, tail []*yamlfile.Part) (inTail int) {
	for key, value := range root.Pairs() {
		if key.String() != "tasks" || !value.IsNull() {
			spellPair(b, key, value)
		}
		for ; key.String() == "tasks" && len(tail) > 0; tail = tail[1:] {
			for item := range tail[0].Items() {
				spell(b, key)
				spell(b, item)
				inTail++
			}
		}
	}
	return inTail
}
