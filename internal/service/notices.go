package service

import (
	"fmt"
	"math"
	"strings"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/controller"
	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/jobs/units"
	"github.com/spillway/spillway/providers"
)

// mostFailures keeps a fault that every task of a run has from burying all other events.
const mostFailures = 100

// notify turns the controller's news into events and changes of state. It does not wait.
func (s *Service) notify(notice controller.Notice) {
	switch n := notice.(type) {
	case controller.JobAccepted:
		s.update(n.Status.Job, func(j *liveJob) { s.accepted(j, n) })
	case controller.JobEnded:
		s.update(n.Status.Job, func(j *liveJob) { s.ended(j, n.Status) })
	case controller.Replanned:
		s.update(n.Status.Job, func(j *liveJob) {
			if j.replans.allows(n.Why) {
				s.journal.record(jobEvent(j.record.View, client.EventReplanned, n.Why+"; "+outlook(n.Status)), nil, nil)
			}
		})
	case controller.RiskChanged:
		s.journal.record(riskEvent(n.Status), nil, nil)
	case controller.TaskFailed:
		s.update(n.Job, func(j *liveJob) {
			if j.failures++; j.failures <= mostFailures {
				s.journal.record(failureEvent(n, j.failures == mostFailures), nil, nil)
			}
		})
	case controller.VMRequested:
		s.journal.record(vmEvent(client.EventVMStarted, n.About, n.VM, n.Offer, n.Why), nil, nil)
	case controller.VMLost:
		text := strings.TrimSpace(fmt.Sprintf("%s: %s\n%s", n.Cause, n.Detail, n.Console))
		s.journal.record(vmEvent(client.EventVMLost, n.About, n.VM, n.Offer, text), nil, nil)
	case controller.VMReleased:
		if n.Offer.Pool.Paid {
			n.Why += "; it cost " + units.FormatMoney(n.Cost)
		}
		s.journal.record(vmEvent(client.EventVMReleased, n.About, n.VM, n.Offer, n.Why), nil, nil)
	case controller.Warning:
		s.journal.warn(string(n))
	}
}

// update holds the lock throughout, so that a job's views reach the store in order.
func (s *Service) update(id store.JobID, f func(*liveJob)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if j := s.live[id]; j != nil {
		f(j)
	}
}

// accepted quotes a job from its first plan, which takes account of everyone else's work.
func (s *Service) accepted(j *liveJob, n controller.JobAccepted) {
	view := &j.record.View
	if view.State == client.JobRunning {
		return // before a restart
	}
	*view = s.withProgress(*view, n.Status.JobStatus)
	view.State, view.Quote = client.JobRunning, &client.Quote{Finish: view.Finish, Cost: view.Expected}
	if j.unknown > 0 {
		view.Quote.Notes = append(view.Quote.Notes, fmt.Sprintf("the finish is a guess: %d of the %d tasks have no estimate and no earlier run", j.unknown, j.Tasks()))
	}
	text := outlook(n.Status)
	if n.Unmet != nil {
		view.Quote.Notes = append(view.Quote.Notes, "it goes on although "+n.Unmet.Error())
		text += "; it goes on although " + n.Unmet.Error()
	}
	s.journal.record(jobEvent(*view, client.EventAccepted, text), store.SetView(j.record.Run.Job, *view), nil)
	close(j.planned)
}

func (s *Service) ended(j *liveJob, status controller.Status) {
	view, id, unplanned := &j.record.View, j.record.Run.Job, j.record.View.State == client.JobPlanning
	*view = s.withProgress(*view, status.JobStatus)
	view.State, view.Why = client.JobState(status.State), status.Why
	view.Tasks.Skipped, view.Tasks.Waiting = view.Tasks.Skipped+view.Tasks.Waiting, 0
	event := jobEvent(*view, client.EventEnded, describeEnd(*view))
	if status.Refusal != nil {
		view.Why = status.Refusal.Error()
		event.Kind, event.Text = client.EventRefused, view.Why
	}
	s.journal.record(event, store.SetView(id, *view), func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.live, id)
		close(j.ended)
	})
	if s.state.Hurry(); unplanned {
		close(j.planned)
	}
}

func describeEnd(view client.Job) string {
	t := view.Tasks
	text := fmt.Sprintf("%s: %d of %d tasks done", view.State, t.Done, t.Total)
	if t.Failed > 0 {
		text += fmt.Sprintf(", %d failed", t.Failed)
	}
	if view.Spent > 0 {
		text += ", for " + units.FormatMoney(view.Spent)
	}
	if view.Why != "" && view.Why != string(view.State) {
		text += "; " + view.Why
	}
	return text
}

func outlook(s controller.Status) string {
	text := "it has no finish in sight"
	if !math.IsInf(s.Finish, 1) {
		text = "it should finish in " + units.FormatDuration(max(0, s.Finish-s.Now))
	}
	if s.Expected > 0 {
		text += ", for " + units.FormatMoney(s.Expected)
	}
	switch left := s.Goal.Deadline - s.Now; {
	case !s.Goal.HasDeadline():
		return text
	case left < 0:
		return text + "; its deadline has passed"
	default:
		return text + "; its deadline is in " + units.FormatDuration(left)
	}
}

func jobEvent(view client.Job, kind client.EventKind, text string) client.Event {
	return client.Event{Kind: kind, Owner: view.Owner, Job: view.ID, Text: text}
}

func riskEvent(s controller.Status) client.Event {
	kind := client.EventOnTrack
	if s.AtRisk {
		kind = client.EventAtRisk
	}
	return client.Event{Kind: kind, Owner: s.Owner, Job: formatID(s.Job), Text: outlook(s)}
}

func failureEvent(n controller.TaskFailed, last bool) client.Event {
	text := fmt.Sprintf("attempt %d %s", n.Attempt, n.Reason)
	if n.Again {
		text += "; it will be tried again"
	}
	if last {
		text += "; further failures are listed only with the job's tasks"
	}
	return client.Event{Kind: client.EventTaskFailed, Owner: n.Owner, Job: formatID(n.Job), Task: n.Task, Text: text}
}

func vmEvent(kind client.EventKind, about controller.About, vm string, offer *providers.Offer, why string) client.Event {
	text := offer.Pool.Name + " " + offer.Type.Name
	if offer.Spot {
		text += ", spot"
	}
	return client.Event{Kind: kind, Owner: about.Owner, Job: formatID(about.Job), VM: vm, Text: text + ": " + why}
}
