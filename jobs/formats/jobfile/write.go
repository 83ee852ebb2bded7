package jobfile

import (
	"bytes"
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/sla"
)

// A Syntax is a way to spell a job file.
type Syntax int

// The syntaxes.
const (
	YAML Syntax = iota
	JSON
)

// Marshal writes job as a file that is to be kept in folder. If that is not known, give "", and
// the file names the job's directory in full. Reading the file back gives the same tasks.
func Marshal(job *jobs.Job, folder string, syntax Syntax) ([]byte, error) {
	dir, err := dirFrom(folder, job.Dir)
	if err != nil {
		return nil, err
	}
	return marshal(job, dir, syntax, spelledOut)
}

// marshal writes each task as the entries that stand for it.
func marshal(job *jobs.Job, dir string, syntax Syntax, entries func(*jobs.Task) []jobs.Task) (_ []byte, err error) {
	tasks := func(yield func(*yaml.Node) bool) {
		for i := range job.Tasks {
			for _, t := range entries(&job.Tasks[i]) {
				if !yield(taskNode(&t)) {
					return
				}
			}
		}
	}
	out := bytes.NewBuffer(make([]byte, 0, roomFor(job)))
	if syntax == JSON {
		err = writeJSON(out, jobNode(job, dir), tasks)
	} else {
		err = writeYAML(out, jobNode(job, dir), tasks)
	}
	return out.Bytes(), err
}

// roomFor keeps a long list of commands from being copied as the text grows. It allows for escapes,
// and for the spare quarter that the JSON encoder insists on. What stays unused takes no memory.
func roomFor(job *jobs.Job) (size int) {
	for i := range job.Tasks {
		if each := job.Tasks[i].Each; each != nil && each.Commands != nil {
			size += sizeOfLines(each.Commands)
		}
	}
	return size + size/2
}

func dirFrom(folder, dir string) (string, error) {
	if folder == "" || dir == "" {
		return dir, nil
	}
	from, errFrom := realPath(folder)
	to, errTo := realPath(dir)
	if err := cmp.Or(errFrom, errTo); err != nil || from == to {
		return "", err
	}
	return filepath.Rel(from, to)
}

// spelledOut makes a task of each of a list's commands, so that a person can edit them one by one.
func spelledOut(t *jobs.Task) []jobs.Task {
	if t.Each == nil || t.Each.Commands == nil {
		return []jobs.Task{*t}
	}
	tasks := make([]jobs.Task, t.Len())
	for k := range tasks {
		tasks[k] = t.Instance(k)
		tasks[k].Kind = cmp.Or(t.Kind, t.ID)
	}
	return tasks
}

func jobNode(job *jobs.Job, dir string) *yaml.Node {
	m := newMapping(0)
	m.text("name", job.Name)
	m.text("dir", dir)
	m.text("deadline", formatDeadline(job.Terms.Deadline))
	if job.Terms.Budget != nil {
		m.add("budget", number(*job.Terms.Budget))
	}
	m.text("policy", string(job.Terms.Policy))
	m.nonZero("min_mips", job.Terms.MinMIPS)
	m.add("infer_needs", boolean(job.InferNeeds))
	if !job.Strict {
		m.add("strict", boolean(false))
	}
	m.flag("done_stays_done", job.DoneStaysDone)
	limits := newMapping(0)
	for _, group := range slices.Sorted(maps.Keys(job.Limits)) {
		limits.add(group, number(job.Limits[group]))
	}
	m.nonEmpty("limits", limits.Node)
	m.nonEmpty("obstacles", list(0, job.Obstacles, func(e *jobs.Error) *yaml.Node { return text(e.Error()) }))
	return m.Node
}

func formatDeadline(d sla.Deadline) string {
	if d.At.IsZero() {
		return formatDuration(d.After)
	}
	return d.At.Format(time.RFC3339Nano)
}

func taskNode(t *jobs.Task) *yaml.Node {
	m := newMapping(0)
	m.text("id", t.ID)
	m.text("kind", t.Kind)
	switch {
	case t.Each == nil:
		m.text("run", t.Run)
	case t.Each.Commands != nil:
		m.text("commands", commandLines(t.Each.Commands))
	default:
		m.add("each", sweepNode(t.Each))
		m.text("run", t.Run)
	}
	m.nonEmpty("env", envNode(t.Env))
	m.text("image", t.Image)
	m.nonEmpty("needs", list(yaml.FlowStyle, t.Needs, text))
	m.nonEmpty("inputs", filesNode(t, t.Inputs))
	m.nonEmpty("outputs", filesNode(t, t.Outputs))
	addDemands(m, t)
	addControls(m, t)
	return m.Node
}

func addDemands(m mapping, t *jobs.Task) {
	if t.HasRuntime {
		m.text("runtime", cmp.Or(formatDuration(t.Runtime), "0s"))
	}
	if t.CPUs > 1 {
		m.add("cpus", number(t.CPUs))
	}
	m.nonZero("gpus", float64(t.GPUs))
	m.text("memory", formatMemory(t.Memory))
	m.flag("private_only", t.PrivateOnly)
}

func addControls(m mapping, t *jobs.Task) {
	m.text("arrival", formatDuration(t.Arrival))
	m.text("timeout", formatDuration(t.Timeout))
	m.nonZero("retries", float64(t.Retries))
	m.nonEmpty("no_retry_on", list(yaml.FlowStyle, t.NoRetryOn, number))
	m.nonZero("priority", float64(t.Priority))
	m.text("group", t.Group)
	m.flag("final", t.Final)
	if t.AbortOn != nil {
		abort := newMapping(yaml.FlowStyle)
		abort.add("code", number(t.AbortOn.Code))
		abort.flag("success", t.AbortOn.Success)
		m.add("abort_on", abort.Node)
	}
}

// envNode keeps the last value of each variable, as a process would.
func envNode(env []jobs.Var) *yaml.Node {
	last := make(map[string]int, len(env))
	for i, v := range env {
		last[v.Name] = i
	}
	m := newMapping(0)
	for i, v := range env {
		if last[v.Name] == i {
			m.add(v.Name, text(v.Value))
		}
	}
	return m.Node
}

func filesNode(t *jobs.Task, files []jobs.File) *yaml.Node {
	return list(0, files, func(f jobs.File) *yaml.Node {
		if !hasTemplates(t) {
			f.Path = strings.ReplaceAll(f.Path, "$", "$$")
		}
		if f.Bytes == 0 {
			return text(f.Path)
		}
		m := newMapping(yaml.FlowStyle)
		m.text("path", f.Path)
		m.text("size", formatSize(f.Bytes))
		return m.Node
	})
}

func sweepNode(sweep *jobs.Sweep) *yaml.Node {
	m := newMapping(0)
	for _, axis := range sweep.Axes {
		switch {
		case axis.Cells == nil:
			m.text(axis.Names[0], axis.Range.String())
		case len(axis.Names) == 1:
			m.add(axis.Names[0], list(yaml.FlowStyle, axis.Cells, quoted))
		default:
			m.add(axis.Names[0], tableNode(axis))
		}
	}
	return m.Node
}

func tableNode(axis jobs.Axis) *yaml.Node {
	return list(0, slices.Collect(slices.Chunk(axis.Cells, len(axis.Names))), func(cells []string) *yaml.Node {
		row := newMapping(yaml.FlowStyle)
		for column, name := range axis.Names {
			row.add(name, text(cells[column]))
		}
		return row.Node
	})
}
