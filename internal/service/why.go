package service

import (
	"context"
	"fmt"
	"strings"

	"github.com/spillway/spillway/autoscaler/steward"
	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/controller"
	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/jobs/units"
	"github.com/spillway/spillway/workflow"
)

// Why implements api.Backend.
func (s *Service) Why(ctx context.Context, id, task string) ([]string, error) {
	if task != "" {
		return s.whyTask(id, task)
	}
	sub, j, err := s.find(id)
	if err != nil {
		return nil, err
	}
	var lines []string
	if j != nil {
		lines = s.controller.Why(j.run, workflow.None)
		if err := s.Ready(ctx); err != nil {
			lines = append(lines, sentence("it is held up: "+err.Error()))
		}
	}
	if len(lines) == 0 {
		lines = whyEnded(viewStored(sub))
	}
	rentals, err := s.state.StartedFor(sub.Run.Job)
	if viewStored(sub).State.Ended() {
		lines = append(lines, whyPrivate(rentals)...)
	}
	return append(lines, whyPaid(rentals)...), err
}

func whyEnded(view client.Job) []string {
	if !view.State.Ended() {
		return []string{"It is being planned."}
	}
	lines := []string{sentence("it has ended as " + describeEnd(view))}
	if late := view.Finish.Sub(view.Deadline).Seconds(); view.State == client.JobDone && !view.Deadline.IsZero() {
		side := "after"
		if late <= 0 {
			side, late = "before", -late
		}
		lines = append(lines, fmt.Sprintf("It finished %s %s its deadline.", units.FormatDuration(late), side))
	}
	return lines
}

func whyPrivate(rentals []store.Rental) []string {
	var decisions []steward.Decision
	for _, r := range rentals {
		decisions = append(decisions, steward.DecisionIn(r.Why))
	}
	return steward.TellRungs("had", decisions)
}

// whyPaid gives the reason for each paid VM that was started for a job.
func whyPaid(rentals []store.Rental) (lines []string) {
	for _, r := range rentals {
		if r.Cost > 0 {
			lines = append(lines, fmt.Sprintf("Paid VM %s was started (%s %s, %s committed): %s.",
				controller.VMLabel(r.Name), r.Pool, r.Type, units.FormatMoney(r.Cost), r.Why))
		}
	}
	return lines
}

func (s *Service) whyTask(id, task string) ([]string, error) {
	j, err := s.open(id)
	if err != nil {
		return nil, err
	}
	n, t, err := s.task(j, task)
	if err != nil {
		return nil, err
	}
	var lines []string
	if j.live != nil && t.State != client.TaskDone {
		lines = s.controller.Why(j.live.run, n)
	}
	switch {
	case len(lines) > 0:
	case t.State == client.TaskDone:
		lines = []string{fmt.Sprintf("It is done: it took %s on %s.", units.FormatDuration(t.End.Sub(t.Start).Seconds()), t.VM)}
	case t.State == client.TaskFailed:
		lines = []string{"It has failed, and has no retries left."}
	case t.State == client.TaskSkipped:
		lines = []string{sentence("it was not done, since a task before it failed or its job ended early. The job has ended as " + describeEnd(j.record.View))}
	default:
		lines = []string{"It waits for its job to be planned."}
	}
	if t.Reason != "" {
		lines = append(lines, sentence("its last attempt "+t.Reason))
	}
	return lines, nil
}

// sentence needs a clause that starts with an ASCII letter.
func sentence(clause string) string { return strings.ToUpper(clause[:1]) + clause[1:] + "." }
