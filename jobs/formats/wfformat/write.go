package wfformat

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/spillway/spillway/jobs"
)

// A Run is a job that has been carried out.
type Run struct {
	Name     string
	Version  string // of Spillway
	Start    time.Time
	Makespan time.Duration
	Tasks    []Task
}

// A Task is one task of a run. Each task of a sweep is listed on its own.
type Task struct {
	ID, Kind        string
	Command         string
	Parents         []string // ids of other tasks of the run
	Inputs, Outputs []jobs.File
	jobs.Resources

	Start   time.Time // zero if the task never ran
	Runtime time.Duration
	Machine string
}

// Write writes run as a WfFormat 1.5 instance. Characters that the schema forbids in an id
// become underscores, and a task's own id is kept as its name.
func Write(w io.Writer, run Run) error {
	if len(run.Tasks) == 0 {
		return errors.New("a WfFormat instance needs at least one task")
	}
	taskIDs := newNames(safeID)
	for i := range run.Tasks {
		taskIDs.add(run.Tasks[i].ID)
	}
	if len(taskIDs.originals) < len(run.Tasks) {
		return errors.New("two tasks of the run have the same id")
	}
	taskIDs.settle()
	specification, err := specify(run.Tasks, taskIDs)
	if err != nil {
		return err
	}
	doc := instance{
		Name:          cmp.Or(run.Name, "job"),
		SchemaVersion: "1.5",
		CreatedAt:     run.Start.Add(run.Makespan).UTC(),
		RuntimeSystem: runtimeSystem{"Spillway", cmp.Or(run.Version, "unknown")},
		Workflow:      workflow{specification, execute(run, taskIDs)},
	}
	if err := json.MarshalWrite(w, doc, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true)); err != nil {
		return err
	}
	_, err = io.WriteString(w, "\n")
	return err
}

func specify(tasks []Task, taskIDs *names) (specification, error) {
	fileIDs, files := listFiles(tasks)
	spec := specification{make([]taskSpecification, len(tasks)), files}
	lastChild := make([]int, len(tasks)) // counted from 1
	for i := range tasks {
		t, s := &tasks[i], &spec.Tasks[i]
		s.ID, s.Name, s.Category = taskIDs.of(t.ID), cmp.Or(t.ID, taskIDs.of(t.ID)), t.Kind
		s.Inputs, s.Outputs = fileIDs.ofFiles(t.Inputs), fileIDs.ofFiles(t.Outputs)
		for _, parent := range t.Parents {
			p, known := taskIDs.index[parent]
			if !known {
				return spec, fmt.Errorf("task %q has the parent %q, which is not in the run", t.ID, parent)
			}
			if lastChild[p] != i+1 {
				lastChild[p] = i + 1
				s.Parents = append(s.Parents, taskIDs.safe[p])
				spec.Tasks[p].Children = append(spec.Tasks[p].Children, s.ID)
			}
		}
	}
	return spec, nil
}

// listFiles lists each path once. What a writer says of its size outweighs what a reader says.
func listFiles(tasks []Task) (*names, []sizedFile) {
	ids, sizes := newNames(safeID), map[string]int64{}
	for i := range tasks {
		for _, f := range tasks[i].Inputs {
			ids.add(f.Path)
			sizes[f.Path] = max(sizes[f.Path], f.Bytes)
		}
	}
	for i := range tasks {
		for _, f := range tasks[i].Outputs {
			ids.add(f.Path)
			sizes[f.Path] = cmp.Or(max(f.Bytes, 0), sizes[f.Path])
		}
	}
	ids.settle()
	files := make([]sizedFile, len(ids.originals))
	for i, path := range ids.originals {
		files[i] = sizedFile{ids.safe[i], whole(sizes[path])}
	}
	return ids, files
}

// execute returns nil if no task ran, since the schema wants at least one.
func execute(run Run, taskIDs *names) *execution {
	e := &execution{Makespan: run.Makespan.Seconds(), Start: run.Start.UTC()}
	hosts := newNames(safeHost)
	for i := range run.Tasks {
		if t := &run.Tasks[i]; t.Machine != "" {
			hosts.add(t.Machine)
		}
	}
	hosts.settle()
	for _, host := range hosts.safe {
		e.Machines = append(e.Machines, machine{host})
	}
	for i := range run.Tasks {
		t := &run.Tasks[i]
		if t.Start.IsZero() {
			continue
		}
		x := taskExecution{
			ID: taskIDs.of(t.ID), Runtime: t.Runtime.Seconds(), Start: t.Start.UTC(),
			Command: command{Program: t.Command}, Cores: max(t.CPUs, 1), Memory: t.Memory,
		}
		if t.Machine != "" {
			x.Machines = []string{hosts.of(t.Machine)}
		}
		e.Tasks = append(e.Tasks, x)
	}
	if len(e.Tasks) == 0 {
		return nil
	}
	return e
}
