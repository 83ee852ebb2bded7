// Package submit reads HTCondor submit descriptions, and works out what one would run when it is
// given a DAG node's macros. Its errors are *jobs.Error.
package submit

import (
	"errors"
	"strings"

	"github.com/spillway/spillway/jobs"
)

// A Description is a parsed submit description. Many nodes may share one.
type Description struct {
	At         jobs.Position
	statements []statement
	queue      queue
}

// A Macro is a definition, which is also how a submit command is given.
type Macro struct {
	Name, Value string
	At          jobs.Position
}

// NewMacro defines a macro. Names ignore letter case, and +Name stands for My.Name.
func NewMacro(name, value string, at jobs.Position) Macro {
	if attribute, ok := strings.CutPrefix(name, "+"); ok {
		name = "my." + attribute
	}
	return Macro{strings.ToLower(name), value, at}
}

// A statement is a definition or, with a keyword, part of a conditional whose test is the Value.
type statement struct {
	keyword string
	Macro
}

// Parse reads the description at a place. One that is inline, in a DAG, needs no queue statement.
func Parse(at jobs.Position, lines []Line, inline bool) (*Description, error) {
	d := &Description{At: at}
	for len(lines) > 0 {
		var err error
		if lines, err = d.add(lines[0], lines[1:]); err != nil {
			return nil, err
		}
	}
	if d.queue.at.Line == 0 && !inline {
		return nil, at.Errorf("the submit file has no queue statement")
	}
	return d, d.checkNesting()
}

// add takes one statement, and returns the lines after it.
func (d *Description) add(line Line, following []Line) ([]Line, error) {
	word, rest := CutWord(line.Text)
	keyword := strings.ToLower(word)
	queued := d.queue.at.Line != 0
	switch {
	case keyword == "queue" && queued:
		return nil, line.At.Errorf("a second queue statement is not supported")
	case keyword == "queue":
		return d.queue.parse(Line{line.At, rest}, following)
	case queued: // nothing after it has an effect
		return following, nil
	case keyword == "if" || keyword == "elif" || keyword == "else" || keyword == "endif":
		d.statements = append(d.statements, statement{keyword, Macro{Value: rest, At: line.At}})
		return following, nil
	}
	return d.define(line, following)
}

func (d *Description) define(line Line, following []Line) ([]Line, error) {
	name, value, found := strings.Cut(line.Text, "=")
	name, multiline := strings.CutSuffix(name, "@")
	name, value = strings.TrimSpace(name), strings.TrimSpace(value)
	if directive, _, ok := strings.Cut(name, ":"); ok {
		return nil, line.At.Errorf("%q is not supported", strings.TrimSpace(directive)+" :")
	}
	if !found || !IsName(strings.TrimPrefix(name, "+")) {
		return nil, line.At.Errorf("expected name = value, or queue")
	}
	if multiline {
		block, rest, err := Block(line, following, "@"+value)
		if err != nil {
			return nil, err
		}
		texts := make([]string, len(block))
		for i, l := range block {
			texts[i] = l.Text
		}
		value, following = strings.Join(texts, "\n"), rest
	}
	d.statements = append(d.statements, statement{Macro: NewMacro(name, value, line.At)})
	return following, nil
}

func (d *Description) checkNesting() error {
	var open []jobs.Position
	for _, s := range d.statements {
		switch {
		case s.keyword == "if":
			open = append(open, s.At)
		case s.keyword != "" && len(open) == 0:
			return s.At.Errorf("%s has no if", s.keyword)
		case s.keyword == "endif":
			open = open[:len(open)-1]
		}
	}
	if len(open) > 0 {
		return open[0].Errorf("if has no endif before queue")
	}
	return nil
}

// IsName reports whether text can name a macro.
func IsName(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return !isNameRune(r) })
}

func isNameRune(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '_' || r == '.'
}

// ErrLimit is the cause of an error about input that is past a limit.
var ErrLimit = errors.New("past the limit")
