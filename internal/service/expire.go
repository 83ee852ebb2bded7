package service

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/providers/pause"
)

const (
	expireEvery   = time.Hour
	diskLookEvery = time.Second
)

// keepHouse expires what is old, and tells when the disk fails and when it works again.
func (s *Service) keepHouse(ctx context.Context) {
	var expired time.Time
	for failing := false; ; {
		if time.Since(expired) >= min(expireEvery, s.config.Service.KeepJobs) {
			expired = time.Now()
			if err := s.expire(ctx, expired); err != nil && ctx.Err() == nil {
				s.journal.warn("could not expire old jobs: " + err.Error())
			}
		}
		trouble := s.state.Trouble()
		if trouble != nil && !failing {
			s.journal.warn("no new job is taken, and results wait on their VMs: " + trouble.Error())
		} else if trouble == nil && failing {
			s.journal.warn("the state directory can be written again")
		}
		failing = trouble != nil
		if !pause.For(ctx, diskLookEvery) {
			return
		}
	}
}

func (s *Service) expire(ctx context.Context, now time.Time) error {
	release, err := s.state.HoldFiles(ctx)
	if err != nil {
		return err
	}
	defer release()
	cutoff := now.Add(-s.config.Service.KeepJobs)
	old, err := s.state.Submissions(store.SubmissionFilter{EndedBefore: cutoff})
	for _, was := range old {
		err = errors.Join(err, s.change(ctx, was.View.ID, func(sub store.Submission, _ *liveJob) error {
			if sub.Run.ID != was.Run.ID {
				return nil // it has just been retried
			}
			if wanted, err := s.stillWanted(sub, cutoff); wanted || err != nil {
				return err
			}
			s.log.Info("job.expired", "user", sub.View.Owner, "job", sub.View.ID)
			return s.state.Expire(sub.Run.Job)
		}))
	}
	return errors.Join(err, s.state.Commit(store.Prune(now.Add(-limitWindow), cutoff)), s.depot.Expire(ctx, now))
}

// stillWanted reports whether the service may hold the only copy of a job's outputs, or did until after a time.
func (s *Service) stillWanted(sub store.Submission, cutoff time.Time) (bool, error) {
	if released := sub.View.Released; !released.IsZero() {
		return released.After(cutoff), nil
	}
	outputs, _, err := s.depot.Outputs(sub.Run.Job, "", 1, true)
	return len(outputs) > 0, err
}

// Release implements api.Backend.
func (s *Service) Release(ctx context.Context, id string) (client.Job, error) {
	err := s.change(ctx, id, func(sub store.Submission, j *liveJob) error {
		if j != nil {
			return client.Errorf(client.Conflict, "job %s has not ended", id)
		}
		sub.View.Released = cmp.Or(sub.View.Released, time.Now())
		return s.state.Commit(store.SetView(sub.Run.Job, sub.View))
	})
	if err != nil {
		return client.Job{}, err
	}
	return s.Job(ctx, id)
}
