package jobfile

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/formats/cmdlist"
	"github.com/spillway/spillway/jobs/source"
	"github.com/spillway/spillway/jobs/yamlfile"
)

// readCommands reads a list of commands. It is one text, so that a million lines are one value.
func (r *reader) readCommands(n yamlfile.Node) error {
	text, err := n.Text()
	if err != nil {
		return n.Errorf("commands: expected one text, with a command on each line")
	}
	list, err := cmdlist.Read(&source.File{Text: []byte(text)})
	if bad, ok := errors.AsType[*jobs.Error](err); ok {
		if bad.At.Line > 0 {
			err = fmt.Errorf("line %d: %w", bad.At.Line, bad.Err)
		}
		return n.Errorf("commands: %w", err)
	}
	r.task.Each = list.Tasks[0].Each
	return nil
}

// commandLines puts each command on its own line number, which is what names its task.
func commandLines(commands []jobs.Command) string {
	var text strings.Builder
	text.Grow(sizeOfLines(commands))
	line := 1
	for _, c := range commands {
		for ; line < c.Line; line++ {
			text.WriteByte('\n')
		}
		text.WriteString(c.Run)
	}
	text.WriteByte('\n')
	return text.String()
}

func sizeOfLines(commands []jobs.Command) int {
	size := commands[len(commands)-1].Line
	for _, c := range commands {
		size += len(c.Run)
	}
	return size
}

// hasTemplates reports whether a task's paths are filled in for each instance, and not on reading.
func hasTemplates(t *jobs.Task) bool { return t.Each != nil && t.Each.Commands == nil }
