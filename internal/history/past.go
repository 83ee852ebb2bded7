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
}

// Recall reads the past of a job whose tasks and files cannot have changed, as a service's cannot.
// Failures count only within the run: a new run gives every task that is not done its retries anew.
func Recall(s *store.Store, g *workflow.Graph, run store.Run) (Past, error) {
	p, aborted := Past{Tries: map[workflow.Node]autoscaler.Tries{}}, false
	err := s.Attempts(run.Job, store.AttemptFilter{}, func(a *store.PastAttempt) {
		current, abort := a.Run == run.ID, g.Spec(a.Node).AbortOn
		aborted = aborted || current && abort != nil && abort.Code == a.ExitCode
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
	for n := workflow.Node(0); aborted && int(n) < g.Tasks(); n++ {
		if n != g.Final() {
			p.Failed = append(p.Failed, n) // which leaves those that are done as they are
		}
	}
	return p, err
}
