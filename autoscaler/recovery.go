package autoscaler

import (
	"cmp"
	"slices"

	"github.com/spillway/spillway/autoscaler/trace"
	"github.com/spillway/spillway/workflow"
)

// A Past is what a run of a job starts from, as its stored attempts tell it.
type Past struct {
	Done, Failed []workflow.Node
	Tries        map[workflow.Node]Tries
	AbortedBy    *workflow.Node
}

// An Ending is what is stored of an AttemptEnded.
type Ending struct {
	Task     workflow.Node
	Number   int32
	Outcome  trace.Outcome
	Again    bool
	ExitCode int
	// Earlier marks one from an earlier run. A new run gives every task that is not done its retries anew.
	Earlier bool
}

// Add takes a job's endings, oldest first.
func (p *Past) Add(g *workflow.Graph, e Ending) {
	current, abort := !e.Earlier, g.Spec(e.Task).AbortOn
	if current && abort != nil && abort.Code == e.ExitCode && (e.Outcome == trace.Done || e.Outcome == trace.Failed) {
		p.AbortedBy = new(e.Task)
	}
	if e.Outcome == trace.Done && (current || e.Task != g.Final()) {
		p.Done = append(p.Done, e.Task)
		delete(p.Tries, e.Task)
		return
	}
	tries := p.Tries[e.Task]
	tries.All = max(tries.All, e.Number)
	if current && e.Outcome == trace.Failed {
		tries.Failed++
	}
	if p.Tries == nil {
		p.Tries = map[workflow.Node]Tries{}
	}
	p.Tries[e.Task] = tries
	if current && !e.Again && e.Outcome != trace.Canceled {
		p.Failed = append(p.Failed, e.Task)
	}
}

// A Holding is an attempt that a VM says it has, after a restart.
type Holding struct {
	Resumed
	VM int // its index among the survivors
}

// Sift keeps the latest of several attempts at one task, since the others have ended already.
// A task comes before those that followed it, which is the order in which to ask for their results.
func Sift(held []Holding) (standing, ended []Holding) {
	slices.SortStableFunc(held, func(a, b Holding) int { return cmp.Or(cmp.Compare(b.Number, a.Number), cmp.Compare(a.Start, b.Start)) })
	taken := map[Attempt]bool{}
	for _, h := range held {
		if task := (Attempt{Job: h.Job, Task: h.Task}); taken[task] {
			ended = append(ended, h)
		} else {
			taken[task], standing = true, append(standing, h)
		}
	}
	return standing, ended
}
