package workflow

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/spillway/spillway/jobs"
)

// A group is a set of tasks that others wait for as a whole: a sweep, or the writers of a folder.
type group struct {
	members []Edge  // sorted; Bytes is the largest of the member's files
	files   []int32 // what every waiter reads
	waiters []Node
}

func (b *builder) newGroup(members []Edge, files []int32) *group {
	g := &group{members: members, files: files}
	b.groups = append(b.groups, g)
	return g
}

func (g *group) await(n Node) {
	if len(g.waiters) == 0 || g.waiters[len(g.waiters)-1] != n {
		g.waiters = append(g.waiters, n)
	}
}

// wantsBarrier reports whether linking each waiter to each member and file would be wasteful.
// Files are allowed more, because a plan loses track of those that cross a barrier.
func (g *group) wantsBarrier() bool {
	const readingsPerItem = 16
	members, files, waiters := len(g.members), len(g.files), len(g.waiters)
	return members*waiters > members+waiters || files*waiters > readingsPerItem*(files+waiters)
}

// join links a group's waiters to its members.
func (b *builder) join(g *group) {
	if !g.wantsBarrier() {
		for _, w := range g.waiters {
			b.follow(w, g.members)
			for _, f := range g.files {
				b.readings = append(b.readings, reading{w, f})
			}
		}
		return
	}
	barrier := Node(b.nodes)
	b.nodes++
	b.follow(barrier, g.members)
	for _, w := range g.waiters {
		b.arcs = append(b.arcs, arc{parent: barrier, child: w})
	}
	for _, f := range g.files {
		b.files[f].Result = true
	}
}

func (b *builder) follow(child Node, parents []Edge) {
	for _, p := range parents {
		b.arcs = append(b.arcs, arc{p.Node, child, p.Bytes})
	}
}

// linkNeeds records the dependencies that tasks declare.
func (b *builder) linkNeeds() error {
	if err := b.indexIDs(); err != nil {
		return err
	}
	defer func() { b.ids = nil }()
	written := 0
	for e := range b.job.Tasks {
		written += len(b.job.Tasks[e].Needs)
	}
	b.arcs = make([]arc, 0, written)
	for n := range Node(b.Tasks()) {
		for _, id := range b.Spec(n).Needs {
			switch found := b.ids.equal(id); {
			case len(found) == 0:
				t := b.Task(n)
				return t.At.Errorf("task %q needs %q, but no task has that id%s", t.ID, id, b.suggest(id, t.ID))
			case found[0].ref == noRef:
				b.arcs = append(b.arcs, arc{parent: found[0].node, child: n})
			default:
				b.sweep(found[0].ref).await(n)
			}
		}
	}
	return nil
}

func (b *builder) sweep(entry int32) *group {
	if b.sweeps[entry] == nil {
		members := make([]Edge, b.job.Tasks[entry].Len())
		for k := range members {
			members[k].Node = b.first[entry] + Node(k)
		}
		b.sweeps[entry] = b.newGroup(members, nil)
	}
	return b.sweeps[entry]
}

func (b *builder) indexIDs() error {
	b.ids = make(index, 0, len(b.job.Tasks))
	named := slices.ContainsFunc(b.job.Tasks, mayNameAnInstance)
	for e := range b.job.Tasks {
		t := &b.job.Tasks[e]
		if t.Each != nil {
			b.ids = append(b.ids, name{t.ID, b.first[e], int32(e)})
			if !named && !slices.ContainsFunc(t.Each.Axes, mayRepeat) {
				continue
			}
			b.ids = slices.Grow(b.ids, t.Len())
		}
		for k := range t.Len() {
			b.ids = append(b.ids, name{t.InstanceID(k), b.first[e] + Node(k), noRef})
		}
	}
	b.ids.sort()
	for i := 1; i < len(b.ids); i++ {
		if b.ids[i-1].text == b.ids[i].text {
			return duplicate(b.ids[i].text, b.owner(b.ids[i-1]), b.owner(b.ids[i]))
		}
	}
	return nil
}

// mayNameAnInstance reports whether a task's id or one of its needs has the bracket that the ids
// of a sweep's tasks have. If none does, those ids can be neither asked for nor taken.
func mayNameAnInstance(t jobs.Task) bool {
	bracketed := func(id string) bool { return strings.Contains(id, "[") }
	return bracketed(t.ID) || slices.ContainsFunc(t.Needs, bracketed)
}

func mayRepeat(a jobs.Axis) bool { return a.Cells != nil || a.Range.Step == 0 }

func (b *builder) owner(id name) *jobs.Task {
	if id.ref != noRef {
		return &b.job.Tasks[id.ref]
	}
	return b.Spec(id.node)
}

func duplicate(id string, first, second *jobs.Task) error {
	if first == second {
		return first.At.Errorf("duplicate id %q: sweep %q takes the same values twice", id, first.ID)
	}
	return second.At.Errorf("duplicate id %q: it is also used at %s", id, first.At)
}

// suggest names the id, other than the asker's own, that a mistyped one is nearest to.
func (b *builder) suggest(typed, asker string) string {
	const longest = 200 // a distance takes time quadratic in the length
	nearest, least := "", min(len(typed), longest)/2+2
	for _, id := range b.ids {
		if gap := len(id.text) - len(typed); max(gap, -gap) >= least || len(typed) > longest || id.text == asker {
			continue
		}
		if d := levenshtein.ComputeDistance(typed, id.text); d < least {
			nearest, least = id.text, d
		}
	}
	if nearest == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", nearest)
}
