package history

import (
	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/workflow"
)

// Recall reads the past of a job whose tasks and files cannot have changed, as a service's cannot.
func Recall(s *store.Store, g *workflow.Graph, run store.Run) (p autoscaler.Past, err error) {
	err = s.Attempts(run.Job, store.AttemptFilter{}, func(a *store.PastAttempt) {
		p.Add(g, autoscaler.Ending{Task: a.Node, Number: a.Number, Outcome: a.Outcome, Again: a.Again, ExitCode: a.ExitCode, Earlier: a.Run != run.ID})
	})
	return p, err
}
