// Package cmdlist reads a text file with one command on each line, as a bag of tasks.
package cmdlist

import (
	"strings"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/source"
)

// Recognise goes by the extension, since any text could be taken for commands.
func Recognise(file *source.File) bool { return file.Ext() == ".txt" }

// Read returns a job of one task, a sweep whose instances are named line[1], line[2] and so on.
// Blank lines and comments are skipped.
func Read(file *source.File) (*jobs.Job, error) {
	text, number := file.UnixText(), 0
	commands := make([]jobs.Command, 0, min(strings.Count(text, "\n")+1, len(text)/2+1, jobs.MaxTasks))
	for line := range strings.Lines(text) {
		number++
		switch run := strings.TrimSpace(line); {
		case run == "" || run[0] == '#':
		case strings.Contains(run, "\x00"):
			return nil, file.Line(number).Errorf("a command cannot hold a NUL byte: save the file as UTF-8 text")
		case continues(run):
			return nil, file.Line(number).Errorf("the line ends in a backslash, but each command must be on one line")
		case len(commands) == jobs.MaxTasks:
			return nil, file.Line(number).Errorf("more than the limit of %d commands", jobs.MaxTasks)
		default:
			commands = append(commands, jobs.Command{Line: number, Run: run})
		}
	}
	if len(commands) == 0 {
		return nil, file.Errorf("the list has no commands")
	}
	return &jobs.Job{Tasks: []jobs.Task{{
		ID:        "line",
		At:        file.Line(commands[0].Line),
		Run:       commands[0].Run,
		Each:      &jobs.Sweep{Commands: commands},
		Resources: jobs.Resources{CPUs: 1},
	}}}, nil
}

func continues(line string) bool { return (len(line)-len(strings.TrimRight(line, `\`)))%2 == 1 }
