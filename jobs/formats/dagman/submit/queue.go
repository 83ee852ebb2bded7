package submit

import (
	"regexp"
	"strings"
	"sync"
	"unicode"

	"github.com/spillway/spillway/jobs"
)

// A queue statement makes count processes for each row. A plain one has no names and no rows.
type queue struct {
	at    jobs.Position
	count string // before macros are expanded; empty means 1
	names []string
	rows  []string
}

var queueOver = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^([\d$]\S*\s+)?(.*?)\b(in|from|matching)(\s.*|\(.*|)$`)
})

// parse reads what follows the word "queue", and returns the lines after the statement.
func (q *queue) parse(line Line, following []Line) ([]Line, error) {
	q.at, q.count = line.At, line.Text
	match := queueOver().FindStringSubmatch(line.Text)
	if match == nil {
		return following, nil
	}
	over := strings.ToLower(match[3])
	items, listed := strings.CutPrefix(strings.TrimSpace(match[4]), "(")
	if !listed && (over != "in" || strings.HasPrefix(items, "[")) || over == "matching" {
		return nil, line.At.Errorf("queue %s %s is not supported: list the items in parentheses", over, items)
	}
	if q.count, q.names = match[1], splitItems(match[2]); len(q.names) == 0 {
		q.names = []string{"item"}
	}
	items, closed := strings.CutSuffix(items, ")")
	if items = strings.TrimSpace(items); items != "" {
		q.rows = []string{items}
	}
	if listed && !closed {
		block, rest, err := Block(line, following, ")")
		if err != nil {
			return nil, err
		}
		for _, row := range block {
			q.rows = append(q.rows, row.Text)
		}
		following = rest
	}
	if over == "in" {
		q.rows = splitItems(strings.Join(q.rows, " "))
	}
	return following, nil
}

// items defines the queue's names from one row. The last name takes what the others leave.
func (q *queue) items(row int) []Macro {
	macros := make([]Macro, len(q.names))
	for i, name := range q.names {
		macros[i] = NewMacro(name, "", q.at)
	}
	if len(macros) == 0 {
		return nil
	}
	rest := q.rows[row]
	for i := range macros {
		end := strings.IndexFunc(rest, isSeparator)
		if end < 0 || i == len(macros)-1 {
			end = len(rest)
		}
		macros[i].Value = rest[:end]
		rest = strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(rest[end:]), ","))
	}
	return macros
}

func splitItems(text string) []string { return strings.FieldsFunc(text, isSeparator) }

func isSeparator(r rune) bool { return r == ',' || unicode.IsSpace(r) }
