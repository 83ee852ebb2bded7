// Package history connects a job's tasks with the results that the store has of them. It says
// which results still stand when a job is resumed, and what a finished job did.
package history

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/spillway/spillway/internal/fingerprint"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/workflow"
)

// A Catalog describes the tasks of one job in the terms by which their results are judged.
type Catalog struct {
	graph *workflow.Graph
	// shared holds the outputs, as written but absolute, that are not one task's alone.
	shared map[string]bool
}

// A Task is a task that is ready to run, with its description.
type Task struct {
	jobs.Task
	Files fingerprint.Files
	// Key sums up what is written of the task and can change its result.
	Key fingerprint.Sum
}

// NewCatalog takes time in proportion to the job as written, not to its sweeps.
func NewCatalog(g *workflow.Graph) *Catalog {
	job := g.Job()
	c := &Catalog{graph: g, shared: map[string]bool{}}
	c.shareFrom(job.Dir)
	written := map[string]bool{}
	for i := range job.Tasks {
		t := &job.Tasks[i]
		for _, out := range t.Outputs {
			path := c.abs(out.Path)
			c.shareFrom(filepath.Dir(path))
			if !job.InferNeeds { // otherwise two writers have been refused
				c.shared[path] = c.shared[path] || written[path] || t.Len() > 1 && !strings.Contains(out.Path, "$")
				written[path] = true
			}
		}
	}
	return c
}

func (c *Catalog) shareFrom(folder string) {
	for ; !c.shared[folder]; folder = filepath.Dir(folder) {
		c.shared[folder] = true
	}
}

func (c *Catalog) abs(path string) string {
	return (&fingerprint.Files{Dir: c.graph.Job().Dir}).Abs(filepath.Clean(path))
}

// Task describes task n.
func (c *Catalog) Task(n workflow.Node) Task {
	spec := c.graph.Spec(n)
	t := Task{Task: c.graph.Task(n), Files: fingerprint.Files{Dir: c.graph.Job().Dir}}
	fields := []string{t.ID, t.Run, t.Image}
	if listed := spec.Each != nil && spec.Each.Commands != nil; listed && !strings.Contains(t.Run, "SPILLWAY_TASK") {
		fields[0] = "" // it is named by its line, which moves when another is inserted
	}
	for _, v := range t.Env {
		fields = append(fields, "env", v.Name, v.Value)
	}
	for _, in := range t.Inputs {
		t.Files.Inputs = append(t.Files.Inputs, filepath.Clean(in.Path))
		fields = append(fields, "input", in.Path)
	}
	for i, out := range t.Outputs {
		shared := c.shared[c.abs(spec.Outputs[i].Path)] || c.shared[c.abs(out.Path)]
		t.Files.Outputs = append(t.Files.Outputs, fingerprint.Output{Path: filepath.Clean(out.Path), Shared: shared})
		fields = append(fields, "output", out.Path)
	}
	t.Key = t.Key.With(fields...)
	return t
}

// Context sums up what a task met when it ran: its files, and those of the user's variables that
// its command names. The rest of the user's environment differs with every login.
func (t *Task) Context(files fingerprint.Sum) fingerprint.Sum {
	for rest, found := t.Run, true; found; {
		_, rest, found = strings.Cut(rest, "$")
		name := jobs.LeadingName(strings.TrimPrefix(rest, "{"))
		if value, set := os.LookupEnv(name); set && !t.sets(name) {
			files = files.With(name, value)
		}
	}
	return files
}

// sets reports whether the task gets a variable from elsewhere than the user's environment.
func (t *Task) sets(name string) bool {
	for _, v := range t.Env {
		if v.Name == name {
			return true
		}
	}
	return name == "PWD"
}
