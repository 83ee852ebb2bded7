package workflow

import (
	"cmp"
	"path"
	"slices"

	"github.com/spillway/spillway/jobs"
)

func hasInputs(t *jobs.Task) bool  { return len(t.Inputs) > 0 }
func hasOutputs(t *jobs.Task) bool { return len(t.Outputs) > 0 }

// indexOutputs records who writes what.
func (b *builder) indexOutputs() error {
	if b.has.outputs == 0 {
		return nil
	}
	b.outputs = make(index, 0, min(b.has.outputs, jobs.MaxTasks))
	if err := b.each(hasOutputs, b.addOutputs); err != nil {
		return err
	}
	b.outputs.sort()
	if !b.job.InferNeeds {
		return nil
	}
	return b.checkWriters()
}

// addOutputs indexes a task's outputs. Of a name that it lists twice, the last counts.
func (b *builder) addOutputs(n Node, t *jobs.Task) error {
	start := len(b.outputs)
	for i, f := range t.Outputs {
		b.outputs = append(b.outputs, name{b.canonical(f.Path), n, int32(i)})
	}
	b.outputs[start:].sort()
	own := slices.CompactFunc(b.outputs[start:], func(a, b name) bool { return a.text == b.text })
	b.outputs = b.outputs[:start+len(own)]
	for i := range own {
		bytes := t.Outputs[own[i].ref].Bytes
		own[i].ref = noRef
		if bytes > 0 {
			own[i].ref = int32(len(b.files))
			b.files = append(b.files, File{Bytes: float64(bytes), Writer: n})
		}
	}
	return nil
}

func (b *builder) checkWriters() error {
	var dir string
	var around index // the output that holds dir
	for i, out := range b.outputs {
		at := b.Spec(out.node).At
		if i > 0 && b.outputs[i-1].text == out.text {
			other := b.outputs[i-1].node
			return at.Errorf("tasks %q (%s) and %q both write %q", b.ID(other), b.Spec(other).At, b.ID(out.node), out.text)
		}
		if d := path.Dir(out.text); d != dir {
			dir, around = d, b.outputAround(d)
		}
		if len(around) > 0 && around[0].node != out.node {
			other := around[0].node
			return at.Errorf("tasks %q (%s) and %q both write %q, since the first has all of %q as an output",
				b.ID(other), b.Spec(other).At, b.ID(out.node), out.text, around[0].text)
		}
	}
	return nil
}

func (b *builder) size(out name) float64 {
	if out.ref == noRef {
		return 0
	}
	return b.files[out.ref].Bytes
}

// readOutside records that task n reads a file that no task writes.
func (b *builder) readOutside(n Node, t *jobs.Task, f jobs.File) error {
	if b.stat != nil && b.runnable {
		bytes, found := b.stat(f.Path)
		if !found && b.job.InferNeeds {
			return t.At.Errorf("task %q reads %q, which is not on disk and is not among any task's outputs", t.ID, f.Path)
		}
		f.Bytes = cmp.Or(f.Bytes, bytes)
	}
	if f.Bytes > 0 {
		if b.inputs == nil {
			b.inputs = make([]float64, b.Tasks())
		}
		b.inputs[n] = max(b.inputs[n], float64(f.Bytes))
	}
	return nil
}

// passFiles sends files along declared edges: a task takes each name that it lists from every
// parent that writes it.
func (b *builder) passFiles() error {
	if b.job.InferNeeds || !b.has.inputs {
		return nil
	}
	type crossing struct {
		barrier Node
		path    string
	}
	crossed := map[crossing]bool{}
	return b.each(hasInputs, func(n Node, t *jobs.Task) error {
		parents, barriers := b.splitParents(n)
		for _, f := range t.Inputs {
			writers := b.outputs.equal(f.Path)
			if len(writers) == 0 {
				if err := b.readOutside(n, t, f); err != nil {
					return err
				}
				continue
			}
			b.carry(writers, parents, func(file int32) { b.readings = append(b.readings, reading{n, file}) })
			for _, barrier := range barriers {
				if c := (crossing{barrier.Node, f.Path}); !crossed[c] {
					crossed[c] = true
					b.carry(writers, b.Parents(barrier.Node), func(file int32) { b.files[file].Result = true })
				}
			}
		}
		return nil
	})
}

// carry puts each writer's file on the edge from that writer, if there is one. It walks the
// shorter of the two lists, as one name may have thousands of writers.
func (b *builder) carry(writers index, edges []Edge, carried func(file int32)) {
	load := func(out name, e *Edge) {
		if out.ref != noRef {
			e.Bytes = max(e.Bytes, b.size(out))
			carried(out.ref)
		}
	}
	if len(writers) <= len(edges) {
		for _, out := range writers {
			if i, ok := findEdge(edges, out.node); ok {
				load(out, &edges[i])
			}
		}
		return
	}
	byNode := func(out name, n Node) int { return cmp.Compare(out.node, n) }
	for i := range edges {
		if w, ok := slices.BinarySearchFunc(writers, edges[i].Node, byNode); ok {
			load(writers[w], &edges[i])
		}
	}
}

func (b *builder) tabulateFiles() {
	b.reads = tabulate(b.nodes, func(yield func(Node, int32) bool) {
		for _, r := range b.readings {
			yield(r.task, r.file)
		}
	})
	b.reads.tidy(func(files []int32) []int32 {
		slices.Sort(files)
		return slices.Compact(files)
	})
	b.writes = tabulate(b.nodes, func(yield func(Node, int32) bool) {
		for i, f := range b.files {
			yield(f.Writer, int32(i))
		}
	})
	read := make([]bool, len(b.files))
	for _, f := range b.reads.items {
		read[f] = true
	}
	for i := range b.files {
		b.files[i].Result = b.files[i].Result || !read[i]
	}
}
