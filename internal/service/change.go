package service

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"time"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/controller"
	"github.com/spillway/spillway/internal/service/api"
	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/jobs/units"
)

// change calls f with a job as it stands once no one else can change its owner's.
func (s *Service) change(ctx context.Context, id string, f func(store.Submission, *liveJob) error) error {
	sub, _, err := s.find(id)
	if err != nil {
		return err
	}
	unlock, err := s.lockOwner(ctx, sub.View.Owner)
	if err != nil {
		return err
	}
	defer unlock()
	sub, j, err := s.find(id)
	if err != nil {
		return err
	}
	return tell(f(sub, j))
}

// Cancel implements api.Backend. It stops the job even if the disk is full, since that saves money.
func (s *Service) Cancel(ctx context.Context, id string) (client.Job, error) {
	err := s.change(ctx, id, func(_ store.Submission, j *liveJob) error {
		if j == nil {
			return nil
		}
		s.controller.Cancel(j.run)
		return s.awaitEndOnRecord(ctx, id, j)
	})
	if err != nil {
		return client.Job{}, err
	}
	return s.Job(ctx, id)
}

func (s *Service) awaitEndOnRecord(ctx context.Context, id string, j *liveJob) error {
	if s.state.Flush() != nil {
		return client.Errorf(client.Unavailable, "job %s has been stopped, but that is not yet on record: %v", id, store.ErrDisk)
	}
	return s.await(ctx, j.ended)
}

// Retry implements api.Backend. If the deadline has passed and was written as a span, that begins again.
func (s *Service) Retry(ctx context.Context, id string, a api.Amendment) (client.Job, error) {
	now := time.Now()
	err := s.change(ctx, id, func(sub store.Submission, j *liveJob) error {
		if j != nil {
			return client.Errorf(client.Conflict, "job %s has not ended", id)
		} else if sub.View.State == client.JobDone {
			return client.Errorf(client.Conflict, "job %s is done, and has nothing to retry", id)
		}
		g, err := s.outlineOf(sub, nil)
		if err != nil {
			return err
		}
		sub.Admin = sub.Admin && a.ByAdmin // its owner may have lost the role
		terms := termsOf(sub.View)
		if written := g.Job().Terms.Deadline; written.After > 0 && !sub.View.Deadline.IsZero() && sub.View.Deadline.Before(now) {
			terms.Deadline = written
		}
		if err := s.settleTerms(&sub, g.Job(), a.Apply(terms), now); err != nil {
			return err
		}
		return s.launch(&sub, g.Graph, now, store.Together())
	})
	if err != nil {
		return client.Job{}, err
	}
	return s.oncePlanned(ctx, id)
}

// Amend implements api.Backend. New terms are never refused for being out of reach: the reply then says that they are.
func (s *Service) Amend(ctx context.Context, id string, a api.Amendment) (client.Job, error) {
	asked := time.Now()
	var amended *controller.Amendment
	over := client.Errorf(client.Conflict, "job %s has ended: retry it with the new terms", id)
	err := s.change(ctx, id, func(sub store.Submission, j *liveJob) (err error) {
		if j == nil {
			if a.Budget != nil && a.Deadline == nil {
				return s.rebudget(sub, a.Budget)
			}
			return over
		}
		if err := cmp.Or(s.state.Trouble(), s.settleTerms(&sub, j.Job(), a.Apply(termsOf(sub.View)), time.Now())); err != nil {
			return err
		}
		terms := termsOf(sub.View)
		terms.MinMIPS = j.Job().Terms.MinMIPS
		if amended, err = s.controller.Amend(j.run, terms, asked, func(committed float64) error { return covers(a.Budget, committed) }); amended == nil {
			return cmp.Or[error](err, over)
		}
		s.mu.Lock()
		view := &j.record.View
		view.Deadline, view.Budget = sub.View.Deadline, sub.View.Budget
		s.journal.record(jobEvent(*view, client.EventAmended, describeTerms(*view)), store.SetView(sub.Run.Job, *view), nil)
		s.mu.Unlock()
		return s.state.Flush()
	})
	switch {
	case err != nil:
		return client.Job{}, err
	case amended == nil:
		return s.Job(ctx, id)
	}
	return s.onceReplanned(ctx, id, amended)
}

// onceReplanned returns a job when it has a plan for its new terms, or has ended. The owner's lock must
// be free, so that a long search holds up no cancellation.
func (s *Service) onceReplanned(ctx context.Context, id string, amended *controller.Amendment) (client.Job, error) {
	if err := s.await(ctx, amended.Answered); err != nil {
		return client.Job{}, client.Errorf(client.Unavailable, "job %s has the new terms, but no forecast for them yet: %v", id, err)
	}
	sub, j, err := s.find(id)
	if j != nil && sub.View.State.Ended() {
		err = s.awaitEndOnRecord(ctx, id, j)
	}
	if err != nil {
		return client.Job{}, err
	}
	job, err := s.Job(ctx, id)
	switch {
	case job.State == client.JobRefused || job.State == client.JobOverBudget:
		job.Unmet = job.Why
	case amended.Unmet != nil && !job.State.Ended():
		job.Unmet = amended.Unmet.Error()
	}
	return job, err
}

// rebudget gives an ended job the money to have its outputs fetched.
func (s *Service) rebudget(sub store.Submission, budget *float64) error {
	g, err := s.outlineOf(sub, nil)
	if err != nil {
		return err
	}
	terms := termsOf(sub.View)
	terms.Budget = budget
	if err := cmp.Or(s.state.Trouble(), covers(budget, sub.Run.Spent), s.settleTerms(&sub, g.Job(), terms, time.Now())); err != nil {
		return err
	}
	s.journal.record(jobEvent(sub.View, client.EventAmended, describeTerms(sub.View)), store.SetView(sub.Run.Job, sub.View), nil)
	return s.state.Flush()
}

// covers refuses a new budget that would be no cap, since more than that is gone already.
func covers(budget *float64, committed float64) error {
	if budget == nil || *budget >= committed-moneySlack {
		return nil
	}
	return client.Errorf(client.CannotMeet, "a budget of %s is less than the %s that the job has spent, or committed to running tasks: "+
		"give at least that, or cancel the job", units.FormatMoney(*budget), units.FormatMoney(math.Ceil(committed*100-moneySlack)/100))
}

func describeTerms(view client.Job) string {
	deadline, budget := "no deadline", "no budget"
	if !view.Deadline.IsZero() {
		deadline = "a deadline of " + view.Deadline.Format(time.RFC3339)
	}
	if view.Budget != nil {
		budget = "a budget of " + units.FormatMoney(*view.Budget)
	}
	return fmt.Sprintf("it now has %s and %s", deadline, budget)
}
