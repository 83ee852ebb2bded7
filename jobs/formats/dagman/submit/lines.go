package submit

import (
	"bytes"
	"strings"
	"unicode"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/source"
)

// A Line is a line of a submit file or a DAG, trimmed and joined with its continuations.
type Line struct {
	At   jobs.Position
	Text string
}

// Lines returns the lines of a file that are neither blank nor comments.
func Lines(file *source.File) ([]Line, error) {
	if i := bytes.IndexByte(file.Text, 0); i >= 0 {
		return nil, file.At(i).Errorf("this is not text: it holds a NUL byte")
	}
	lines := make([]Line, 0, min(bytes.Count(file.Text, []byte("\n")), 1<<20))
	var parts []string // of a line that is being continued
	var start, number int
	flush := func() {
		if text := strings.TrimSpace(strings.Join(parts, "")); text != "" {
			lines = append(lines, Line{file.Line(start), text})
		}
		parts = parts[:0]
	}
	whole := strings.ReplaceAll(file.String(), "\r\n", "\n")
	for text := range strings.Lines(strings.ReplaceAll(whole, "\r", "\n")) {
		number++
		if text = strings.TrimSpace(text); strings.HasPrefix(text, "#") {
			continue
		}
		if len(parts) == 0 {
			start = number
		}
		text, continued := strings.CutSuffix(text, `\`)
		if parts = append(parts, text); !continued {
			flush()
		}
	}
	flush()
	return lines, nil
}

// CutWord splits trimmed text into its first word and the rest.
func CutWord(text string) (word, rest string) {
	if i := strings.IndexFunc(text, unicode.IsSpace); i >= 0 {
		return text[:i], strings.TrimSpace(text[i:])
	}
	return text, ""
}

// Block splits off the lines that belong to opening: those before a line that is just closer.
func Block(opening Line, following []Line, closer string) (block, rest []Line, err error) {
	for i, line := range following {
		if line.Text == closer {
			return following[:i], following[i+1:], nil
		}
	}
	return nil, nil, opening.At.Errorf("no line %q closes this block", closer)
}
