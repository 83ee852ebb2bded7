package controller

import (
	"slices"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/internal/engines"
	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/workflow"
)

// unsaved counts, by node, the results on their way to the disk. A barrier counts those behind it.
type unsaved map[workflow.Node]int

func (u unsaved) add(g *workflow.Graph, n workflow.Node, count int) {
	if u[n] += count; u[n] == 0 {
		delete(u, n)
	}
	for _, child := range g.Children(n) {
		if g.IsBarrier(child.Node) {
			u.add(g, child.Node, count)
		}
	}
}

// holdsUp reports whether a task follows from a result that a crash could still lose.
func (u unsaved) holdsUp(g *workflow.Graph, n workflow.Node) bool {
	return len(u) > 0 && (u[n] > 0 || slices.ContainsFunc(g.Parents(n), func(parent workflow.Edge) bool { return u[parent.Node] > 0 }))
}

// saveResult lets a VM forget a result only when it is on disk.
func (c *Controller) saveResult(j *Job, id autoscaler.Attempt, v *vm, change store.Change) {
	g := j.entry.Graph
	if c.config.Lasting {
		j.unsaved.add(g, id.Task, 1)
	}
	c.config.Store.Queue(change, func(err error) {
		if c.check(err); err == nil {
			v.drop(id)
		}
		if c.config.Lasting {
			c.inbox.Put(func() { j.unsaved.add(g, id.Task, -1) })
		}
	})
}

// dispatch waits for the disk only if the task follows from a result that is not yet there. So a
// lasting controller never finds an attempt under way whose parents, or whose last try, it has no record of.
func (c *Controller) dispatch(j *Job, a *attempt, task *engines.Task) {
	run := func() {
		if c.attempts[task.Attempt] == a {
			a.vm.pool.Engine.Run(a.vm.name, task)
		}
	}
	if !j.unsaved.holdsUp(j.entry.Graph, task.Attempt.Task) {
		run()
		return
	}
	c.config.Store.Queue(store.Together(), func(error) { c.inbox.Put(run) })
	c.config.Store.Hurry()
}
