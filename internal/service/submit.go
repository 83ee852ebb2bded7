package service

import (
	"cmp"
	"context"
	"time"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/client/manifest"
	"github.com/spillway/spillway/internal/service/api"
	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/sla"
	"github.com/spillway/spillway/workflow"
)

// Submit implements api.Backend. A job is on disk before it is planned, so a caller who never
// hears the answer finds it again by its key.
func (s *Service) Submit(ctx context.Context, request *api.Submission) (client.Job, error) {
	id, err := s.enter(ctx, request)
	if err != nil {
		return client.Job{}, tell(err)
	}
	return s.oncePlanned(ctx, id)
}

func (s *Service) enter(ctx context.Context, request *api.Submission) (id string, err error) {
	owner, job, inputs := request.User.Name, request.Job, request.Inputs
	unlock, err := s.lockOwner(ctx, owner)
	if err != nil {
		return "", err
	}
	defer unlock()
	if id, err := s.repeated(request); id != "" || err != nil {
		return id, err
	}
	if err := s.depot.Check(owner, job, inputs); err != nil {
		return "", err
	}
	g, err := link(job, inputs)
	if err != nil {
		return "", err
	}
	sub := store.Submission{
		Admin: request.User.IsAdmin(), BestEffort: request.BestEffort, Key: request.Key, Digest: request.Digest,
		View: client.Job{Name: job.Name, Owner: owner, Submitted: time.Now(), Policy: string(cmp.Or(job.Terms.Policy, sla.Cost))},
	}
	if err := s.settleTerms(&sub, g.Job(), job.Terms, sub.View.Submitted); err != nil {
		return "", err
	}
	if sub.Run.Job, err = s.state.ReserveJob(); err != nil {
		return "", err
	}
	attach, err := s.depot.Attach(sub.Run.Job, owner, inputs)
	if err != nil {
		return "", err
	}
	sub.View.ID = formatID(sub.Run.Job)
	return sub.View.ID, s.launch(&sub, g, sub.View.Submitted, store.Together(attach, store.AddDocument(sub.Run.Job, request.Text)))
}

// repeated returns the id of the job that an earlier request with the same key made, or "".
func (s *Service) repeated(request *api.Submission) (id string, err error) {
	if request.Key == "" {
		return "", nil
	}
	earlier, err := s.state.Submissions(store.SubmissionFilter{Owner: request.User.Name, Key: request.Key})
	switch {
	case err != nil || len(earlier) == 0:
		return "", err
	case earlier[0].Digest != request.Digest:
		return "", client.Errorf(client.Conflict, "this idempotency key was used for job %s, which is a different job", earlier[0].View.ID)
	}
	return earlier[0].View.ID, nil
}

// link builds a job's graph from nothing but what is stored, so its nodes mean the same after a restart.
func link(job *jobs.Job, inputs manifest.Manifest) (*workflow.Graph, error) {
	g, err := workflow.Build(job, workflow.WithDisk(inputs.Sizes()))
	if err != nil {
		return nil, err
	}
	if obstacles := g.Obstacles(); len(obstacles) > 0 {
		return nil, obstacles[0]
	}
	return g, nil
}

// launch records a new run of a job, together with another change, and has it planned.
func (s *Service) launch(sub *store.Submission, g *workflow.Graph, began time.Time, with store.Change) error {
	view := &sub.View
	view.State, view.Why, view.Finish, view.Released, view.AtRisk = client.JobPlanning, "", time.Time{}, time.Time{}, false
	view.Tasks = client.TaskCounts{Total: g.Tasks(), Done: view.Tasks.Done, Waiting: g.Tasks() - view.Tasks.Done}
	if err := s.state.Commit(store.Together(with, s.state.AddRun(sub))); err != nil {
		return err
	}
	j, err := s.enliven(*sub, g, began)
	if err != nil {
		s.giveUp(*sub, err)
		return err
	}
	s.controller.Admit(j.run)
	return nil
}

// oncePlanned returns a job when it has been accepted or refused.
func (s *Service) oncePlanned(ctx context.Context, id string) (client.Job, error) {
	_, j, err := s.find(id)
	if err == nil && j != nil {
		if err = s.await(ctx, j.planned); err == nil {
			_ = s.state.Flush() // the job itself is on disk, and the verdict will follow it
		}
	}
	if err != nil {
		return client.Job{}, err
	}
	return s.Job(ctx, id)
}
