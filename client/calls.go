package client

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

func jobPath(id string) string { return "/jobs/" + url.PathEscape(id) }

// query takes names and values in turn, and leaves out the values that are empty.
func query(pairs ...string) url.Values {
	values := url.Values{}
	for ; len(pairs) > 0; pairs = pairs[2:] {
		if pairs[1] != "" {
			values.Set(pairs[0], pairs[1])
		}
	}
	return values
}

// list gets one page.
func list[T any](ctx context.Context, c *Client, path string, p Paging, filters ...string) (Page[T], error) {
	values := query(append(filters, "cursor", p.Cursor)...)
	if p.Limit != 0 {
		values.Set("limit", strconv.Itoa(p.Limit))
	}
	return call[Page[T]](ctx, c, get(path, values))
}

// listWhole gets a list that is always one page.
func listWhole[T any](ctx context.Context, c *Client, path string) ([]T, error) {
	page, err := list[T](ctx, c, path, Paging{})
	return page.Items, err
}

// Job returns a job's progress, risk and bill.
func (c *Client) Job(ctx context.Context, id string) (Job, error) {
	return call[Job](ctx, c, get(jobPath(id), nil))
}

// Jobs lists the caller's jobs or, for an admin, everyone's.
func (c *Client) Jobs(ctx context.Context, q JobQuery) (Page[Job], error) {
	return list[Job](ctx, c, "/jobs", q.Paging, "owner", q.Owner, "state", string(q.State))
}

// Wait returns a job when it has ended. Meanwhile it calls progress, if that is not nil, about once a second.
func (c *Client) Wait(ctx context.Context, id string, progress func(Job)) (Job, error) {
	span := 20 * time.Second
	if progress != nil {
		span = time.Second
	}
	for {
		job, err := c.await(ctx, id, span)
		if err != nil || job.State.Ended() {
			return job, err
		} else if progress != nil {
			progress(job)
		}
	}
}

// await returns a job when it has ended, or after a span.
func (c *Client) await(ctx context.Context, id string, span time.Duration) (Job, error) {
	return call[Job](ctx, c, get(jobPath(id)+"/wait", query("seconds", strconv.FormatFloat(span.Seconds(), 'f', -1, 64))))
}

// Cancel stops a job. One that has ended stays as it is.
func (c *Client) Cancel(ctx context.Context, id string) (Job, error) {
	return call[Job](ctx, c, request{method: http.MethodPost, path: jobPath(id) + "/cancel"})
}

// Release lets an ended job expire, although it has outputs.
func (c *Client) Release(ctx context.Context, id string) (Job, error) {
	return call[Job](ctx, c, request{method: http.MethodPost, path: jobPath(id) + "/release", once: true})
}

// Retry runs what an ended job has not done, on its old terms as amended.
func (c *Client) Retry(ctx context.Context, id string, a Amendment) (Job, error) {
	r := withJSON(http.MethodPost, jobPath(id)+"/retry", a)
	r.once = true
	return call[Job](ctx, c, r)
}

// Amend changes a live job's deadline or budget, and returns its forecast under the new terms.
// They stand even if they cannot be met, which the job's Unmet then tells.
func (c *Client) Amend(ctx context.Context, id string, a Amendment) (Job, error) {
	return call[Job](ctx, c, withJSON(http.MethodPatch, jobPath(id), a))
}

// Why explains a task or, if that is "", the whole job.
func (c *Client) Why(ctx context.Context, id, task string) (Explanation, error) {
	return call[Explanation](ctx, c, get(jobPath(id)+"/why", query("task", task)))
}

// Timeline returns the data of a job's Gantt chart. The OpenAPI document describes it.
func (c *Client) Timeline(ctx context.Context, id string) (text json.RawMessage, err error) {
	err = c.do(ctx, get(jobPath(id)+"/timeline", nil), func(body io.Reader) error {
		text, err = io.ReadAll(body)
		return err
	})
	return text, err
}

// Tasks lists a job's tasks.
func (c *Client) Tasks(ctx context.Context, id string, q TaskQuery) (Page[Task], error) {
	return list[Task](ctx, c, jobPath(id)+"/tasks", q.Paging, "state", string(q.State), "prefix", q.Prefix)
}

// Attempts lists a job's ended attempts.
func (c *Client) Attempts(ctx context.Context, id string, q AttemptQuery) (Page[Attempt], error) {
	return list[Attempt](ctx, c, jobPath(id)+"/attempts", q.Paging, "task", q.Task)
}

// Log returns part of what an attempt printed. Logs reads on from one part to the next.
func (c *Client) Log(ctx context.Context, id string, q LogQuery) (Log, error) {
	return call[Log](ctx, c, get(jobPath(id)+"/log",
		query("task", q.Task, "attempt", strconv.Itoa(q.Attempt), "offset", strconv.FormatInt(q.Offset, 10))))
}

// Outputs lists the files that a job's finished tasks have made.
func (c *Client) Outputs(ctx context.Context, id string, q OutputQuery) (Page[File], error) {
	return list[File](ctx, c, jobPath(id)+"/outputs", q.Paging, "all", strconv.FormatBool(q.All))
}

// Summary says who the caller is, and sums up the jobs that they may see.
func (c *Client) Summary(ctx context.Context) (Summary, error) {
	return call[Summary](ctx, c, get("/summary", nil))
}

// Pools lists the service's pools.
func (c *Client) Pools(ctx context.Context) ([]Pool, error) { return listWhole[Pool](ctx, c, "/pools") }

// VMs lists the caller's VMs or, for an admin, all.
func (c *Client) VMs(ctx context.Context) ([]VM, error) { return listWhole[VM](ctx, c, "/vms") }

// Events lists what has happened.
func (c *Client) Events(ctx context.Context, q EventQuery) (Page[Event], error) {
	return list[Event](ctx, c, "/events", q.Paging, "job", q.Job)
}

// Decisions lists the events that record the autoscaler's choices.
func (c *Client) Decisions(ctx context.Context, q EventQuery) (Page[Event], error) {
	return list[Event](ctx, c, "/decisions", q.Paging, "job", q.Job)
}

// CreateToken makes a token. Only an admin may.
func (c *Client) CreateToken(ctx context.Context, t TokenRequest) (Token, error) {
	r := withJSON(http.MethodPost, "/tokens", t)
	r.once = true
	return call[Token](ctx, c, r)
}

// Tokens lists the caller's tokens or, for an admin, all.
func (c *Client) Tokens(ctx context.Context) ([]Token, error) {
	return listWhole[Token](ctx, c, "/tokens")
}

// RevokeToken ends a token at once.
func (c *Client) RevokeToken(ctx context.Context, id string) (Token, error) {
	return call[Token](ctx, c, request{method: http.MethodDelete, path: "/tokens/" + url.PathEscape(id)})
}

// Audit reads the audit trail. Only an admin may.
func (c *Client) Audit(ctx context.Context, q AuditQuery) (Page[AuditEntry], error) {
	return list[AuditEntry](ctx, c, "/audit", q.Paging, "user", q.User)
}
