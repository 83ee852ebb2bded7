package api

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/display/report/timeline"
	"github.com/spillway/spillway/jobs/formats/jobfile"
	"github.com/spillway/spillway/jobs/units"
)

func (h *handlers) addJobs() {
	add(h, route{
		id: "submit-job", method: http.MethodPost, path: "/jobs", summary: "Submit a job, whose state tells whether it was refused",
		audited: true, class: submission, status: http.StatusCreated,
	}, h.submit)
	add(h, route{id: "list-jobs", method: http.MethodGet, path: "/jobs", summary: "List jobs, newest first"}, h.listJobs)
	add(h, route{id: "get-job", method: http.MethodGet, path: "/jobs/{id}", summary: "Get a job's progress, risk and bill"},
		ofJob(h, func(_ context.Context, job client.Job, _ *JobPath) (client.Job, error) { return job, nil }))
	add(h, route{
		id: "wait-for-job", method: http.MethodGet, path: "/jobs/{id}/wait", summary: "Get a job once it has ended, or the time is up",
		class: lasting,
	}, ofJob(h, h.wait))
	add(h, route{id: "amend-job", method: http.MethodPatch, path: "/jobs/{id}", summary: "Change a live job's deadline or budget", audited: true},
		ofJob(h, amending(h.backend.Amend)))
	add(h, route{id: "retry-job", method: http.MethodPost, path: "/jobs/{id}/retry", summary: "Run what an ended job has not done", audited: true},
		ofJob(h, amending(h.backend.Retry)))
	add(h, route{id: "cancel-job", method: http.MethodPost, path: "/jobs/{id}/cancel", summary: "Cancel a job", audited: true},
		ofJob(h, func(ctx context.Context, job client.Job, _ *JobPath) (client.Job, error) {
			return h.backend.Cancel(ctx, job.ID)
		}))
	add(h, route{id: "release-job", method: http.MethodPost, path: "/jobs/{id}/release", summary: "Let an ended job expire with its outputs", audited: true},
		ofJob(h, func(ctx context.Context, job client.Job, _ *JobPath) (client.Job, error) {
			return h.backend.Release(ctx, job.ID)
		}))
	add(h, route{id: "explain-job", method: http.MethodGet, path: "/jobs/{id}/why", summary: "Explain a job or one of its tasks"}, ofJob(h, h.why))
	add(h, route{id: "get-timeline", method: http.MethodGet, path: "/jobs/{id}/timeline", summary: "Get the data of a job's Gantt chart"},
		ofJob(h, func(ctx context.Context, job client.Job, _ *JobPath) (*timeline.Timeline, error) {
			return h.backend.Timeline(ctx, job.ID)
		}))
}

func (h *handlers) submit(ctx context.Context, in *creation[client.Submission]) (client.Job, error) {
	c, body := callOf(ctx), &in.Body
	if len(body.Job) == 0 {
		return client.Job{}, client.Errorf(client.BadInput, `the body needs a job, as in {"job": {"tasks": [...]}}`)
	}
	if len(body.Job) > largeJob {
		h.limits.large.Lock()
		defer h.limits.large.Unlock()
	}
	parsed, err := jobfile.Unpack(body.Job)
	if err != nil {
		return client.Job{}, err
	}
	origin, err := in.origin(ctx)
	if err != nil {
		return client.Job{}, err
	}
	c.detail = parsed.Name
	request := &Submission{
		User: origin.User, Key: origin.Key, Digest: origin.Digest,
		Job: parsed, Text: body.Job, Inputs: body.Inputs, BestEffort: body.BestEffort,
	}
	body.Job = nil // or the text would be held through the planning, which needs the most memory
	job, err := h.backend.Submit(ctx, request)
	c.target = job.ID
	return job, err
}

func (h *handlers) listJobs(ctx context.Context, q *client.JobQuery) (none client.Page[client.Job], err error) {
	if q.Owner, err = callOf(ctx).owner(q.Owner, "jobs"); err != nil {
		return none, err
	}
	return h.backend.Jobs(ctx, *q)
}

type waitRequest struct {
	JobPath
	Seconds float64 `query:"seconds" default:"20" minimum:"0" maximum:"60"`
}

func (h *handlers) wait(ctx context.Context, job client.Job, in *waitRequest) (client.Job, error) {
	h.await(ctx, h.backend.Ended(job.ID), units.Seconds(in.Seconds))
	return h.backend.Job(ctx, job.ID)
}

type amendRequest struct {
	JobPath
	Body *client.Amendment
}

// amending reads the new terms for an operation that takes them.
func amending(do func(context.Context, string, Amendment) (client.Job, error)) func(context.Context, client.Job, *amendRequest) (client.Job, error) {
	return func(ctx context.Context, job client.Job, in *amendRequest) (client.Job, error) {
		asked := cmp.Or(in.Body, &client.Amendment{})
		a, changes := Amendment{Budget: asked.Budget, ByAdmin: callOf(ctx).user().IsAdmin()}, []string{}
		if asked.Deadline != "" {
			at, err := parseDeadline(asked.Deadline, time.Now())
			if err != nil {
				return client.Job{}, client.Errorf(client.BadInput, "%v", err)
			}
			a.Deadline, changes = &at, append(changes, "deadline "+asked.Deadline)
		}
		if a.Budget != nil {
			changes = append(changes, "budget "+units.FormatMoney(*a.Budget))
		}
		callOf(ctx).detail = strings.Join(changes, ", ")
		return do(ctx, job.ID, a)
	}
}

func parseDeadline(text string, now time.Time) (time.Time, error) {
	if strings.EqualFold(text, client.NoDeadline) {
		return time.Time{}, nil
	}
	return parseMoment(text, now)
}

type whyRequest struct {
	JobPath
	Task string `query:"task" maxLength:"4096"`
}

func (h *handlers) why(ctx context.Context, job client.Job, in *whyRequest) (client.Explanation, error) {
	lines, err := h.backend.Why(ctx, job.ID, in.Task)
	return client.Explanation{Job: job.ID, Task: in.Task, Lines: lines}, err
}
