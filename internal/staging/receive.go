package staging

import (
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/spillway/spillway/client/manifest"
	"github.com/spillway/spillway/internal/staging/wire"
	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/jobs"
)

// maxInline is the most inputs that travel with the order to run a task.
const maxInline = 16

// afterAll sorts after any path, since UTF-8 has no such byte.
const afterAll = "\xff"

// inline lists a task's inputs if they are few and no other task made any. That takes no waiting.
func (a *Attempt) inline(t *jobs.Task) (inputs []wire.Input, ok bool) {
	j := a.job
	j.mu.RLock()
	mayReceive := j.anyWrote && len(j.graph.Parents(a.id.task)) > 0
	j.mu.RUnlock()
	if mayReceive {
		return nil, false
	}
	for f := range j.inputs.For(t) {
		if len(inputs) == maxInline {
			return nil, false
		}
		if !slices.ContainsFunc(inputs, func(in wire.Input) bool { return in.Path == f.Path }) {
			inputs = append(inputs, a.uploaded(f))
		}
	}
	return inputs, true
}

// inputs lists all that a task receives, by path. What it needs overrides what other tasks wrote of
// its inputs, and that overrides what the user sent.
func (a *Attempt) inputs() ([]wire.Input, error) {
	j := a.job
	t := j.graph.Task(a.id.task)
	written, err := a.written(&t)
	if err != nil {
		return nil, err
	}
	if err := a.checkRivals(&t, written); err != nil {
		return nil, err
	}
	files := make(map[string]wire.Input, len(written))
	for f := range j.inputs.For(&t) {
		files[f.Path] = a.uploaded(f)
	}
	for name, versions := range written {
		if last := &versions[len(versions)-1]; last.Removed {
			delete(files, name)
		} else {
			files[name] = a.offer(last.File, output(j.id, last), last.Pool)
		}
	}
	inputs := make([]wire.Input, 0, len(files))
	for _, name := range slices.Sorted(maps.Keys(files)) {
		inputs = append(inputs, files[name])
	}
	return inputs, nil
}

// written returns, by path and from the earliest, the versions of other tasks' files that a task receives.
func (a *Attempt) written(t *jobs.Task) (map[string][]store.Output, error) {
	j, state := a.job, a.job.depot.state
	written := map[string][]store.Output{}
	for _, input := range t.Inputs {
		p := manifest.NewPattern(input.Path)
		take := func(o store.Output) bool {
			// Tasks of one sweep do not wait for each other, so they never see each other's files.
			if p.Holds(o.Path) && j.hasWritten(o.Task) && j.graph.Spec(o.Task) != j.graph.Spec(a.id.task) {
				written[o.Path] = []store.Output{o}
			}
			return true
		}
		first, last := span(p)
		if err := state.DeclaredOutputs(j.id, first, last, take); err != nil {
			return nil, err
		}
	}
	sources := j.sources(a.id.task)
	if len(sources) == 0 {
		return written, nil
	}
	return written, state.OutputsOf(j.id, sources, func(o store.Output) bool {
		written[o.Path] = append(written[o.Path], o)
		return true
	})
}

// span returns the bounds of the paths that p may hold.
func span(p manifest.Pattern) (first, last string) {
	exact, prefix := p.Bounds()
	if exact == "" {
		exact = prefix
	}
	return exact, prefix + afterAll
}

// A refusal is the task's own fault, and completes the sentence "The task ...".
type refusal string

func (r refusal) Error() string { return string(r) }

// checkRivals refuses to let a task read one of several versions of a file as if it were the whole.
func (a *Attempt) checkRivals(t *jobs.Task, written map[string][]store.Output) error {
	for name := range manifest.Reads(t) {
		if versions := written[name]; len(versions) > 1 && len(rivals(versions)) > 0 {
			g := a.job.graph
			return refusal(fmt.Sprintf("reads %s, of which %s and %s each wrote a version of their own, as they share no folder: give each task its own file",
				name, g.ID(rivals(versions)[0].Task), g.ID(versions[len(versions)-1].Task)))
		}
	}
	return nil
}

// readByChildren returns a test of whether a file goes straight to another task. Any other is a
// result, which plans expect to go home.
func (a *Attempt) readByChildren() func(file string) bool {
	g := a.job.graph
	exact, wild := map[string]bool{}, map[manifest.Pattern]bool{}
	for _, child := range g.Children(a.id.task) {
		if g.IsBarrier(child.Node) {
			continue
		}
		for _, input := range g.Task(child.Node).Inputs {
			p := manifest.NewPattern(input.Path)
			if name, _ := p.Bounds(); name != "" {
				exact[name] = true
			} else {
				wild[p] = true
			}
		}
	}
	return func(file string) bool {
		for p := range wild {
			if p.Holds(file) {
				return true
			}
		}
		return isWithin(file, exact)
	}
}

func isWithin(file string, paths map[string]bool) bool {
	for ; !paths[file]; file = path.Dir(file) {
		if file == "." {
			return false
		}
	}
	return true
}
