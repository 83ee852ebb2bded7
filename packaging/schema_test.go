// Package packaging_test keeps the files that go out with a release true to the program.
package packaging_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/spillway/spillway/internal/config"
	"github.com/spillway/spillway/jobs/formats"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A kind of file has a schema and a real reader.
type kind struct {
	schema string
	read   func(path string) error
	// bases are files to put a key into. Some keys are read only beside certain others.
	bases []string
}

var (
	jobKind = kind{
		"job.schema.json", func(path string) error { _, err := formats.Read(path, ""); return err },
		[]string{"tasks: [{id: a}]"},
	}
	configKind = kind{
		"config.schema.json", func(path string) error { _, err := config.Load(path); return err },
		[]string{"pools: [{name: a, provider: openstack}]", "pools: [{name: a, provider: ec2}]", "pools: [{name: a, provider: slurm}]"},
	}
)

func (k kind) compile() *jsonschema.Schema { return jsonschema.NewCompiler().MustCompile(k.schema) }

// complaint returns what the reader has against a text, or "".
func (k kind) complaint(dir string, text []byte) string {
	path := filepath.Join(dir, "file.yaml")
	if err := os.WriteFile(path, text, 0o600); err != nil {
		panic(err)
	}
	if err := k.read(path); err != nil {
		return err.Error()
	}
	return ""
}

func parse(text []byte) (document any) {
	if err := yaml.Unmarshal(text, &document); err != nil {
		panic(err)
	}
	return must(jsonschema.UnmarshalJSON(bytes.NewReader(must(json.Marshal(document)))))
}

// item stands in a path for the first item of a list.
const item = "[]"

func put(document any, path []string, value any) any {
	if len(path) == 0 {
		return value
	}
	if list, _ := document.([]any); len(list) > 0 {
		document = list[0]
	}
	if path[0] == item {
		return []any{put(document, path[1:], value)}
	}
	mapping, isMapping := document.(map[string]any)
	if !isMapping {
		mapping = map[string]any{}
	}
	mapping[path[0]] = put(mapping[path[0]], path[1:], value)
	return mapping
}

// forms returns the schemas that a value may match.
func forms(s *jsonschema.Schema) []*jsonschema.Schema {
	if s.Ref != nil {
		return forms(s.Ref)
	}
	all := []*jsonschema.Schema{s}
	for _, alternative := range s.AnyOf {
		all = append(all, forms(alternative)...)
	}
	return all
}

// samples returns the values that a schema offers, or one of its type.
func samples(s *jsonschema.Schema) []any {
	switch {
	case s.Enum != nil:
		return s.Enum.Values
	case s.Examples != nil:
		return s.Examples
	case s.Minimum != nil:
		return []any{json.Number(s.Minimum.RatString())}
	}
	return nil
}

// A reader lists the keys that it knows when it meets one that is like none of them.
var (
	strangeKey = map[string]any{strings.Repeat("z", 30): 1}
	knownKeys  = regexp.MustCompile(`the nearest is "\w+", of (.*)`)
)

// compare asks the reader about a place in the file, and about every place below it.
func (k kind) compare(t *testing.T, dir string, s *jsonschema.Schema, path []string) {
	complaints := func(value any) (all []string) {
		for _, base := range k.bases {
			all = append(all, k.complaint(dir, must(json.Marshal(put(parse([]byte(base)), path, value)))))
		}
		return all
	}
	var stated, known []string
	for _, form := range forms(s) {
		if items, isList := form.Items.(*jsonschema.Schema); isList {
			k.compare(t, dir, items, append(slices.Clone(path), item))
		}
		for key, below := range form.Properties {
			stated = append(stated, key)
			k.compare(t, dir, below, append(slices.Clone(path), key))
		}
		for _, value := range samples(form) {
			key := strings.TrimSuffix(strings.Join(path, " "), " "+item)
			blame := ": " + key[strings.LastIndex(key, " ")+1:] + ": "
			if all := complaints(value); !slices.ContainsFunc(all, func(c string) bool { return !strings.Contains(c, blame) }) {
				t.Errorf("%s offers %v for %v, which the reader refuses: %s", k.schema, value, path, all[0])
			}
		}
	}
	if match := knownKeys.FindStringSubmatch(strings.Join(complaints(strangeKey), "\n")); match != nil {
		known = strings.Split(match[1], ", ")
	}
	if slices.Sort(stated); !slices.Equal(stated, known) {
		t.Errorf("at %v, %s has the keys\n%v, and the reader\n%v", path, k.schema, stated, known)
	}
}

func TestTheSchemasHaveTheReadersKeysAndOfferOnlyGoodValues(t *testing.T) {
	for _, k := range []kind{jobKind, configKind} {
		k.compare(t, t.TempDir(), k.compile(), nil)
	}
}

func TestExamplesAreValid(t *testing.T) {
	files := map[string]kind{"debian/spillway.yaml": configKind}
	for name, k := range map[string]kind{"job.yaml": jobKind, "spillway.yaml": configKind} {
		for _, path := range must(filepath.Glob("../examples/*/" + name)) {
			files[path] = k
		}
	}
	for _, path := range slices.Sorted(maps.Keys(files)) {
		if err := files[path].compile().Validate(parse(must(os.ReadFile(path)))); err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestWholeFilesInTheManualAreValid(t *testing.T) {
	block, dir := regexp.MustCompile("(?s)```yaml\n(.*?)```"), t.TempDir()
	for _, k := range []kind{jobKind, configKind} {
		schema, whole := k.compile(), 0
		for _, page := range append(must(filepath.Glob("../docs/*.md")), "../README.md") {
			for _, match := range block.FindAllSubmatch(must(os.ReadFile(page)), -1) {
				if k.complaint(dir, match[1]) != "" {
					continue
				}
				if whole++; schema.Validate(parse(match[1])) != nil {
					t.Errorf("%s: %v", page, schema.Validate(parse(match[1])))
				}
			}
		}
		if whole == 0 {
			t.Errorf("the manual has no file for %s", k.schema)
		}
	}
}

func TestTheSchemasRefuseMistakes(t *testing.T) {
	for text, k := range map[string]kind{
		"name: no tasks":                      jobKind,
		"tasks: [{run: x}]":                   jobKind,
		"tasks: [{id: a, cpu: 2}]":            jobKind,
		"tasks: [{id: a, cpus: 0}]":           jobKind,
		"{policy: fast, tasks: [{id: a}]}":    jobKind,
		"pools: [{name: a, provider: azure}]": configKind,
		"service: {port: 80}":                 configKind,
	} {
		if k.compile().Validate(parse([]byte(text))) == nil || k.complaint(t.TempDir(), []byte(text)) == "" {
			t.Errorf("the schema or the reader takes %s", text)
		}
	}
}
