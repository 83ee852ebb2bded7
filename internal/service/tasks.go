package service

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/autoscaler/trace"
	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/controller"
	"github.com/spillway/spillway/internal/service/api"
	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/workflow"
)

// widestStride bounds how many tasks are looked at in one go, and so how long the controller is held up.
const widestStride = 16_384

var taskStates = [...]client.TaskState{
	plan.Waiting: client.TaskWaiting, plan.Running: client.TaskRunning, plan.Done: client.TaskDone,
	plan.Failed: client.TaskFailed, plan.Skipped: client.TaskSkipped,
}

// An opened job is one whose tasks are being asked about.
type opened struct {
	*outline
	record store.Submission
	live   *liveJob // nil if it has ended
}

func (s *Service) open(id string) (j opened, err error) {
	if j.record, j.live, err = s.find(id); err == nil {
		j.outline, err = s.outlineOf(j.record, j.live)
	}
	return j, err
}

// Tasks implements api.Backend. Its cursor is a node.
func (s *Service) Tasks(ctx context.Context, job string, q client.TaskQuery) (page client.Page[client.Task], err error) {
	j, err := s.open(job)
	cursor, malformed := api.NumberedCursor(q.Paging)
	if err := cmp.Or(err, malformed); err != nil {
		return page, err
	}
	end := workflow.Node(j.Tasks())
	for from, stride := workflow.Node(min(cursor, int64(end))), workflow.Node(q.Limit+1); from < end; stride = min(2*stride, widestStride) {
		tasks, err := s.tasks(j, from, min(from+stride, end), q.State)
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return page, err
		}
		for i, t := range tasks {
			n := from + workflow.Node(i)
			if q.State != "" && t.State != q.State || !strings.HasPrefix(j.ID(n), q.Prefix) {
				continue
			}
			if len(page.Items) == q.Limit {
				page.Next = strconv.Itoa(int(n))
				return page, nil
			}
			t.ID, t.Run = j.ID(n), j.Task(n).Run
			page.Items = append(page.Items, t)
		}
		from += stride
	}
	return page, nil
}

// tasks returns the states of some tasks, without their ids and commands. If a state is given,
// only that much is told of those in another.
func (s *Service) tasks(j opened, from, to workflow.Node, wanted client.TaskState) ([]client.Task, error) {
	current, ended := s.liveTasks(j, from, to)
	tasks, rest := make([]client.Task, to-from), client.TaskWaiting
	if ended {
		rest = client.TaskSkipped
	}
	for i := range tasks {
		tasks[i].State = rest
	}
	matches := func(t controller.Task) bool { return taskStates[t.State] == wanted }
	if wanted == "" || current == nil || slices.ContainsFunc(current, matches) {
		if j.live != nil { // the store must not lag what the controller has just said
			_ = s.state.Flush() // with a full disk, what is there will have to do
		}
		err := s.state.Attempts(j.record.Run.Job, store.AttemptFilter{From: from, To: to}, func(a *store.PastAttempt) {
			t := &tasks[a.Node-from]
			*t = client.Task{
				State: rest, Attempts: int(a.Number), VM: controller.VMLabel(a.VM), Start: a.Started, End: a.Started.Add(a.Elapsed), Reason: a.Reason,
			}
			if a.Outcome == trace.Done {
				t.State = client.TaskDone
			} else if a.Outcome == trace.Failed && ended && !a.Again || a.Outcome == trace.Lost && !a.Again {
				t.State = client.TaskFailed
			}
		})
		if err != nil {
			return nil, err
		}
	}
	for i, now := range current {
		t := &tasks[i]
		if state := taskStates[now.State]; state != t.State || now.State <= plan.Running {
			t.State, t.Attempts = state, max(t.Attempts, now.Attempts)
			if now.State != plan.Skipped && now.VM != plan.NoVM {
				t.VM, t.Start, t.End = now.Label, s.controller.Time(now.Start), s.controller.Time(now.End)
			}
		}
	}
	return tasks, nil
}

// liveTasks returns nil unless the controller has the job. It may have let go since the job was
// opened, so whether the job has ended is looked up afterwards.
func (s *Service) liveTasks(j opened, from, to workflow.Node) (current []controller.Task, ended bool) {
	if j.live == nil {
		return nil, j.record.View.State.Ended()
	}
	current = s.controller.Tasks(j.live.run, from, to)
	s.mu.Lock()
	defer s.mu.Unlock()
	return current, j.live.record.View.State.Ended()
}

// task finds one task by its id.
func (s *Service) task(j opened, id string) (workflow.Node, client.Task, error) {
	n, err := j.node(id)
	if err != nil {
		return n, client.Task{}, err
	}
	tasks, err := s.tasks(j, n, n+1, "")
	if err != nil {
		return n, client.Task{}, err
	}
	return n, tasks[0], nil
}

// Attempts implements api.Backend.
func (s *Service) Attempts(_ context.Context, job string, q client.AttemptQuery) (page client.Page[client.Attempt], err error) {
	sub, j, err := s.find(job)
	after, malformed := api.NumberedCursor(q.Paging)
	if err := cmp.Or(err, malformed); err != nil {
		return page, err
	}
	filter := store.AttemptFilter{After: after, Limit: q.Limit + 1}
	if q.Task != "" {
		o, err := s.outlineOf(sub, j)
		if err != nil {
			return page, err
		}
		if filter.From, err = o.node(q.Task); err != nil {
			return page, err
		}
		filter.To = filter.From + 1
	}
	err = s.state.Attempts(sub.Run.Job, filter, func(a *store.PastAttempt) {
		if len(page.Items) == q.Limit {
			page.Next = strconv.FormatInt(page.Items[q.Limit-1].Seq, 10)
			return
		}
		attempt := client.Attempt{
			Seq: a.Seq, Task: a.Task, Number: int(a.Number), VM: controller.VMLabel(a.VM),
			Start: a.Started, End: a.Started.Add(a.Elapsed), Outcome: string(a.Outcome), ExitCode: a.ExitCode,
		}
		if log, err := os.Stat(s.logFile(a.Run, a.Task, a.Node, a.Number)); err == nil {
			attempt.LogBytes = log.Size()
		}
		page.Items = append(page.Items, attempt)
	})
	return page, err
}
