package submit

import (
	"strconv"
	"strings"

	"github.com/spillway/spillway/jobs"
)

const (
	maxDepth     = 32      // of macros within macros
	maxValueWork = 4 << 20 // to expand one value
	maxWork      = 2 << 30 // to expand them all
	stepCost     = 16      // of a step that may write nothing
)

// define sets a macro. Its value is expanded when it is used, except where it refers to itself.
func (s *Submitter) define(m Macro) {
	s.ceiling = s.work + maxValueWork
	s.spend(len(m.Value), m.At)
	m.Value = replace(m.Value, func(ref reference) string {
		name, fallback, _ := strings.Cut(ref.body, ":")
		if ref.function != "" || !strings.EqualFold(name, m.Name) || s.err != nil {
			return ref.text
		}
		value, _ := s.lookup(m.Name)
		if value == "" {
			value = fallback
		}
		s.grow(len(value), m.At)
		return value
	})
	s.macros[m.Name] = m
}

// lookup returns the unexpanded value of a lower-case name.
func (s *Submitter) lookup(name string) (value string, defined bool) {
	if m, ok := s.macros[name]; ok {
		return m.Value, true
	}
	switch name {
	case "job", "node_name", "dag_node_name":
		return s.node.Name, true
	case "cluster", "clusterid":
		return strconv.Itoa(s.node.Cluster), true
	case "process", "procid":
		return s.process, true
	case "jobid":
		return "$(ClusterId).$(ProcId)", true
	case "step":
		return s.step, true
	case "row", "itemindex":
		return strconv.Itoa(s.row), true
	case "retry":
		return RetryMark, true
	case "max_retries":
		return strconv.Itoa(s.node.MaxRetries), true
	case "failed_count":
		return FailedCountMark, true
	case "dag_status":
		return DAGStatusMark, true
	case "dagmanjobid":
		return "0", true
	case "dag_parent_names":
		return strings.Join(s.node.Parents(), ","), true
	case "dollar":
		return "$", true
	}
	return "", false
}

// expand replaces the macros in text, which was written at a place.
func (s *Submitter) expand(text string, at jobs.Position) string {
	s.ceiling = s.work + maxValueWork
	return s.expandWithin(text, at, 0)
}

func (s *Submitter) expandWithin(text string, at jobs.Position, depth int) string {
	if depth > maxDepth {
		s.fail(at, "macros refer to each other in a circle, or %w of %d deep", ErrLimit, maxDepth)
	}
	if s.grow(stepCost+len(text), at); s.err != nil {
		return ""
	}
	return replace(text, func(ref reference) string {
		return s.call(ref, at, depth+1)
	})
}

// value expands "name" or "name:default".
func (s *Submitter) value(body string, at jobs.Position, depth int) string {
	name, fallback, _ := strings.Cut(body, ":")
	name = strings.ToLower(name)
	value, defined := s.lookup(name)
	if !defined && fromPool[name] {
		s.fail(at, "$(%s) is not supported: HTCondor's configuration defines it", body)
	}
	if value == "" {
		value = fallback
	}
	return s.expandWithin(value, at, depth)
}

// grow counts work on the value that is being expanded.
func (s *Submitter) grow(work int, at jobs.Position) {
	if s.spend(work, at); s.work > s.ceiling {
		s.fail(at, "macros grow %w of %d MiB for a value", ErrLimit, maxValueWork>>20)
	}
}

func (s *Submitter) spend(work int, at jobs.Position) {
	if s.work += int64(work); s.work > maxWork {
		s.fail(at, "the submit descriptions of all nodes are %w of %d GiB", ErrLimit, maxWork>>30)
	}
}

// A reference is $(body), $FUNCTION(body), or $$(body), whose function is "$".
type reference struct{ text, function, body string }

// replace substitutes each outermost reference in text.
func replace(text string, with func(reference) string) string {
	var out strings.Builder
	// Each unclosed reference is followed to the end of the text, so only a few are.
	done, unclosed := 0, 0
	for i := 0; i < len(text) && unclosed <= maxDepth; i++ {
		if text[i] != '$' {
			continue
		}
		open := i + 1
		if strings.HasPrefix(text[open:], "$(") {
			open++
		}
		for open < len(text) && isNameRune(rune(text[open])) {
			open++
		}
		if open == len(text) || text[open] != '(' {
			continue
		}
		end := closing(text, open)
		if end < 0 {
			unclosed++
			continue
		}
		out.WriteString(text[done:i])
		out.WriteString(with(reference{text[i : end+1], text[i+1 : open], text[open+1 : end]}))
		i, done = end, end+1
	}
	if done == 0 {
		return text
	}
	out.WriteString(text[done:])
	return out.String()
}

// closing finds the parenthesis that matches the one at open, or returns -1.
func closing(text string, open int) int {
	depth := 0
	for i := open; i < len(text); i++ {
		switch text[i] {
		case '(':
			depth++
		case ')':
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return -1
}
