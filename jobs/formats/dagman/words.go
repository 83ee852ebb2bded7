package dagman

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/formats/dagman/submit"
)

// words steps through a line of a DAG. It keeps the first fault, which end returns.
type words struct {
	at      jobs.Position
	keyword string // the first word, in upper case
	rest    string
	err     error
}

func newWords(line submit.Line) words {
	keyword, rest := submit.CutWord(line.Text)
	return words{at: line.At, keyword: strings.ToUpper(keyword), rest: rest}
}

// word takes the next word. One in double quotes may hold spaces.
func (w *words) word(what string) (word string) {
	if quoted, ok := strings.CutPrefix(w.rest, `"`); ok {
		if word, w.rest, ok = strings.Cut(quoted, `"`); !ok {
			w.fail("a double quote is not closed")
		}
		w.rest = strings.TrimSpace(w.rest)
	} else {
		word, w.rest = submit.CutWord(w.rest)
	}
	if word == "" {
		w.fail("expected %s", what)
	}
	return word
}

// accept takes the next word if it is keyword, in any letter case.
func (w *words) accept(keyword string) bool {
	word, rest := submit.CutWord(w.rest)
	if !strings.EqualFold(word, keyword) {
		return false
	}
	w.rest = rest
	return true
}

// oneOf takes the next word if it is among keywords, and returns it as they spell it.
func (w *words) oneOf(keywords ...string) string {
	for _, keyword := range keywords {
		if w.accept(keyword) {
			return keyword
		}
	}
	return ""
}

func (w *words) integer(what string) int {
	word := w.word(what)
	n, err := strconv.ParseInt(word, 10, 32)
	if err != nil {
		w.fail("expected %s, not %q", what, word)
	}
	return int(n)
}

func (w *words) count(what string) int {
	n := w.integer(what)
	if n < 0 {
		w.fail("%s cannot be negative", what)
	}
	return n
}

// remainder takes all that is left.
func (w *words) remainder() (rest string) {
	rest, w.rest = w.rest, ""
	return rest
}

func (w *words) fail(format string, args ...any) {
	if w.err == nil {
		w.err = w.at.Errorf("%s: %s", w.keyword, fmt.Sprintf(format, args...))
	}
}

func (w *words) more() bool { return w.rest != "" && w.err == nil }

func (w *words) end() error {
	if w.more() {
		w.fail("unexpected %q", w.word("a word"))
	}
	return w.err
}
