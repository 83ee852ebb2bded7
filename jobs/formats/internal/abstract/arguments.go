package abstract

import (
	"errors"
	"fmt"
	"strings"
)

// A Piece is a stretch of a job's argument line. A file's name is never split or unquoted.
type Piece struct {
	Text   string
	IsFile bool
}

// split breaks an argument line into words as Pegasus does. White space separates them, either
// kind of quote keeps its content as it is, and outside quotes a backslash protects one character.
func split(pieces []Piece) ([]string, error) {
	var s splitter
	for _, p := range pieces {
		if strings.ContainsRune(p.Text, 0) {
			return nil, errors.New("a NUL character")
		}
		for i := range len(p.Text) {
			if p.IsFile {
				s.keep(p.Text[i])
			} else {
				s.read(p.Text[i])
			}
		}
	}
	switch {
	case s.quote != 0:
		return nil, fmt.Errorf("an unmatched %c", s.quote)
	case s.escaped:
		return nil, errors.New("a backslash at the end")
	}
	s.endWord()
	return s.words, nil
}

type splitter struct {
	words           []string
	word            []byte
	inWord, escaped bool
	quote           byte // the one that is open
}

func (s *splitter) read(c byte) {
	switch {
	case s.quote != 0 && c == s.quote:
		s.quote = 0
	case s.quote != 0 || s.escaped:
		s.keep(c)
	case c == '\'' || c == '"':
		s.quote, s.inWord = c, true
	case c == '\\':
		s.escaped = true
	case c == ' ' || c == '\t' || c == '\n' || c == '\r':
		s.endWord()
	default:
		s.keep(c)
	}
}

func (s *splitter) keep(c byte) { s.word, s.inWord, s.escaped = append(s.word, c), true, false }

func (s *splitter) endWord() {
	if s.inWord {
		s.words = append(s.words, string(s.word))
	}
	s.word, s.inWord = s.word[:0], false
}
