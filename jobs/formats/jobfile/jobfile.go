// Package jobfile reads and writes Spillway's own job file, in YAML or JSON.
package jobfile

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/source"
	"github.com/spillway/spillway/jobs/units"
	"github.com/spillway/spillway/jobs/yamlfile"
	"github.com/spillway/spillway/sla"
)

// Recognise reports whether the file is named as YAML or JSON, or has a list of tasks.
func Recognise(file *source.File) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, file.Ext()) ||
		bytes.HasPrefix(file.Text, []byte("tasks:")) || bytes.Contains(file.Text, []byte("\ntasks:")) ||
		bytes.HasPrefix(bytes.TrimSpace(file.Text), []byte("{")) && bytes.Contains(file.Text, []byte(`"tasks"`))
}

// A reader holds the state of a job file, or of a part of one. Its tables of fields are built once
// and write into task, which keeps the cost of each further task low.
type reader struct {
	job       jobs.Job
	task      jobs.Task
	each      yamlfile.Node // of task
	file      jobs.File
	taken     *atomic.Int64 // of jobs.MaxTasks: one for each entry, and the rest of each sweep read
	packed    bool          // the text is someone else's, and may not lead to this machine's files
	shellNote *jobs.Error   // only the first is told

	taskFields, fileFields yamlfile.Fields
}

// Read parses a job file. It also reads the CSV files and folders that its sweeps name.
func Read(file *source.File) (*jobs.Job, error) { return read(file, false) }

func read(file *source.File, packed bool) (job *jobs.Job, err error) {
	err = yamlfile.ReadLong(file, "tasks", func(root yamlfile.Node, tail []*yamlfile.Part) (err error) {
		r := reader{packed: packed}
		job, err = r.read(file, root, tail)
		return err
	})
	if err != nil {
		return nil, err
	}
	return job, nil
}

func (r *reader) read(file *source.File, root yamlfile.Node, tail []*yamlfile.Part) (*jobs.Job, error) {
	r.job.InferNeeds, r.job.Strict, r.job.Dir, r.task.CPUs, r.taken = true, true, source.Folder(file.Path), 1, new(atomic.Int64)
	var head []yamlfile.Node
	if err := r.fieldsOfJob(&head).Decode(root, "a job"); err != nil {
		return nil, err
	}
	if len(head)+len(tail) == 0 {
		return nil, root.Errorf("the job has no tasks")
	}
	parts := []part{{items: slices.Values(head), size: len(head)}}
	for _, p := range tail {
		parts = append(parts, part{items: p.Items(), size: p.Len})
	}
	if err := r.readParts(root, parts); err != nil {
		return nil, err
	}
	if r.shellNote != nil {
		r.warn(r.shellNote)
	}
	return new(r.job), nil // a copy, so that the parsed file can be freed
}

// fieldsOfJob leaves the defaults in r.task, and the tasks unread, since they depend on the rest.
func (r *reader) fieldsOfJob(tasks *[]yamlfile.Node) yamlfile.Fields {
	job := &r.job
	return yamlfile.Fields{
		"name":            yamlfile.Set(&job.Name, yamlfile.Verbatim),
		"dir":             r.readDir,
		"deadline":        yamlfile.Set(&job.Terms.Deadline, units.ParseDeadline),
		"budget":          yamlfile.SetOptional(&job.Terms.Budget, units.ParseMoney),
		"policy":          yamlfile.Set(&job.Terms.Policy, sla.ParsePolicy),
		"min_mips":        yamlfile.Set(&job.Terms.MinMIPS, units.ParseNumber),
		"infer_needs":     yamlfile.Set(&job.InferNeeds, yamlfile.Bool),
		"strict":          yamlfile.Set(&job.Strict, yamlfile.Bool),
		"done_stays_done": yamlfile.Set(&job.DoneStaysDone, yamlfile.Bool),
		"obstacles":       r.addObstacles,
		"limits":          r.readLimits,
		"env":             r.addEnv,
		"defaults":        func(n yamlfile.Node) error { return r.sharedFields().Decode(n, "the defaults") },
		"tasks": func(n yamlfile.Node) error {
			if *tasks = n.Items(); !n.IsList() {
				return errors.New(`expected a list, in which each task starts "- id: NAME"`)
			}
			return nil
		},
	}
}

func (r *reader) readDir(n yamlfile.Node) error {
	if r.packed {
		return errNoDisk
	}
	dir, err := n.Text()
	if err != nil {
		return err
	}
	// ".." must lead to the same place however the job file was reached.
	base, err := realPath(r.job.Dir)
	if err != nil {
		return err
	}
	r.job.Dir = within(base, dir)
	if info, err := os.Stat(r.job.Dir); err != nil || !info.IsDir() {
		r.job.Obstacles = append(r.job.Obstacles, n.Errorf("dir: there is no folder %s", r.job.Dir))
	}
	return nil
}

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

func (r *reader) addObstacles(list yamlfile.Node) error {
	for _, n := range list.Items() {
		text, err := n.Text()
		if err != nil {
			return err
		}
		r.job.Obstacles = append(r.job.Obstacles, n.Errorf("%s", text))
	}
	return nil
}

func (r *reader) readLimits(n yamlfile.Node) error {
	if !n.IsMap() {
		return n.Errorf("expected limits, written as group: number")
	}
	r.job.Limits = map[string]int{}
	for group, value := range n.Pairs() {
		limit, err := yamlfile.AtLeast(1)(value.String())
		if err != nil {
			return value.Errorf("the limit of %q: %w", group, err)
		}
		if r.job.Limits[group.String()] != 0 {
			return group.Errorf("group %q has two limits", group)
		}
		r.job.Limits[group.String()] = limit
	}
	return nil
}
