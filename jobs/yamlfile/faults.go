package yamlfile

import (
	"bytes"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/spillway/spillway/jobs/source"
)

// checkText refuses what the parsers would report with no line, or only after a long time.
func checkText(file *source.File) error {
	values := 0
	for _, mark := range []string{"\n", ",", ":", "[", "{", "- ", "? "} {
		values += bytes.Count(file.Text, []byte(mark))
	}
	if values > MaxValues {
		return file.Errorf("more than the limit of %d lines and values; a sweep holds many tasks in few", MaxValues)
	}
	if utf8.Valid(file.Text) {
		return nil
	}
	return file.At(bytes.IndexRune(file.Text, utf8.RuneError)).Errorf("the text is not UTF-8: save the file as UTF-8")
}

func syntaxError(file *source.File, err error) error {
	message, line := strings.TrimPrefix(err.Error(), "yaml: "), 0
	if place, rest, found := strings.Cut(message, ": "); found {
		if n, err := strconv.Atoi(strings.TrimPrefix(place, "line ")); err == nil {
			message, line = rest, n
		}
	}
	// The library counts lines from 0 in faults of structure, and leaves out the first line.
	for _, structural := range []string{"expected ','", "expected '-'", "expected key", "expected node", "expected <document"} {
		if strings.Contains(message, structural) {
			line++
		}
	}
	if !strings.Contains(message, "unknown anchor") && !strings.Contains(message, "control characters") {
		line = max(line, 1)
	}
	return file.Line(line).Errorf("not valid YAML: %s%s", message, advice(message))
}

// advice names the usual cause of each of the parser's messages.
func advice(message string) string {
	for _, a := range []struct{ symptom, cure string }{
		{"expected ',' or", "close each bracket, and inside brackets quote a value that has ${...}, ? or a comma"},
		{"mapping values are not allowed", `check the indentation, and quote a value that has ": " in it`},
		{"expected alphabetic or numeric", "quote a value that starts with * or &"},
		{"unknown anchor", "quote a value that starts with *"},
		{"cannot start any token", "indent with spaces, not tabs, and quote a value that starts with @, % or `"},
		{"expected key", "check the indentation below, and quote the whole of a value that starts with a quote or a bracket"},
		{"unknown escape", "put a value with backslashes in single quotes"},
	} {
		if strings.Contains(message, a.symptom) {
			return "; " + a.cure
		}
	}
	return ""
}

// A place is a line and a column, in characters from 1, as the YAML parser counts them.
type place struct{ line, column int }

// findBangs locates each lone ! that starts a word. At the start of a value YAML reads it as a tag
// and leaves no trace of it, which would turn the command "! grep x log" into its opposite.
func findBangs(file *source.File) map[place]bool {
	if !bytes.Contains(file.Text, []byte(" !")) {
		return nil
	}
	bangs, text := map[place]bool{}, file.UnixText()
	at := place{1, 1}
	for i, r := range text {
		if r == '!' && i > 0 && text[i-1] == ' ' && !strings.HasPrefix(text[i:], "!!") {
			bangs[at] = true
		}
		if at.column++; r == '\n' {
			at = place{at.line + 1, 1}
		}
	}
	return bangs
}
