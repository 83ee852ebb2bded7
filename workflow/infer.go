package workflow

import (
	"path"
	"path/filepath"
	"strings"

	"github.com/spillway/spillway/jobs"
)

// A folder is an input that stands for many outputs: a directory or a pattern.
type folder struct {
	path    string
	outputs index
	all     *group
	// One entry may write into a folder that it reads. It waits for the other writers only.
	insider Node
	others  *group
}

// linkInputs makes each task wait for the writers of what it reads.
func (b *builder) linkInputs() error {
	if !b.job.InferNeeds || !b.has.inputs {
		return nil
	}
	b.matcher.outputs = b.outputs
	return b.each(hasInputs, func(n Node, t *jobs.Task) error {
		for _, f := range t.Inputs {
			if err := b.linkInput(n, t, f); err != nil {
				return err
			}
		}
		return nil
	})
}

func (b *builder) linkInput(n Node, t *jobs.Task, f jobs.File) error {
	input := b.canonical(f.Path)
	if found := b.outputAround(input); len(found) > 0 {
		out := found[0]
		if out.node == n {
			return t.At.Errorf("task %q reads %q, which is its own output: write the result under another name", t.ID, f.Path)
		}
		b.arcs = append(b.arcs, arc{out.node, n, b.size(out)})
		if out.ref != noRef {
			b.readings = append(b.readings, reading{n, out.ref})
		}
		return nil
	}
	dir := b.folder(input)
	if b.matcher.compared > maxCompared {
		return t.At.Errorf("input %q takes the job past the limit of %d comparisons of patterns with outputs: "+
			"put the part that differs between tasks before the first wildcard", f.Path, maxCompared)
	}
	if dir == nil {
		return b.readOutside(n, t, f)
	}
	writers, err := b.writersFor(n, dir)
	if err != nil {
		return err
	}
	if len(writers.members) == 0 {
		return b.readOutside(n, t, f)
	}
	writers.await(n)
	return nil
}

// canonical gives all spellings of a path one form, relative to the job's directory.
// Names in a job that infers nothing are labels, and stay as they are.
func (b *builder) canonical(p string) string {
	if !b.job.InferNeeds {
		return p
	}
	p = path.Clean(p)
	if strings.HasPrefix(p, "..") {
		p = path.Join(b.job.Dir, p)
	}
	if path.IsAbs(p) {
		if rel, err := filepath.Rel(b.job.Dir, p); err == nil && filepath.IsLocal(rel) {
			return rel
		}
	}
	return p
}

// outputAround finds the output that is p, or a directory above it.
func (b *builder) outputAround(p string) index {
	for ; p != "." && p != "/"; p = path.Dir(p) {
		if found := b.outputs.equal(p); len(found) > 0 {
			return found
		}
	}
	return nil
}

// folder returns the outputs that input stands for, or nil if there are none.
func (b *builder) folder(input string) *folder {
	if dir, known := b.folders[input]; known {
		return dir
	}
	compared := b.matcher.compared
	held := b.matcher.match(input)
	if rest, ok := beneath(input, b.job.Dir); ok && path.IsAbs(input) {
		held = append(held, b.matcher.match(rest)...)
	}
	if len(held) == 0 && b.matcher.compared == compared {
		return nil // it cost nothing to find that out, so it is not worth remembering
	}
	var dir *folder
	if len(held) > 0 {
		dir = &folder{path: input, outputs: held, all: b.groupOf(held, noRef), insider: None}
	}
	b.folders[input] = dir
	return dir
}

// writersFor returns those of dir's writers that its reader n must wait for.
func (b *builder) writersFor(n Node, dir *folder) (*group, error) {
	if _, writes := findEdge(dir.all.members, n); !writes {
		return dir.all, nil
	}
	if dir.insider == None {
		dir.insider, dir.others = n, b.groupOf(dir.outputs, b.entry(n))
	}
	if b.entry(dir.insider) != b.entry(n) {
		return nil, b.Spec(n).At.Errorf("dependency cycle: %q and %q need each other, since both read %q and write into it",
			b.ID(dir.insider), b.ID(n), dir.path)
	}
	return dir.others, nil
}

func (b *builder) groupOf(outputs index, exceptEntry int32) *group {
	var members []Edge
	var files []int32
	for _, out := range outputs {
		if b.entry(out.node) == exceptEntry {
			continue
		}
		members = append(members, Edge{out.node, b.size(out)})
		if out.ref != noRef {
			files = append(files, out.ref)
		}
	}
	return b.newGroup(distinctEdges(members), files)
}
