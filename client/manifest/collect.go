package manifest

import (
	"context"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/spillway/spillway/jobs"
)

// CheckPaths refuses a job whose files cannot be staged, since they lie outside its folder.
func CheckPaths(job *jobs.Job) error {
	for t := range instances(job, func(t *jobs.Task) bool { return len(t.Inputs)+len(t.Outputs) > 0 }) {
		for _, f := range t.Inputs {
			if !filepath.IsLocal(f.Path) {
				return t.At.Errorf("task %q reads %q, but only relative paths inside the job's folder can be sent to workers: "+
					"link it into the folder (ln -s) and use that name, or leave it out of the inputs if every worker has it", t.ID, f.Path)
			}
		}
		for _, f := range t.Outputs {
			if !filepath.IsLocal(f.Path) {
				return t.At.Errorf("task %q writes %q, but only relative paths inside the job's folder can be brought back from workers", t.ID, f.Path)
			}
		}
	}
	return nil
}

func instances(job *jobs.Job, wanted func(*jobs.Task) bool) iter.Seq[*jobs.Task] {
	return func(yield func(*jobs.Task) bool) {
		var one jobs.Task
		for i := range job.Tasks {
			for k, t := 0, &job.Tasks[i]; wanted(t) && k < t.Len(); k++ {
				if one = t.Instance(k); !yield(&one) {
					return
				}
			}
		}
	}
}

// Collect lists and hashes what a job's tasks need from its folder: see Manifest.For. It follows
// links, and leaves out what an earlier run left of the declared outputs. The content of a File is
// at its Path under job.Dir. An input that is missing is no error, since a task may yet make it.
func Collect(ctx context.Context, job *jobs.Job) (Manifest, error) {
	if err := CheckPaths(job); err != nil {
		return nil, err
	}
	c := collector{dir: job.Dir, found: map[string]Mode{}, listed: map[string][]string{}, inputs: map[Pattern]bool{}, states: map[string]bool{}}
	for t := range instances(job, func(*jobs.Task) bool { return true }) {
		if err := c.addTask(t); err != nil {
			return nil, t.At.Errorf("task %q: %w", t.ID, err)
		}
	}
	m := c.withoutOutputs(job)
	if err := m.hash(ctx, job.Dir); err != nil {
		return nil, jobs.Position{File: job.Dir}.Errorf("%w", err)
	}
	if err := m.Validate(); err != nil {
		return nil, jobs.Position{File: job.Dir}.Errorf("%w", err)
	}
	return m, nil
}

type collector struct {
	dir    string
	found  map[string]Mode
	listed map[string][]string // the sorted names in a folder
	inputs map[Pattern]bool
	states map[string]bool // whether a folder is a state directory
}

func (c *collector) addTask(t *jobs.Task) error {
	for _, input := range t.Inputs {
		if p := NewPattern(input.Path); !c.inputs[p] {
			c.inputs[p] = true
			if err := c.addMatches(".", string(p)); err != nil {
				return err
			}
		}
	}
	for name := range names(t) {
		first, _, _ := strings.Cut(name, "/")
		if _, exists := slices.BinarySearch(c.list("."), first); !exists || c.found[name] != "" || c.isOwn(name) {
			continue
		}
		if info, err := os.Stat(filepath.Join(c.dir, name)); err == nil && ModeOf(info) != "" {
			c.found[name] = ModeOf(info)
		}
	}
	return nil
}

// list is for matching names, so as in the shell a folder that cannot be read has none.
func (c *collector) list(folder string) []string {
	names, known := c.listed[folder]
	if !known {
		entries, _ := os.ReadDir(filepath.Join(c.dir, folder))
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
		c.listed[folder] = names
	}
	return names
}

func (c *collector) addMatches(folder, pattern string) error {
	wild := strings.IndexAny(pattern, "*?[")
	if wild < 0 {
		return Walk(os.DirFS(c.dir), path.Join(folder, pattern), c.add)
	}
	fixed, start := path.Split(pattern[:wild])
	wanted, rest, _ := strings.Cut(pattern[len(fixed):], "/")
	folder = path.Join(folder, fixed)
	names := c.list(folder)
	for i, _ := slices.BinarySearch(names, start); i < len(names) && strings.HasPrefix(names[i], start); i++ {
		if matches(wanted, names[i]) {
			if err := c.addMatches(path.Join(folder, names[i]), rest); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *collector) add(name string, info fs.FileInfo, err error) error {
	switch {
	case IsAbsent(err):
		return nil
	case err != nil:
		return err
	case c.isOwn(name):
		return fs.SkipDir
	case ModeOf(info) == "":
		return fmt.Errorf("%s is a pipe, socket or device, which cannot be sent", name)
	case len(c.found) >= MaxFiles:
		return fmt.Errorf("the job has more than %d input files", MaxFiles)
	}
	c.found[name] = ModeOf(info)
	return nil
}

// withoutOutputs keeps an output only where a job may change a file in place, and lists it as an input.
func (c *collector) withoutOutputs(job *jobs.Job) Manifest {
	delete(c.found, ".")
	m := make(Manifest, 0, len(c.found))
	for name, mode := range c.found {
		m = append(m, File{Path: name, Mode: mode})
	}
	m.sort()
	stale, kept := map[string]bool{}, map[string]bool{}
	for t := range instances(job, func(t *jobs.Task) bool { return len(m) > 0 && len(t.Outputs) > 0 }) {
		for _, out := range t.Outputs {
			name := path.Clean(out.Path)
			if !stale[name] {
				m.markUnder(name, stale)
			}
		}
	}
	for p := range c.inputs {
		if !job.InferNeeds && len(stale) > 0 {
			for f := range m.Match(p) {
				kept[f.Path] = true
			}
		}
	}
	return slices.DeleteFunc(m, func(f File) bool { return stale[f.Path] && !kept[f.Path] })
}

func (m Manifest) markUnder(name string, marks map[string]bool) {
	if _, found := m.Find(name); found {
		marks[name] = true
	}
	for i, _ := m.search(name + "/"); i < len(m) && strings.HasPrefix(m[i].Path, name+"/"); i++ {
		marks[m[i].Path] = true
	}
}

func (m Manifest) hash(ctx context.Context, dir string) error {
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := 0; i < len(m) && running.Err() == nil; i++ {
		if m[i].Mode != Folder {
			group.Go(func() error { return m[i].Measure(os.DirFS(dir)) })
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}
