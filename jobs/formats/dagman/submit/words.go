package submit

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spillway/spillway/jobs"
)

// splitArguments reads either syntax: the new one, in double quotes, or the old one, bare.
func splitArguments(text string) ([]string, error) {
	if strings.HasPrefix(text, `"`) {
		return splitQuoted(text)
	}
	if strings.Count(text, `"`) != strings.Count(text, `\"`) {
		return nil, errors.New(`write a double quote as \", or put all of the arguments in double quotes`)
	}
	return strings.FieldsFunc(strings.ReplaceAll(text, `\"`, `"`), isBlank), nil
}

// splitQuoted reads the new syntax. Single quotes keep blanks, and a doubled quote is a quote.
func splitQuoted(text string) ([]string, error) {
	text, closed := unquote(text)
	if !closed || strings.Count(text, `"`) != 2*strings.Count(text, `""`) {
		return nil, errors.New(`the double quotes do not match; within them, write one as ""`)
	}
	text = strings.ReplaceAll(text, `""`, `"`) + " "
	var words []string
	var word []byte
	var begun, quoted bool
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quoted && strings.HasPrefix(text[i:], "''"):
			word = append(word, c)
			i++
		case c == '\'':
			begun, quoted = true, !quoted
		case quoted || !isBlank(rune(c)):
			begun, word = true, append(word, c)
		case begun:
			words = append(words, string(word))
			begun, word = false, word[:0]
		}
	}
	if quoted {
		return nil, errors.New("a single quote is not closed")
	}
	return words, nil
}

// ParseEnvironment reads either syntax: "A=1 B='2 3'" in double quotes, or A=1;B=2 3 bare.
func ParseEnvironment(text string) ([]jobs.Var, error) {
	entries := strings.Split(text, ";")
	if strings.HasPrefix(text, `"`) {
		var err error
		if entries, err = splitQuoted(text); err != nil {
			return nil, err
		}
	}
	var vars []jobs.Var
	for _, entry := range entries {
		name, value, found := strings.Cut(strings.TrimLeftFunc(entry, isBlank), "=")
		if found && name != "" && name[0] != '-' {
			vars = append(vars, jobs.Var{Name: name, Value: value})
		} else if found || name != "" {
			return nil, fmt.Errorf("expected NAME=value, not %q", shown(entry))
		}
	}
	return vars, nil
}

// splitFiles reads a list of files. Only commas separate them, so a name may hold spaces.
func splitFiles(text string) []string {
	var files []string
	text, _ = unquote(text)
	for file := range strings.SplitSeq(text, ",") {
		if file = strings.TrimSpace(file); file != "" {
			files = append(files, file)
		}
	}
	return files
}

// splitRemaps reads "name = path; name = path", in which a backslash escapes = and ;.
func splitRemaps(text string) ([]Remap, error) {
	var remaps []Remap
	text, _ = unquote(text)
	for text != "" {
		var entry string
		if entry, text = cutUnescaped(text, ';'); strings.TrimSpace(entry) == "" {
			continue
		}
		from, to := cutUnescaped(entry, '=')
		if from, to = unescape(from), unescape(to); from == "" || to == "" {
			return nil, fmt.Errorf("expected name = path, not %q", shown(entry))
		}
		remaps = append(remaps, Remap{from, to})
	}
	return remaps, nil
}

func cutUnescaped(text string, separator byte) (before, after string) {
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case separator:
			return text[:i], text[i+1:]
		}
	}
	return text, ""
}

func unescape(text string) string {
	return strings.TrimSpace(strings.ReplaceAll(strings.ReplaceAll(text, `\;`, ";"), `\=`, "="))
}

func unquote(text string) (inner string, quoted bool) {
	if len(text) >= 2 && text[0] == '"' && text[len(text)-1] == '"' {
		return text[1 : len(text)-1], true
	}
	return text, false
}

func isBlank(r rune) bool { return r == ' ' || r == '\t' || r == '\n' || r == '\r' }
