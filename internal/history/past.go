package history

import (
	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/autoscaler/trace"
	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/workflow"
)

// A Past is what a run of a job starts from.
type Past struct {
	Done, Failed []workflow.Node
	Tries        map[workflow.Node]autoscaler.Tries
	AbortedBy    *workflow.Node
}

// Recall reads the past of a job whose tasks and files cannot have changed, as a service's cannot.
// Failures count only within the run: a new run gives every task that is not done its retries anew.
func Recall(s *store.Store, g *workflow.Graph, run store.Run) (Past, error) {
	p := Past{Tries: map[workflow.Node]autoscaler.Tries{}}
	err := s.Attempts(run.Job, store.AttemptFilter{}, func(a *store.PastAttempt) {
		current, abort := a.Run == run.ID, g.Spec(a.Node).AbortOn
		if current && abort != nil && abort.Code == a.ExitCode && (a.Outcome == trace.Done || a.Outcome == trace.Failed) {
			p.AbortedBy = new(a.Node)
		}
		if a.Outcome == trace.Done && (current || a.Node != g.Final()) {
			p.Done = append(p.Done, a.Node)
			delete(p.Tries, a.Node)
			return
		}
		tries := p.Tries[a.Node]
		tries.All = max(tries.All, a.Number)
		if current && a.Outcome == trace.Failed {
			tries.Failed++
		}
		p.Tries[a.Node] = tries
		if current && !a.Again && a.Outcome != trace.Canceled {
			p.Failed = append(p.Failed, a.Node)
		}
	})
	return p, err
}
