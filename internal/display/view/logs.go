package view

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/display/terminal"
)

// longestLine bounds what is held back while a line waits for its end.
const longestLine = 64 << 10

// Logs writes what tasks printed as whole lines of plain text, so that those of tasks that run
// side by side do not mix.
type Logs struct {
	out     io.Writer
	labeled bool
	held    map[string][]byte // by label
}

// NewLogs returns a writer that, if labeled is set, starts each line with its task.
func NewLogs(out io.Writer, labeled bool) *Logs {
	return &Logs{out: out, labeled: labeled, held: map[string][]byte{}}
}

// Take writes the lines that a part completes.
func (l *Logs) Take(part client.Log) error {
	label := ""
	if l.labeled && part.Attempt > 1 {
		label = fmt.Sprintf("%s #%d | ", terminal.Line(part.Task), part.Attempt)
	} else if l.labeled {
		label = terminal.Line(part.Task) + " | "
	}
	text := slices.Concat(l.held[label], part.Data)
	end := bytes.LastIndexAny(bytes.TrimSuffix(text, []byte("\r")), "\r\n") + 1 // a line feed may yet follow that
	if part.Complete || len(text)-end > longestLine {
		end = len(text)
	}
	if delete(l.held, label); end < len(text) {
		l.held[label] = slices.Clone(text[end:])
	}
	return l.write(label, text[:end])
}

// Flush writes the lines that have no end yet.
func (l *Logs) Flush() error {
	for _, label := range slices.Sorted(maps.Keys(l.held)) {
		if err := l.write(label, l.held[label]); err != nil {
			return err
		}
	}
	return nil
}

// write gives each state of a progress bar its own line.
func (l *Logs) write(label string, text []byte) error {
	var out bytes.Buffer
	for line := range strings.Lines(strings.ReplaceAll(strings.ReplaceAll(string(text), "\r\n", "\n"), "\r", "\n")) {
		out.WriteString(label + terminal.Text(strings.TrimSuffix(line, "\n")) + "\n")
	}
	_, err := out.WriteTo(l.out)
	return err
}
