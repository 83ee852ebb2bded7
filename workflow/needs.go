package workflow

import "sync"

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
	entries := len(b.job.Tasks)
	b.needs.items = make([]int32, b.needs.start[entries])
	sideBySide(func() { b.findNeeds(0, entries/2) }, func() { b.findNeeds(entries/2, entries) })
	for n := range Node(b.Tasks()) {
		for i, id := range b.needs.row(b.entry(n)) {
			if id < 0 {
				t := b.Task(n)
				return t.At.Errorf("task %q needs %q, but no task has that id%s", t.ID, t.Needs[i], b.suggest(t.Needs[i], t.ID))
			}
			if b.has.sweeps && b.ids.names[id].ref != noRef {
				b.sweep(b.ids.names[id].ref).await(n)
			}
		}
	}
	return nil
}

// findNeeds looks up what a range of entries need.
func (b *builder) findNeeds(from, to int) {
	ids, into := make([]string, 0, batch), b.needs.items[b.needs.start[from]:]
	for e := from; e < to; e++ {
		for _, id := range b.job.Tasks[e].Needs {
			if ids = append(ids, id); len(ids) == batch {
				b.ids.findAll(ids, into)
				ids, into = ids[:0], into[batch:]
			}
		}
	}
	b.ids.findAll(ids, into)
}

func sideBySide(one, other func()) {
	var group sync.WaitGroup
	group.Go(one)
	other()
	group.Wait()
}

// eachArc visits every dependency: those declared between two tasks, and the arcs.
func (b *builder) eachArc(visit func(arc)) {
	for n := range Node(b.Tasks()) {
		for _, id := range b.needs.row(b.entry(n)) {
			if parent := &b.ids.names[id]; parent.ref == noRef {
				visit(arc{parent: parent.node, child: n})
			}
		}
	}
	for _, a := range b.arcs {
		visit(a)
	}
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
