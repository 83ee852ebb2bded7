package workflow

import (
	"path"
	"path/filepath"
	"strings"

	"github.com/spillway/spillway/jobs"
)

// maxCompared bounds the work of matching folders and patterns against outputs, which is the one
// part of linking that a job can make quadratic.
const maxCompared = 50_000_000

// A folder is an input that stands for many outputs: a directory or a pattern.
type folder struct {
	all *group
	// One entry may write into a folder that it reads. It waits for the other writers only.
	insider Node
	others  *group
	outputs index
}

// linkInputs makes each task wait for the writers of what it reads.
func (b *builder) linkInputs() error {
	if !b.job.InferNeeds {
		return nil
	}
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
	if b.compared > maxCompared {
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
	candidates := b.outputs.prefixed(literalStart(input))
	if len(candidates) == 0 {
		return nil
	}
	b.compared += len(candidates)
	var dir *folder
	var held index
	for _, out := range candidates {
		if holds(input, out.text) {
			held = append(held, out)
		}
	}
	if len(held) > 0 {
		dir = &folder{all: b.groupOf(held, noRef), insider: None, outputs: held}
	}
	b.folders[input] = dir
	return dir
}

// writersFor returns those of dir's writers that its reader n must wait for.
func (b *builder) writersFor(n Node, dir *folder) (*group, error) {
	entry, members := b.entry[n], dir.all.members
	i, _ := findEdge(members, b.first[entry])
	if i == len(members) || b.entry[members[i].Node] != entry {
		return dir.all, nil
	}
	if dir.insider == None {
		dir.insider, dir.others = n, b.groupOf(dir.outputs, entry)
	}
	if b.entry[dir.insider] != entry {
		return nil, b.cycleError([]Node{dir.insider, n})
	}
	return dir.others, nil
}

func (b *builder) groupOf(outputs index, exceptEntry int32) *group {
	var members []Edge
	var files []int32
	for _, out := range outputs {
		if b.entry[out.node] == exceptEntry {
			continue
		}
		members = append(members, Edge{out.node, b.size(out)})
		if out.ref != noRef {
			files = append(files, out.ref)
		}
	}
	return b.newGroup(distinctEdges(members), files)
}

// literalStart is how every output inside a directory, or matched by a pattern, must begin.
func literalStart(input string) string {
	if i := strings.IndexAny(input, "*?["); i >= 0 {
		return input[:i]
	}
	if input == "." {
		return ""
	}
	return input + "/"
}

// holds reports whether reading a directory or pattern may mean reading the output.
func holds(input, output string) bool {
	if input == "." {
		return !path.IsAbs(output)
	}
	for {
		pattern, inputRest, inputGoesOn := strings.Cut(input, "/")
		element, outputRest, outputGoesOn := strings.Cut(output, "/")
		if matched, _ := path.Match(pattern, element); !matched && pattern != element {
			return false
		}
		if !inputGoesOn {
			return true
		}
		if !outputGoesOn {
			// Only a directory can hold the rest: */a.csv may read from run1, but not from all.csv.
			return path.Ext(element) == ""
		}
		input, output = inputRest, outputRest
	}
}
