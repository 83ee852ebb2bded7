package submit

import (
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/spillway/spillway/jobs"
)

// call returns what a reference stands for. Text that only looks like one stays as it is.
func (s *Submitter) call(ref reference, at jobs.Position, depth int) string {
	body := s.expandWithin(ref.body, at, depth)
	switch function := ref.function; {
	case function == "":
		if name, _, _ := strings.Cut(body, ":"); IsName(name) {
			return s.value(body, at, depth)
		}
	case function == "$":
		return s.attribute(body, at, depth)
	case function == "ENV":
		return s.getenv(body)
	case function == "INT":
		return s.formatInt(body, at, depth)
	case function[0] == 'F' && strings.Trim(function[1:], "pnx") == "":
		return pathParts(function[1:], s.value(body, at, depth))
	case function == strings.ToUpper(function) || function[0] == 'F':
		s.fail(at, "$%s() is not supported", function)
	}
	return "$" + ref.function + "(" + body + ")"
}

// attribute evaluates $$([Name]), for the attributes that the node's own text decides.
func (s *Submitter) attribute(body string, at jobs.Position, depth int) string {
	name := strings.ToLower(strings.Trim(body, "[] "))
	switch name {
	case "dagparentnodenames":
		return s.value("dag_parent_names", at, depth)
	case "dagnodename":
		return s.node.Name
	}
	value := s.value("my."+name, at, depth)
	if text, quoted := unquote(value); quoted && !strings.ContainsAny(text, `"\`) {
		return text
	}
	if _, ok := evaluate(value); !IsName(name) || value != RetryMark && (!ok || !IsName(value)) {
		s.fail(at, "$$(%s) is not supported: it needs a machine's or a job's ClassAd", shown(body))
	}
	return value
}

func (s *Submitter) getenv(body string) string {
	name, fallback, _ := strings.Cut(body, ":")
	for _, v := range slices.Backward(s.node.Env) {
		if v.Name == name {
			return v.Value
		}
	}
	if value, ok := os.LookupEnv(name); ok {
		return value
	}
	return fallback
}

// formatInt evaluates $INT(name) or $INT(name,%03d).
func (s *Submitter) formatInt(body string, at jobs.Position, depth int) string {
	text, format, found := strings.Cut(body, ",")
	text = strings.TrimSpace(text)
	if _, defined := s.lookup(strings.ToLower(text)); defined {
		text = s.value(text, at, depth)
	}
	if format = strings.TrimSpace(format); !found {
		format = "%d"
	}
	width := strings.TrimSuffix(strings.TrimPrefix(format, "%"), "d")
	if format != "%"+width+"d" || len(width) > 3 || strings.Trim(width, "0123456789.") != "" {
		s.fail(at, "the format %q of $INT() is not supported", shown(format))
		return ""
	}
	return fmt.Sprintf(format, s.integer("$INT()", text, at))
}

func (s *Submitter) integer(what, text string, at jobs.Position) int {
	n, ok := evaluate(text)
	if !ok {
		s.fail(at, "%s of %q is not supported: it takes numbers and arithmetic", what, shown(text))
	}
	return int(n)
}

// pathParts evaluates $F: p is the folder, n the name and x the extension.
func pathParts(parts, file string) string {
	if parts == "" {
		return file
	}
	folder, base := path.Split(file)
	extension := path.Ext(base)
	var out string
	for i, part := range []string{folder, strings.TrimSuffix(base, extension), extension} {
		if strings.IndexByte(parts, "pnx"[i]) >= 0 {
			out += part
		}
	}
	return out
}
