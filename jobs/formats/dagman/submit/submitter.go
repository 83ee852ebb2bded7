package submit

import (
	"errors"
	"strconv"
	"strings"

	"github.com/spillway/spillway/jobs"
)

// Marks stand in expanded text for numbers that are known only when the node runs. Each is a NUL,
// which no input holds, and one more byte.
const (
	RetryMark       = "\x00R"
	FailedCountMark = "\x00F"
	DAGStatusMark   = "\x00S"
	ProcessMark     = "\x00P"
)

// MaxProcs limits the processes of one queue statement.
const MaxProcs = 100_000

// A Node is what DAGMan adds to a description when it submits it.
type Node struct {
	Name          string
	Cluster       int
	MaxRetries    int
	Parents       func() []string
	Before, After []Macro    // defined before and after the description's own
	Env           []jobs.Var // DAGMan's own environment, over that of this process
}

// A Cluster is what one submission runs: each of Procs, Repeat times over. Where Repeat is not 1,
// there is one Proc, with ProcessMark for its number.
type Cluster struct {
	Procs  []Proc
	Repeat int
}

// A Submitter evaluates descriptions, within one limit on the work for them all.
// The zero value is ready to use.
type Submitter struct {
	node    Node
	macros  map[string]Macro
	process string
	step    string
	row     int
	work    int64 // in bytes, roughly
	ceiling int64 // on work, for the value being expanded
	err     error // the first fault; once it is set, results mean nothing
}

// Submit returns what d runs for a node.
func (s *Submitter) Submit(d *Description, node Node) (Cluster, error) {
	s.node, s.err = node, nil
	s.process, s.step, s.row = "0", "0", 0
	s.load(d)
	steps, rows := s.count(&d.queue)
	if s.err != nil {
		return Cluster{}, s.err
	}
	if steps > 1 && d.queue.names == nil {
		s.process, s.step = ProcessMark, ProcessMark
		if proc := s.proc(d); s.err == nil || errors.Is(s.err, ErrLimit) {
			return Cluster{[]Proc{proc}, steps}, s.err
		}
		s.err = nil // the number may be needed beforehand, as in $INT(Process)
	}
	cluster := Cluster{Repeat: 1}
	for i := 0; i < steps*rows && s.err == nil; i++ {
		s.process, s.step, s.row = strconv.Itoa(i), strconv.Itoa(i%steps), i/steps
		for _, item := range d.queue.items(s.row) {
			s.macros[item.Name] = item
		}
		cluster.Procs = append(cluster.Procs, s.proc(d))
	}
	return cluster, s.err
}

func (s *Submitter) count(q *queue) (steps, rows int) {
	steps, rows = 1, 1
	if q.names != nil {
		rows = len(q.rows)
	}
	if text := strings.TrimSpace(s.expand(q.count, q.at)); text != "" {
		steps = s.integer("queue", text, q.at)
	}
	switch {
	case steps < 1 || rows < 1:
		s.fail(q.at, "queue makes no process")
	case steps > MaxProcs/rows:
		s.fail(q.at, "queue is %w of %d processes", ErrLimit, MaxProcs)
	}
	return steps, rows
}

// A branch is the state of one conditional.
type branch struct{ active, settled bool }

// load defines the node's macros and the description's.
func (s *Submitter) load(d *Description) {
	if s.macros == nil || len(s.macros) > 256 { // clearing costs as much as the map once held
		s.macros = map[string]Macro{}
	}
	clear(s.macros)
	for _, m := range s.node.Before {
		s.define(m)
	}
	open := []branch{{active: true}}
	for _, st := range d.statements {
		s.spend(stepCost, st.At)
		if st.keyword == "if" {
			open = append(open, branch{settled: !open[len(open)-1].active})
		}
		switch b := &open[len(open)-1]; st.keyword {
		case "if", "elif", "else":
			b.active = !b.settled && (st.keyword == "else" || s.holds(st.Value, st.At))
			b.settled = b.settled || b.active
		case "endif":
			open = open[:len(open)-1]
		default:
			if b.active {
				s.define(st.Macro)
			}
		}
	}
	for _, m := range s.node.After {
		s.define(m)
	}
}

// holds evaluates the test of an if or elif.
func (s *Submitter) holds(test string, at jobs.Position) bool {
	test, negated := strings.CutPrefix(s.expand(test, at), "!")
	test = strings.TrimSpace(test)
	if word, name := CutWord(test); strings.EqualFold(word, "defined") {
		value, _ := s.lookup(strings.ToLower(name))
		return (value != "" || name != "" && !IsName(name)) != negated
	}
	truth, ok := ParseBool(test)
	if !ok && test != "" {
		s.fail(at, "the condition %q is not supported", shown(test))
	}
	return truth != negated
}

func (s *Submitter) fail(at jobs.Position, format string, args ...any) {
	if s.err == nil {
		s.err = at.Errorf(format, args...)
	}
}

// HasMark reports whether text depends on a number that is known only when the node runs.
func HasMark(text string) bool { return strings.IndexByte(text, 0) >= 0 }

// shown makes text fit for a message.
func shown(text string) string {
	return strings.NewReplacer(RetryMark, "$(RETRY)", FailedCountMark, "$(FAILED_COUNT)",
		DAGStatusMark, "$(DAG_STATUS)", ProcessMark, "$(Process)").Replace(text)
}
