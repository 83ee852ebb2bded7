package history

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/spillway/spillway/client/manifest"
	"github.com/spillway/spillway/internal/fingerprint"
	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/workflow"
)

// A Resumption divides a job's stored results into those that still stand and the others.
type Resumption struct {
	Done []workflow.Node
	// Stale must be revoked before anything runs, so that they stay so if this run is cut short.
	Stale []int64
}

// A Result is what is known of a stored one, besides that it is of the same task as written.
type Result struct {
	id      int64
	Context fingerprint.Sum
	marks   fingerprint.Marks
	Node    workflow.Node // that the task had then
}

// Staged is the Context of a result whose files are a depot's business.
var Staged = fingerprint.Sum{'s', 't', 'a', 'g', 'e', 'd'}

// A Judge tells whether task n would meet what it met when it had a result.
type Judge func(n workflow.Node, t *Task, was Result) bool

// InPlace judges by the files in the job's directory.
func (c *Catalog) InPlace() Judge {
	var files fingerprint.Reader
	logs := sync.OnceValue(c.addedTo)
	edited := func(t *Task, marks fingerprint.Marks) bool {
		names := manifest.Mentions(&t.Task)
		if !files.Edited(&t.Files, names, marks) {
			return false
		}
		maps.DeleteFunc(names, func(name string, _ bool) bool { return logs()[name] })
		return files.Edited(&t.Files, names, marks)
	}
	return func(_ workflow.Node, t *Task, was Result) bool {
		if was.Context == Staged || c.graph.Job().DoneStaysDone {
			return was.Context != Staged
		}
		return was.Context == t.Context(files.Inputs(&t.Files).Plus(files.Outputs(&t.Files))) && !edited(t, was.marks)
	}
}

// addedTo lists the files that the job's tasks append to. That one has changed is the job's own doing.
func (c *Catalog) addedTo() map[string]bool {
	names := map[string]bool{}
	for n := range workflow.Node(c.graph.Tasks()) {
		for name := range manifest.AddsTo(new(c.graph.Task(n))) {
			names[name] = true
		}
	}
	return names
}

// Resume checks a job's stored results against its tasks and files as they are now.
func (c *Catalog) Resume(ctx context.Context, s *store.Store, job store.JobID, unchanged Judge) (r Resumption, err error) {
	var stored pile[Result]
	err = s.Successes(job, func(s store.Success) { stored.add(s.Key, Result{s.ID, s.Context, s.Marks, s.Node}) })
	if err != nil || len(stored.entries) == 0 {
		return r, err
	}
	g := c.graph
	// ended holds the id of a node's standing result, or for a barrier the latest behind it. It is 0 if there is none.
	ended := make([]int64, g.Nodes())
	for _, n := range g.Order() {
		if err := ctx.Err(); err != nil {
			return r, err
		}
		latest, standing := latestParent(g, ended, n)
		if !standing || n == g.Final() {
			continue
		}
		if g.IsBarrier(n) {
			ended[n] = latest
			continue
		}
		t := c.Task(n)
		if was, ok := stored.take(t.Key); !ok {
			continue
		} else if was.id > latest && unchanged(n, &t, was) {
			ended[n], r.Done = was.id, append(r.Done, n)
		} else {
			r.Stale = append(r.Stale, was.id)
		}
	}
	for _, e := range stored.entries {
		if !e.taken {
			r.Stale = append(r.Stale, e.value.id)
		}
	}
	return r, nil
}

func latestParent(g *workflow.Graph, ended []int64, n workflow.Node) (latest int64, standing bool) {
	for _, parent := range g.Parents(n) {
		if ended[parent.Node] == 0 {
			return 0, false
		}
		latest = max(latest, ended[parent.Node])
	}
	return latest, true
}

// A pile hands out each stored result once, by its key. Equal lines in a list of commands have
// equal keys. It is a sorted slice because a map of a million would take several times the memory.
type pile[T any] struct {
	entries []entry[T]
	sorted  bool
}

type entry[T any] struct {
	key   fingerprint.Sum
	value T
	taken bool
}

func (p *pile[T]) add(key fingerprint.Sum, value T) {
	p.entries = append(p.entries, entry[T]{key: key, value: value})
}

func (p *pile[T]) take(key fingerprint.Sum) (value T, ok bool) {
	if !p.sorted {
		slices.SortFunc(p.entries, func(a, b entry[T]) int { return bytes.Compare(a.key[:], b.key[:]) })
		p.sorted = true
	}
	i, ok := slices.BinarySearchFunc(p.entries, key, func(e entry[T], key fingerprint.Sum) int {
		if e.taken && e.key == key {
			return -1 // the taken ones come first
		}
		return bytes.Compare(e.key[:], key[:])
	})
	if ok {
		p.entries[i].taken, value = true, p.entries[i].value
	}
	return value, ok
}
