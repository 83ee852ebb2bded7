// Package dagman reads HTCondor DAGMan workflows with their submit files. Each node becomes one
// task, whose command is a shell script that does what DAGMan and HTCondor would do for the node.
package dagman

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/formats/dagman/submit"
	"github.com/spillway/spillway/jobs/source"
)

// Limits on a workflow, with its includes, splices and sub-DAGs expanded.
const (
	maxDepth    = 64
	maxDAGFiles = 200_000
	maxNodes    = 2_000_000
	maxEdges    = 10_000_000
	maxSettings = 20_000_000 // that ALL_NODES stands for
	maxBytes    = 2 << 30    // of the tasks' ids, scripts and inputs
)

// Recognise reports whether a file is named as a DAG is, or begins as one and declares a node.
func Recognise(file *source.File) bool {
	if file.Ext() == ".dag" {
		return true
	}
	for line := range bytes.Lines(file.Text) {
		word, rest := submit.CutWord(string(bytes.TrimSpace(line)))
		if word == "" || word[0] == '#' {
			continue
		}
		keyword := strings.ToUpper(word)
		if _, more := submit.CutWord(rest); declaresNode(keyword) && more != "" {
			return file.Ext() != ".txt" || word == keyword // a bag may well run a program called node
		}
		if setterOf(keyword) == nil && commandOf(keyword) == nil && keyword != "INCLUDE" {
			return keyword == "SUBMIT-DESCRIPTION"
		}
	}
	return false
}

// Read reads a DAG as if it were submitted from its own folder. Whatever would keep it from
// running as it does under DAGMan, such as a missing submit file, is among the job's Obstacles.
func Read(file *source.File) (*jobs.Job, error) {
	dir, err := filepath.Abs(source.Folder(file.Path))
	if err != nil {
		return nil, file.Errorf("%w", err)
	}
	notes := &notes{job: &jobs.Job{Name: file.Stem(), Dir: dir, DoneStaysDone: true}, seen: map[string]bool{}}
	files := newFolder(source.Folder(file.Path))
	top, err := newParser(files, notes).parseTop(file)
	if err != nil {
		return nil, err
	}
	flat := flattener{notes: notes, limits: map[string]int{}, steps: make([]step, 0, top.size)}
	if _, err := flat.place(top, scope{options: top.options}); err != nil {
		return nil, err
	}
	w := writer{flattener: &flat, files: files}
	if err := w.writeTasks(); err != nil {
		return nil, err
	}
	return notes.job, nil
}

// notes records a job's obstacles and warnings, each once, however many nodes share its line.
type notes struct {
	job  *jobs.Job
	seen map[string]bool
}

func (n *notes) obstruct(obstacle *jobs.Error) {
	if n.isNew(obstacle.Error()) {
		n.job.Obstacles = append(n.job.Obstacles, obstacle)
	}
}

func (n *notes) unsupported(at jobs.Position, what string) {
	n.obstruct(at.Errorf("%s is not supported", what))
}

// warn tells of the first place where something happens.
func (n *notes) warn(at jobs.Position, message string) {
	if n.isNew(message) {
		n.job.Warnings = append(n.job.Warnings, fmt.Sprintf("%s: %s", at, message))
	}
}

func (n *notes) isNew(text string) bool {
	seen := n.seen[text]
	n.seen[text] = true
	return !seen
}
