package controller

import (
	"slices"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/autoscaler/trace"
	"github.com/spillway/spillway/internal/engines"
	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/workflow"
)

// unsaved holds, by node, the results on their way to the disk. A barrier has those behind it.
type unsaved map[workflow.Node]pending

type pending struct {
	count int
	// witness is a VM that holds them all, if they are plain successes. After a crash it reports
	// them together with whatever it has begun since, so its own tasks need not wait for them.
	witness *vm
}

func (u unsaved) add(g *workflow.Graph, n workflow.Node, count int, witness *vm) {
	p, known := u[n]
	if known && p.witness != witness {
		witness = nil
	}
	if u[n] = (pending{p.count + count, witness}); u[n].count == 0 {
		delete(u, n)
	}
	for _, child := range g.Children(n) {
		if g.IsBarrier(child.Node) {
			u.add(g, child.Node, count, witness)
		}
	}
}

// holdsUp reports whether a task on v follows from a result that a crash could lose while v lives on.
func (u unsaved) holdsUp(g *workflow.Graph, n workflow.Node, v *vm) bool {
	return len(u) > 0 && (u[n].count > 0 || slices.ContainsFunc(g.Parents(n), func(parent workflow.Edge) bool {
		p, known := u[parent.Node]
		return known && p.witness != v
	}))
}

// witnessOf returns an attempt's VM if its end tells the tasks after it nothing but that they may start.
func witnessOf(a *attempt, outcome trace.Outcome) *vm {
	if outcome != trace.Done || a.result == nil || a.result.HandedIn || a.task.AbortOn != nil {
		return nil
	}
	return a.vm
}

// saveResult lets a VM forget a result only when it is on disk.
func (c *Controller) saveResult(j *Job, ended autoscaler.AttemptEnded, a *attempt, change store.Change) {
	g, id, v, witness := j.entry.Graph, ended.Attempt, a.vm, witnessOf(a, ended.Outcome)
	if c.config.Lasting {
		j.unsaved.add(g, id.Task, 1, witness)
	}
	c.config.Store.Queue(change, func(err error) {
		if c.check(err); err == nil {
			v.drop(id)
		}
		if c.config.Lasting {
			c.inbox.Put(func() { j.unsaved.add(g, id.Task, -1, witness) })
		}
	})
}

// dispatch waits for the disk only if the task follows from a result that is not yet there. So a
// lasting controller never finds an attempt under way whose parents, or whose last try, it has no word of.
func (c *Controller) dispatch(j *Job, a *attempt, task *engines.Task) {
	run := func() {
		if c.attempts[task.Attempt] == a {
			a.vm.pool.Engine.Run(a.vm.name, task)
		}
	}
	if !j.unsaved.holdsUp(j.entry.Graph, task.Attempt.Task, a.vm) {
		run()
		return
	}
	c.config.Store.Queue(store.Together(), func(error) { c.inbox.Put(run) })
	c.config.Store.Hurry()
}
