package api

import (
	"context"
	"net/http"

	"github.com/spillway/spillway/client"
)

type (
	tasksRequest struct {
		JobPath
		client.TaskQuery
	}
	attemptsRequest struct {
		JobPath
		client.AttemptQuery
	}
	logRequest struct {
		JobPath
		client.LogQuery
	}
)

func (h *handlers) addTasks() {
	add(h, route{id: "list-tasks", method: http.MethodGet, path: "/jobs/{id}/tasks", summary: "List a job's tasks"},
		ofJob(h, func(ctx context.Context, job client.Job, in *tasksRequest) (client.Page[client.Task], error) {
			return h.backend.Tasks(ctx, job.ID, in.TaskQuery)
		}))
	add(h, route{id: "list-attempts", method: http.MethodGet, path: "/jobs/{id}/attempts", summary: "List a job's attempts in the order of ending"},
		ofJob(h, func(ctx context.Context, job client.Job, in *attemptsRequest) (client.Page[client.Attempt], error) {
			return h.backend.Attempts(ctx, job.ID, in.AttemptQuery)
		}))
	add(h, route{id: "get-log", method: http.MethodGet, path: "/jobs/{id}/log", summary: "Get part of what a task printed", class: bulk},
		ofJob(h, func(ctx context.Context, job client.Job, in *logRequest) (client.Log, error) {
			return h.backend.Log(ctx, job.ID, in.LogQuery)
		}))
}
