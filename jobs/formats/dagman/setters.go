package dagman

import (
	"strings"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/formats/dagman/submit"
)

// A setter reads a command about one node or ALL_NODES. It returns that name, and what to do.
type setter func(*parser, *words) (name string, set func(*node))

func setterOf(keyword string) setter {
	switch keyword {
	case "SCRIPT":
		return readScript
	case "VARS":
		return about(readVars)
	case "RETRY":
		return about(readRetry)
	case "ABORT-DAG-ON":
		return about(readAbort)
	case "PRE_SKIP":
		return about(readPreSkip)
	case "PRIORITY":
		return about(func(w *words) func(*node) {
			priority := w.integer("a priority")
			return func(n *node) { n.priority = priority }
		})
	case "CATEGORY":
		return about(func(w *words) func(*node) {
			category := w.word("a category")
			return func(n *node) { n.category = category }
		})
	case "DONE":
		return about(func(*words) func(*node) {
			return func(n *node) { n.done, n.inner = true, nil }
		})
	}
	return nil
}

// about makes a setter for a command that begins with the node's name.
func about(read func(*words) func(*node)) setter {
	return func(_ *parser, w *words) (string, func(*node)) {
		name := w.word("a node")
		return name, read(w)
	}
}

func readScript(p *parser, w *words) (string, func(*node)) {
	h := &hook{at: w.at, deferred: w.accept("DEFER")}
	if h.deferred {
		h.deferStatus, h.seconds = w.integer("an exit status"), w.count("the number of seconds")
	}
	if w.accept("DEBUG") {
		if h.debugFile, h.debugWhat = w.word("a file"), w.oneOf("STDOUT", "STDERR", "ALL"); h.debugWhat == "" {
			w.fail("expected STDOUT, STDERR or ALL")
		}
	}
	when := w.oneOf("PRE", "POST", "HOLD")
	if when == "" {
		w.fail("expected PRE, POST or HOLD")
	}
	name := w.word("a node")
	h.program, h.arguments = w.word("a program"), strings.Fields(w.remainder())
	return name, func(n *node) {
		switch when {
		case "PRE":
			n.pre = h
		case "POST":
			n.post = h
		default:
			p.warn(h.at, "HOLD scripts never run, since a job that HTCondor would hold fails instead")
		}
	}
}

func readVars(w *words) func(*node) {
	v := &vars{}
	placement, rest := submit.CutWord(w.rest)
	if !strings.HasPrefix(rest, "=") { // or else it is the name of a macro
		v.placement = w.oneOf("PREPEND", "APPEND")
	}
	if placement == "" {
		w.fail(`expected name="value"`)
	}
	for w.more() {
		v.macros = append(v.macros, w.macro())
	}
	return func(n *node) { n.vars = append(n.vars, v) }
}

// macro takes name=value.
func (w *words) macro() submit.Macro {
	name, value, _ := strings.Cut(w.rest, "=")
	name, value = strings.TrimSpace(name), strings.TrimSpace(value)
	if value == "" || !submit.IsName(strings.TrimPrefix(name, "+")) {
		w.fail(`expected name="value" at %.40q`, w.rest)
		return submit.Macro{}
	}
	if value[0] == '"' || value[0] == '\'' {
		value, w.rest = w.unquote(value)
	} else {
		value, w.rest = submit.CutWord(value)
	}
	return submit.NewMacro(name, value, w.at)
}

// unquote splits off the quoted value that text begins with. A backslash escapes the quote or itself.
func (w *words) unquote(text string) (value, rest string) {
	var out strings.Builder
	for i := 1; i < len(text); i++ {
		if text[i] == text[0] {
			return out.String(), strings.TrimSpace(text[i+1:])
		}
		if text[i] == '\\' && i+1 < len(text) && (text[i+1] == text[0] || text[i+1] == '\\') {
			i++
		}
		out.WriteByte(text[i])
	}
	w.fail("the quote is not closed in %.40s", text)
	return "", ""
}

func readRetry(w *words) func(*node) {
	r := retry{at: w.at, times: w.count("the number of retries")}
	if w.accept("UNLESS-EXIT") {
		r.unless = []int{w.integer("an exit status")}
	}
	return func(n *node) { n.retry = r }
}

func readAbort(w *words) func(*node) {
	code := w.integer("an exit status")
	result := code
	if w.accept("RETURN") {
		result = w.count("the DAG's exit status")
	}
	a := &abort{w.at, jobs.Abort{Code: code, Success: result == 0}}
	return func(n *node) { n.abort = a }
}

func readPreSkip(w *words) func(*node) {
	code := w.integer("an exit status")
	if code < 1 || code > 255 {
		w.fail("the exit status must be from 1 to 255")
	}
	return func(n *node) { n.preSkip = code }
}
