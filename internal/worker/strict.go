package worker

import (
	"regexp"
	"strings"
	"sync"

	"github.com/spillway/spillway/internal/worker/bootstrap"
)

// pipeFailure runs its first argument, after some options, so that a pipeline fails if any part of it does.
// Debian's sh has only lately learned that, so bash stands in for it, with the same echo, no braces and no startup file.
const pipeFailure = `if (set -o pipefail) 2>/dev/null; then set -o pipefail
elif command -v bash >/dev/null; then exec bash --norc -p +B -O xpg_echo -O inherit_errexit -o pipefail -c -- "$1" sh
fi
eval "set --; $1"`

// In some pipelines a part fails when all is well: its reader stops early, or its status is only an answer.
const (
	stopsEarly  = `\|[\s({]*(\S*/)?(head|read|dd|cmp|\w*grep\b[^|\n]*\s-(\w*[qmlL]|-quiet|-max)\w*|sed\b[^|\n]*[\d/;{'"\s]q|\w*awk\b[^|]*exit)\b`
	onlyAnswers = `(^|[\s;&|(/\x60])(\w*grep|diff|cmp|yes)(\s([^\n;|]|'[^'\n]*'|"[^"\n]*")*)?\|[^|]`
)

var (
	pipe          = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[^|>]\|[^|]`) })
	failsByDesign = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(stopsEarly + "|" + onlyAnswers) })
)

// strictly returns a command that fails at the first of its lines to fail, and when a program in a pipeline does.
// It changes no line's number, and leaves a plain command as it is.
func strictly(command string) string {
	joined := strings.TrimSpace(strings.ReplaceAll(command, "\\\n", " "))
	if strings.Contains(joined, "\n") {
		command = "set -e; " + command
	}
	if strings.Contains(joined, "|") && pipe().MatchString(joined) && !failsByDesign().MatchString(joined) {
		return "set -- " + bootstrap.Quote(command) + "\n" + pipeFailure
	}
	return command
}
