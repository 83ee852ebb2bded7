package abstract

import (
	"slices"

	"github.com/spillway/spillway/jobs"
)

// Limits on a workflow with its sub-workflows written out.
const (
	MaxTasks   = 2_000_000
	MaxLinks   = 20_000_000 // dependencies and uses of files
	maxIDBytes = 512 << 20
)

// widestEnd is how many first or last tasks a sub-workflow may have before an empty task stands
// in for them, so that two wide ones in a row do not need N × M edges.
const widestEnd = 1000

// An extent measures a document as it would be with its sub-workflows written out.
type extent struct {
	count, links, idBytes int
	first, last           int // tasks with no parent, and with no child
}

func (d *document) extentOf(i int) extent {
	t := &d.tasks[i]
	if sub := d.subs[i]; sub != nil {
		e := sub.extent
		e.idBytes += e.count * (len(t.ID) + 1)
		return e
	}
	return extent{count: 1, links: len(t.Inputs) + len(t.Outputs), idBytes: len(t.ID), first: 1, last: 1}
}

// measure sizes a document from the sizes of those below, and so refuses a blow-up before it happens.
func (d *document) measure(included bool) error {
	roots, leaves := d.ends()
	for _, i := range roots {
		d.first += d.extentOf(int(i)).first
	}
	for _, i := range leaves {
		d.last += d.extentOf(int(i)).last
	}
	if included && d.first > widestEnd {
		gate := d.addGate("+start", nil)
		for _, i := range roots {
			d.parents[i] = []int32{gate}
		}
		d.first = 1
	}
	if included && d.last > widestEnd {
		d.addGate("+end", leaves)
		d.last = 1
	}
	for i := range d.tasks {
		e := d.extentOf(i)
		d.count, d.links, d.idBytes = d.count+e.count, d.links+e.links, d.idBytes+e.idBytes
		for _, p := range d.parents[i] {
			d.links += d.extentOf(int(p)).last * e.first
		}
		if d.subs != nil && (d.count > MaxTasks || d.links > MaxLinks || d.idBytes > maxIDBytes) {
			return d.tasks[i].At.Errorf("sub-workflows take the workflow past the limit of %d tasks, "+
				"%d dependencies and uses of files, or 512 MiB of ids", MaxTasks, MaxLinks)
		}
	}
	return nil
}

// ends lists the jobs that have no parent, and those that have no child.
func (d *document) ends() (roots, leaves []int32) {
	hasChild := make([]bool, len(d.tasks))
	for i, parents := range d.parents {
		if len(parents) == 0 {
			roots = append(roots, int32(i))
		}
		for _, p := range parents {
			hasChild[p] = true
		}
	}
	for i := range d.tasks {
		if !hasChild[i] {
			leaves = append(leaves, int32(i))
		}
	}
	return roots, leaves
}

func (d *document) addGate(id string, parents []int32) int32 {
	d.parents = append(d.parents, parents)
	d.tasks = append(d.tasks, jobs.Task{
		ID: id, Kind: "gate", At: d.tasks[0].At, Run: ":", HasRuntime: true, Resources: jobs.Resources{CPUs: 1},
	})
	return int32(len(d.tasks) - 1)
}

// flatten puts the tasks of each sub-workflow in place of the job that stands for it.
func (c *compiler) flatten(top *document) []jobs.Task {
	if top.subs == nil {
		return top.tasks
	}
	f := flattener{tasks: make([]jobs.Task, 0, top.count), writers: map[string]string{}, obstacles: &c.obstacles}
	f.write(top, "")
	return f.tasks
}

type flattener struct {
	tasks     []jobs.Task
	writers   map[string]string // the prefix of the workflow that writes each file
	obstacles *obstacles
}

// A span is the first and last tasks of a job, or of a whole workflow.
type span struct{ first, last []int }

func (f *flattener) write(d *document, prefix string) (whole span) {
	spans := make([]span, len(d.tasks))
	for i := range d.tasks {
		if sub := d.subs[i]; sub != nil {
			spans[i] = f.write(sub, prefix+d.tasks[i].ID+".")
		} else {
			spans[i] = f.add(d.tasks[i], prefix)
		}
	}
	for i, parents := range d.parents {
		var needs []string
		for _, p := range parents {
			for _, last := range spans[p].last {
				needs = append(needs, f.tasks[last].ID)
			}
		}
		for _, first := range spans[i].first {
			f.tasks[first].Needs = slices.Clip(needs)
		}
	}
	roots, leaves := d.ends()
	for _, i := range roots {
		whole.first = append(whole.first, spans[i].first...)
	}
	for _, i := range leaves {
		whole.last = append(whole.last, spans[i].last...)
	}
	return whole
}

func (f *flattener) add(t jobs.Task, prefix string) span {
	for _, out := range t.Outputs {
		if put(&f.writers, out.Path, prefix); f.writers[out.Path] != prefix {
			f.obstacles.add(t.At, "two sub-workflows write %q, and here they share one folder", out.Path)
		}
	}
	t.ID, t.Needs = prefix+t.ID, nil
	f.tasks = append(f.tasks, t)
	self := []int{len(f.tasks) - 1}
	return span{self, self}
}
