package jobs

import (
	"fmt"
	"slices"
	"strings"
)

// ExpandPath fills in $name, ${name} and ${name%suffix} as a shell would, with the last variable of
// that name in env. $$ is a dollar sign. After an error it returns the template as it was.
func ExpandPath(template string, env []Var) (string, error) {
	if !strings.Contains(template, "$") {
		return template, nil
	}
	path := make([]byte, 0, 128)
	for rest := template; ; {
		before, after, found := strings.Cut(rest, "$")
		if path = append(path, before...); !found {
			return string(path), nil
		}
		value, length, err := reference(after, env)
		if err != nil {
			return template, err
		}
		path, rest = append(path, value...), after[length:]
	}
}

// reference reads what follows a dollar sign, and returns its value and its length.
func reference(text string, env []Var) (value string, length int, err error) {
	name, suffix := LeadingName(text), ""
	length = len(name)
	switch {
	case strings.HasPrefix(text, "$"):
		return "$", 1, nil
	case strings.HasPrefix(text, "{"):
		inner, _, closed := strings.Cut(text[1:], "}")
		name, suffix, _ = strings.Cut(inner, "%")
		if !closed || name == "" || name != LeadingName(name) || strings.ContainsAny(suffix, `%*?[$\`) {
			return "", 0, fmt.Errorf("only $name, ${name} and ${name%%suffix} are filled in, not $%s", text)
		}
		length = len(inner) + len("{}")
	case name == "":
		return "$", 0, nil
	}
	for _, v := range slices.Backward(env) {
		if v.Name == name {
			return strings.TrimSuffix(v.Value, suffix), length, nil
		}
	}
	return "", 0, fmt.Errorf("$%s is not set by each or env; write ${name} before a letter or _, and $$ for a dollar sign", name)
}

// LeadingName returns the name of a shell variable that text starts with, or "".
func LeadingName(text string) string {
	for i := range len(text) {
		c := text[i]
		letter := c == '_' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
		if !letter && (i == 0 || c < '0' || c > '9') {
			return text[:i]
		}
	}
	return text
}
