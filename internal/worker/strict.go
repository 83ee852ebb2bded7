package worker

import (
	"regexp"
	"strings"
	"sync"

	"github.com/spillway/spillway/internal/worker/bootstrap"
)

// pipeFailure runs its first argument, after some options, so that a pipeline fails if any part of it does.
// Debian's sh has only lately learned that, so bash stands in for it, with the same echo and no braces.
const pipeFailure = `if (set -o pipefail) 2>/dev/null; then set -o pipefail
elif command -v bash >/dev/null; then exec bash --norc +B -O xpg_echo -O inherit_errexit -o pipefail -c -- "$1" sh
fi
eval "set --; $1"`

var (
	pipe = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[^|>]\|[^|]`) })
	// In some pipelines a part fails when all is well: a reader stops early, or a status is only an answer.
	failsByDesign = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\|[\s({]*(\S*/)?(head|read|dd|cmp|\w*grep\b[^|\n]*\s-(\w*[qmlL]|-quiet|-max)\w*|sed\b[^|\n]*[\d/;{]\s*q|\w*awk\b[^|]*exit)\b` +
			`|(^|[\s;&|(` + "`" + `])(\w*grep|diff|cmp|yes)\b[^\n;|]*\|[^|]`)
	})
)

// strictly returns a command that fails at the first of its lines to fail, and when a program in a pipeline does.
// It changes no line's number, and leaves a plain command as it is.
func strictly(command string) string {
	piped := strings.Contains(command, "|") && pipe().MatchString(command) && !failsByDesign().MatchString(command)
	if strings.Contains(strings.TrimSpace(command), "\n") {
		command = "set -e; " + command
	}
	if piped {
		return "set -- " + bootstrap.Quote(command) + "\n" + pipeFailure
	}
	return command
}
