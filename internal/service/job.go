package service

import (
	"context"
	"maps"
	"strconv"
	"time"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/controller"
	"github.com/spillway/spillway/internal/service/api"
	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/internal/store/history"
	"github.com/spillway/spillway/simulator"
	"github.com/spillway/spillway/sla"
	"github.com/spillway/spillway/workflow"
)

// A liveJob is a job from when its run is on disk until its end is.
type liveJob struct {
	*outline
	run     *controller.Job
	unknown int           // tasks of whose runtimes nothing is known
	planned chan struct{} // closed when it is accepted, or has ended
	ended   chan struct{}

	// The rest is under the Service's lock.
	record   store.Submission
	failures int // that have made events
	replans  hush
}

// enliven readies a job's run for the controller. Times that the job states count from began.
func (s *Service) enliven(sub store.Submission, g *workflow.Graph, began time.Time) (*liveJob, error) {
	past, err := history.Recall(s.state, g, sub.Run)
	if err != nil {
		return nil, err
	}
	files, err := s.depot.Job(sub.Run.Job, sub.View.Owner, g)
	if err != nil {
		return nil, err
	}
	if sub.View.Egress, err = s.state.Egress(sub.Run.Job); err != nil {
		return nil, err
	}
	if sub.View.Budget == nil && s.mayPay(&sub) {
		sub.View.Budget = new(0.0) // a paid pool has been added since it was accepted
	}
	terms := termsOf(sub.View)
	terms.MinMIPS, sub.View.Tasks = g.Job().Terms.MinMIPS, countTasks(autoscaler.JobStatus{Tasks: g.Tasks(), Done: len(past.Done)})
	j := &liveJob{
		outline: &outline{Graph: g}, record: sub, replans: hush{},
		planned: make(chan struct{}), ended: make(chan struct{}),
	}
	accepted := sub.View.State == client.JobRunning
	if accepted {
		close(j.planned)
	}
	j.run, err = s.controller.Prepare(controller.Entry{
		Run: sub.Run, Graph: g, Past: past, Terms: terms, Submitted: began, Files: files, Egress: sub.View.Egress,
		BestEffort: sub.BestEffort, Accepted: accepted, Owner: sub.View.Owner, Barred: s.barredJob(&sub),
	})
	if err != nil {
		return nil, err
	}
	j.unknown = simulator.Unknown(g, j.run.Lessons())
	s.mu.Lock()
	defer s.mu.Unlock()
	s.live[sub.Run.Job] = j
	return j, nil
}

// giveUp ends a job on record that cannot be given to the controller.
func (s *Service) giveUp(sub store.Submission, cause error) {
	sub.View.State, sub.View.Why, sub.View.Finish = client.JobFailed, "it could not be started: "+cause.Error(), time.Now()
	s.journal.record(jobEvent(sub.View, client.EventEnded, sub.View.Why), store.SetView(sub.Run.Job, sub.View), nil)
}

func termsOf(view client.Job) sla.Terms {
	return sla.Terms{Policy: sla.Policy(view.Policy), Deadline: sla.Deadline{At: view.Deadline}, Budget: view.Budget}
}

func countTasks(p autoscaler.JobStatus) client.TaskCounts {
	return client.TaskCounts{
		Total: p.Tasks, Running: p.Running, Done: p.Done, Failed: p.Failed, Skipped: p.Skipped,
		Waiting: p.Tasks - p.Running - p.Done - p.Failed - p.Skipped,
	}
}

func (s *Service) withProgress(view client.Job, p autoscaler.JobStatus) client.Job {
	view.Tasks, view.Finish, view.AtRisk = countTasks(p), s.controller.Time(p.Finish), p.AtRisk
	view.Spent, view.Egress, view.Expected = p.Spent, p.Egress, p.Expected
	return view
}

// viewLive shows a job as running until its end is on disk.
func (s *Service) viewLive(j *liveJob) client.Job {
	s.mu.Lock()
	view := j.record.View
	s.mu.Unlock()
	if view.State.Ended() {
		view.State, view.Why = client.JobRunning, ""
	} else if p := j.run.Progress(); p != nil {
		view = s.withProgress(view, *p)
	}
	return view
}

// viewStored takes the bill from the ledger, since a job's last VMs may be settled after its end.
func viewStored(sub store.Submission) client.Job {
	sub.View.Spent, sub.View.Expected = sub.Run.Spent, sub.Run.Spent
	return sub.View
}

func (s *Service) liveJob(id store.JobID) *liveJob {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.live[id]
}

func (s *Service) liveJobs() map[store.JobID]*liveJob {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.live)
}

// find returns a job's record and, if it is live, the job.
func (s *Service) find(id string) (store.Submission, *liveJob, error) {
	unknown := client.Errorf(client.NotFound, "there is no job %q", id)
	number, err := strconv.ParseInt(id, 10, 64)
	if err != nil || number < 1 || formatID(store.JobID(number)) != id {
		return store.Submission{}, nil, unknown
	}
	if j := s.liveJob(store.JobID(number)); j != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		return j.record, j, nil
	}
	found, err := s.state.Submissions(store.SubmissionFilter{Job: store.JobID(number)})
	if err != nil {
		return store.Submission{}, nil, err
	} else if len(found) == 0 {
		return store.Submission{}, nil, unknown
	}
	return found[0], nil, nil
}

func formatID(job store.JobID) string {
	if job == 0 {
		return ""
	}
	return strconv.FormatInt(int64(job), 10)
}

func (s *Service) view(sub store.Submission, j *liveJob) client.Job {
	if j != nil {
		return s.viewLive(j)
	}
	return viewStored(sub)
}

// Job implements api.Backend.
func (s *Service) Job(_ context.Context, id string) (client.Job, error) {
	sub, j, err := s.find(id)
	return s.view(sub, j), err
}

// Ended implements api.Backend.
func (s *Service) Ended(id string) <-chan struct{} {
	number, _ := strconv.ParseInt(id, 10, 64) // Job has passed it
	if j := s.liveJob(store.JobID(number)); j != nil {
		return j.ended
	}
	ended := make(chan struct{})
	close(ended)
	return ended
}

// Jobs implements api.Backend.
func (s *Service) Jobs(_ context.Context, q client.JobQuery) (page client.Page[client.Job], err error) {
	before, err := api.NumberedCursor(q.Paging)
	if err != nil {
		return page, err
	}
	live := s.liveJobs()
	found, err := s.state.Submissions(store.SubmissionFilter{Before: store.JobID(before), Owner: q.Owner, State: q.State, Limit: q.Limit + 1})
	if len(found) > q.Limit {
		found = found[:q.Limit]
		page.Next = found[q.Limit-1].View.ID
	}
	for _, sub := range found {
		if sub.View.State.Ended() {
			delete(live, sub.Run.Job)
		}
		page.Items = append(page.Items, s.view(sub, live[sub.Run.Job]))
	}
	return page, err
}
