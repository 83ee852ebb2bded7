package dagman

import (
	"path"
	"strings"

	"github.com/spillway/spillway/jobs/formats/dagman/submit"
	"github.com/spillway/spillway/jobs/formats/internal/imported"
)

// How a script learns the numbers that are known only when it runs.
const (
	retryValue       = `"${SPILLWAY_RETRY:-0}"`
	failedCountValue = `"${SPILLWAY_FAILED_TASKS:-0}"`
	dagStatusValue   = `"$((${SPILLWAY_ABORTED:-0} ? 3 : ${SPILLWAY_FAILED_TASKS:-0} ? 2 : 0))"`
	processValue     = `"${dag_process}"`
)

// quote writes text as one shell word, in which only the marks of package submit have a meaning.
func quote(text string) string {
	if text == "" {
		return "''"
	}
	var word strings.Builder
	for {
		i := strings.IndexByte(text, 0)
		if i < 0 {
			return word.String() + literal(text)
		}
		mark := text[i:min(i+2, len(text))]
		word.WriteString(literal(text[:i]))
		word.WriteString(markValue(mark))
		text = text[i+len(mark):]
	}
}

func markValue(mark string) string {
	switch mark {
	case submit.RetryMark:
		return retryValue
	case submit.FailedCountMark:
		return failedCountValue
	case submit.DAGStatusMark:
		return dagStatusValue
	}
	return processValue
}

func literal(text string) string {
	if text == "" {
		return ""
	}
	return imported.Quote(text)
}

// quotePath quotes a path so that it cannot be taken for an option, or be looked up in a PATH.
func quotePath(file string) string {
	if file = path.Clean(file); path.IsAbs(file) || file == "." || strings.HasPrefix(file, "../") {
		return quote(file)
	}
	return quote("./" + file)
}

// quoteUnder quotes a path that is relative to the folder in a shell variable.
func quoteUnder(variable, file string) string {
	if path.IsAbs(file) {
		return quote(file)
	}
	return `"$` + variable + `"/` + quote(path.Clean(file))
}

// lines are shell commands. Quoted text may hold line breaks, so a script is never split into them.
type lines []string

func (l lines) indented() lines {
	out := make(lines, len(l))
	for i, line := range l {
		out[i] = "  " + line
	}
	return out
}

// enclosed makes l one command, which neither exits the script nor moves it, with tail after it.
func (l lines) enclosed(tail string) lines {
	if len(l) == 1 {
		return lines{l[0] + tail}
	}
	return append(append(lines{"("}, l.indented()...), ")"+tail)
}
