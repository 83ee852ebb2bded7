// Package wfformat reads the workflow instances of the WfCommons project, in schema versions
// 1.0 to 1.6, and writes a finished run as one.
package wfformat

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/formats/internal/imported"
	"github.com/spillway/spillway/jobs/source"
)

var versions = []text{"1.0", "1.1", "1.2", "1.3", "1.4", "1.5", "1.6"}

// Recognise reports whether f is a JSON object with a schemaVersion or a workflow.
func Recognise(f *source.File) bool {
	d := jsontext.NewDecoder(bytes.NewBuffer(f.Text))
	if token, err := d.ReadToken(); err != nil || token.Kind() != '{' {
		return false
	}
	for {
		key, err := d.ReadToken()
		if err != nil || key.Kind() != '"' || key.String() == "tasks" {
			return false
		}
		if name := key.String(); name == "schemaVersion" || name == "workflow" {
			return true
		}
		if d.SkipValue() != nil {
			return false
		}
	}
}

// Read reads an instance. The job has an obstacle to running, since an instance records
// commands that were meant for other machines.
func Read(f *source.File) (*jobs.Job, error) {
	doc, err := decode(f)
	if err != nil {
		return nil, err
	}
	if doc.SchemaVersion != "" && !slices.Contains(versions, doc.SchemaVersion) {
		return nil, f.Errorf("WfFormat %s is not supported: the known versions are 1.0 to 1.6", doc.SchemaVersion)
	}
	r := reader{file: f}
	switch w := &doc.Workflow; {
	case len(w.Specification.Tasks) > 0:
		err = r.readSplit(doc)
	case len(w.Tasks)+len(w.Jobs) > 0:
		err = r.readInline(append(w.Tasks, w.Jobs...))
	default:
		err = f.Errorf("no tasks under workflow.specification.tasks, workflow.tasks or workflow.jobs")
	}
	if err != nil {
		return nil, err
	}
	r.links.SetNeeds()
	return &jobs.Job{
		Name:      string(doc.Name),
		Tasks:     r.tasks,
		Obstacles: []*jobs.Error{obstacle(f, r.tasks)},
		Warnings:  r.repairs.Warnings(f.Path),
	}, nil
}

func obstacle(f *source.File, tasks []jobs.Task) *jobs.Error {
	if !slices.ContainsFunc(tasks, func(t jobs.Task) bool { return t.Run != "" }) {
		return f.Errorf("this WfFormat instance has no commands")
	}
	return f.Errorf("a WfFormat instance records commands that ran on other machines; " +
		"to run them here, use `spillway convert`, review the job file and delete its obstacles")
}

type reader struct {
	file    *source.File
	tasks   []jobs.Task
	links   *imported.Links
	repairs imported.Repairs
}

func (r *reader) link(i int, n *node) error {
	t := &r.tasks[i]
	for _, parent := range n.Parents {
		if err := r.links.Add(parent, t.ID, t.At); err != nil {
			return err
		}
	}
	for _, child := range n.Children {
		if err := r.links.Add(t.ID, child, t.At); err != nil {
			return err
		}
	}
	return nil
}

// describe fills in what the instance measured of t.
func (r *reader) describe(t *jobs.Task, n *node, m *record) error {
	t.Kind = kind(n, m.Command.Program)
	t.Run = m.commandLine()
	t.CPUs = imported.Cores(int64(cmp.Or(m.Cores, m.OldCores)))
	if t.Memory = r.repairs.Size(int64(m.Memory)); m.Memory == 0 {
		t.Memory = imported.Times(r.repairs.Size(int64(m.OldMemoryKB)), 1000)
	}
	if runtime := cmp.Or(m.Runtime, m.OldRuntime); runtime != nil {
		return r.repairs.SetRuntime(t, float64(*runtime))
	}
	return nil
}

// isScript tells a shell script, which Nextflow records as the program, from a program's name.
func isScript(program string) bool { return strings.ContainsAny(program, " \t\n<>|&;$") }

func (m *record) commandLine() string {
	c := &m.Command
	if c.Program == "" || isScript(c.Program) && len(c.Arguments) == 0 {
		return c.Program
	}
	arguments := make([]string, len(c.Arguments))
	for i, a := range c.Arguments {
		arguments[i] = string(a)
	}
	return imported.Command(c.Program, arguments)
}

// kind names the siblings of a task: by category, by program, or by name less its serial number.
func kind(n *node, program string) string {
	if n.Category != "" {
		return n.Category
	}
	if program != "" && !isScript(program) {
		return program
	}
	if stem, _, numbered := strings.Cut(n.Name, "_ID0"); numbered {
		return stem
	}
	if n.ID == "" || n.Name == string(n.ID) {
		return ""
	}
	return cmp.Or(strings.TrimSuffix(n.Name, "_"+string(n.ID)), n.Name)
}
