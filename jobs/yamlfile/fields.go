package yamlfile

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/spillway/spillway/jobs"
)

// Fields says how to read each key that a mapping may have.
type Fields map[string]func(Node) error

// Decode reads the mapping n, which describes what. Keys match in any letter case and with - for _.
// It refuses unknown and repeated keys, and skips null values and keys that start with "x-",
// where users keep their anchors.
func (f Fields) Decode(n Node, what string) error {
	if !n.IsMap() {
		return n.Errorf("expected %s, written as key: value pairs", what)
	}
	seen := make([]string, 0, 16)
	for key, value := range n.Pairs() {
		if strings.HasPrefix(key.String(), "x-") {
			continue
		}
		name := key.String()
		read, known := f[name]
		if !known {
			name = strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "-", "_")
			read, known = f[name]
		}
		switch {
		case !known:
			return key.Errorf("unknown key %q in %s; %s", key, what, f.suggest(name))
		case slices.Contains(seen, name):
			return key.Errorf("%s has the key %q twice", what, key)
		}
		if seen = append(seen, name); value.IsNull() {
			continue
		}
		if err := read(value); err != nil {
			return locate(err, key)
		}
	}
	return nil
}

// locate gives an error that has no place the line and name of its key.
func locate(err error, key Node) error {
	if _, located := errors.AsType[*jobs.Error](err); located {
		return err
	}
	return key.Errorf("%s: %w", key, err)
}

// synonyms are what other systems call a key, where spelling would suggest the wrong one.
var synonyms = map[string]string{
	"command": "run", "cmd": "run", "script": "run", "shell": "run",
	"name": "id", "jobs": "tasks", "steps": "tasks",
	"after": "needs", "depends": "needs", "depends_on": "needs", "dependencies": "needs", "parents": "needs",
	"foreach": "each", "matrix": "each", "sweep": "each",
	"retry": "retries", "max_retries": "retries", "walltime": "timeout",
	"cores": "cpus", "threads": "cpus", "ram": "memory", "container": "image", "environment": "env",
}

func (f Fields) suggest(name string) string {
	if key := synonyms[name]; f[key] != nil {
		return fmt.Sprintf("did you mean %q?", key)
	}
	const longestWorthComparing = 64
	name = name[:min(len(name), longestWorthComparing)]
	known := slices.Sorted(maps.Keys(f))
	distance := func(key string) int {
		edits := levenshtein.ComputeDistance(name, key)
		if len(name) > 2 && strings.HasPrefix(key, name) || slices.Equal(letters(name), letters(key)) {
			return min(edits, 1)
		}
		return edits
	}
	nearest := slices.MinFunc(known, func(a, b string) int { return distance(a) - distance(b) })
	if distance(nearest) > max(2, len(name)/3) {
		return fmt.Sprintf("the nearest is %q, of %s", nearest, strings.Join(known, ", "))
	}
	return fmt.Sprintf("did you mean %q?", nearest)
}

func letters(word string) []byte { return slices.Sorted(slices.Values([]byte(word))) }

// Set reads a scalar into *into.
func Set[T any](into *T, parse func(string) (T, error)) func(Node) error {
	return func(n Node) error {
		text, err := n.Text()
		if err == nil {
			*into, err = parse(text)
		}
		return err
	}
}

// SetOptional is like Set, for a value whose absence matters.
func SetOptional[T any](into **T, parse func(string) (T, error)) func(Node) error {
	return func(n Node) error {
		*into = new(T)
		return Set(*into, parse)(n)
	}
}

// SetList reads a list, or a lone item, into *into.
func SetList[T any](into *[]T, read func(Node) (T, error)) func(Node) error {
	return func(n Node) (err error) {
		items := n.items()
		list := make([]T, len(items))
		for i, item := range items {
			if list[i], err = read(n.with(item)); err != nil {
				return err
			}
		}
		*into = list
		return nil
	}
}

// Verbatim takes text as it is.
func Verbatim(text string) (string, error) { return text, nil }

// Bool reads true, yes or on, and their opposites.
func Bool(text string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, fmt.Errorf("%q is neither true nor false", text)
}

// AtLeast reads a whole number, in decimal, from lowest up to 2³¹ − 1.
func AtLeast[T int | int32](lowest T) func(string) (T, error) {
	return func(text string) (T, error) {
		n, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		switch {
		case err != nil || n != math.Trunc(n) || strings.HasSuffix(text, ".000"):
			return 0, fmt.Errorf("%q is not a whole number", text)
		case n < float64(lowest):
			return 0, fmt.Errorf("must be at least %d, not %s", lowest, text)
		case n > math.MaxInt32:
			return 0, fmt.Errorf("%s is too large", text)
		}
		return T(n), nil
	}
}
