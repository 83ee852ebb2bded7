package service

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/client/manifest"
	"github.com/spillway/spillway/internal/controller"
	"github.com/spillway/spillway/internal/service/api"
	"github.com/spillway/spillway/internal/staging"
	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/workflow"
)

// Outputs implements api.Backend. Its cursor is a path, encoded since that need not be text.
func (s *Service) Outputs(_ context.Context, job string, q client.OutputQuery) (page client.Page[client.File], err error) {
	sub, _, err := s.find(job)
	if err != nil {
		return page, err
	}
	after, err := base64.RawURLEncoding.DecodeString(q.Cursor)
	if err != nil {
		return page, api.BadCursor(q.Paging)
	}
	files, next, err := s.depot.Outputs(sub.Run.Job, string(after), q.Limit, q.All)
	return client.Page[client.File]{Items: files, Next: base64.RawURLEncoding.EncodeToString([]byte(next))}, err
}

// Output implements api.Backend.
func (s *Service) Output(ctx context.Context, job string, hash manifest.Hash) (io.ReadCloser, int64, error) {
	sub, _, err := s.find(job)
	if err != nil {
		return nil, 0, err
	}
	content, size, err := s.depot.Read(ctx, sub.Run.Job, hash, s.payer(ctx, job))
	if errors.Is(err, staging.ErrNoSuchOutput) {
		err = client.Errorf(client.NotFound, "%v", err)
	} else if staging.IsShortfall(err) {
		err = client.Errorf(client.CannotMeet, "%v: raise it with spillway amend %s --budget, and fetch again", err, job)
	}
	return content, size, err
}

// payer charges a job for what is fetched: through the controller while that has it, and then on its record.
func (s *Service) payer(ctx context.Context, job string) staging.Payer {
	return func(cargo autoscaler.Cargo, cost float64, record store.Change) error {
		return s.change(ctx, job, func(sub store.Submission, j *liveJob) error {
			if j != nil {
				if err := s.await(ctx, s.controller.Restored()); err != nil {
					return err
				}
				if err := s.controller.Payer(j.run)(cargo, cost, record); !errors.Is(err, staging.ErrNotLive) {
					return err
				}
				if err := s.await(ctx, j.ended); err != nil {
					return err
				}
			}
			budget := *cmp.Or(sub.View.Budget, new(0.0))
			if sub.View.State.Ended() { // so what is left of its budget is no longer set aside under its owner's limit
				left, err := s.allowance(&sub)
				if err != nil {
					return err
				}
				budget = min(budget, left)
			}
			return s.depot.Within(sub.Run.Job, budget)(cargo, cost, record)
		})
	}
}

func (s *Service) logFile(run int32, task string, n workflow.Node, number int32) string {
	return controller.LogFile(s.state.Logs(run), task, autoscaler.Attempt{Task: n, Number: number})
}

// Log implements api.Backend.
func (s *Service) Log(_ context.Context, job string, q client.LogQuery) (log client.Log, err error) {
	j, err := s.open(job)
	if err != nil {
		return log, err
	}
	n, task, err := s.task(j, q.Task)
	if err != nil {
		return log, err
	} else if q.Attempt > task.Attempts {
		return log, client.Errorf(client.NotFound, "task %q has had %d attempts", q.Task, task.Attempts)
	}
	log = client.Log{Task: q.Task, Attempt: cmp.Or(q.Attempt, task.Attempts), Offset: q.Offset}
	run, over := j.record.Run.ID, j.live == nil || task.State == client.TaskSkipped
	err = s.state.Attempts(j.record.Run.Job, store.AttemptFilter{From: n, To: n + 1}, func(a *store.PastAttempt) {
		if int(a.Number) == log.Attempt {
			run, over = a.Run, true
		}
	})
	if err == nil {
		err = readChunk(s.logFile(run, q.Task, n, int32(log.Attempt)), &log)
	}
	log.Complete = over && log.Offset+int64(len(log.Data)) >= log.Size
	return log, err
}

// readChunk leaves a log empty if it has no file, which an attempt that printed nothing lacks.
func readChunk(path string, log *client.Log) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	if log.Size, err = file.Seek(0, io.SeekEnd); err != nil {
		return err
	}
	log.Data, err = io.ReadAll(io.NewSectionReader(file, log.Offset, min(max(0, log.Size-log.Offset), client.MaxLogChunk)))
	return err
}
