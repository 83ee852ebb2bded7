package api

import (
	"context"
	"io"
	"time"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/client/manifest"
	"github.com/spillway/spillway/internal/display/report/timeline"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/sla"
)

// A Backend is the service behind the API. Its methods are called concurrently.
//
// The API decides who may do what. Before it passes on a job's id, it asks Job for the owner, so Job
// must be quick. An owner that is empty means everyone. A query's Limit is at least 1.
//
// A *client.Error, a *jobs.Error or a *plan.Refusal reaches the caller as it is. Any other error is
// logged, and the caller learns only that the request failed.
type Backend interface {
	Jobs
	Tasks
	Fleet
	Events
	// Ready returns nil if the service can take jobs, and otherwise why not.
	Ready(ctx context.Context) error
}

// Jobs is the life of a job. Nothing returns before what it did is durable.
type Jobs interface {
	// Submit returns once the job is accepted, or refused: that is a job in the state
	// client.JobRefused with a Why, and no error. If the user has a job with the same Key, it returns
	// that job if the Digest is the same too, and client.Conflict if not.
	Submit(ctx context.Context, s *Submission) (client.Job, error)
	// Job returns client.NotFound for an id that is unknown or malformed.
	Job(ctx context.Context, id string) (client.Job, error)
	// Ended returns a channel that is closed once Job shows that the job has ended.
	Ended(id string) <-chan struct{}
	Jobs(ctx context.Context, q client.JobQuery) (client.Page[client.Job], error)
	// Cancel leaves a job that has ended as it is.
	Cancel(ctx context.Context, id string) (client.Job, error)
	// Retry runs what an ended job has not done, under the same id. It gives client.Conflict for a
	// job that is live or done.
	Retry(ctx context.Context, id string, a Amendment) (client.Job, error)
	// Amend returns once the job is planned anew. It gives client.Conflict for a job that has ended.
	Amend(ctx context.Context, id string, a Amendment) (client.Job, error)
	// Release gives client.Conflict for a job that is live.
	Release(ctx context.Context, id string) (client.Job, error)
	// Why explains a task or, if that is "", the job: its risk, and each paid VM.
	Why(ctx context.Context, id, task string) ([]string, error)
	Timeline(ctx context.Context, id string) (*timeline.Timeline, error)
}

// Tasks is what a job's tasks are doing, and what they have left behind.
type Tasks interface {
	Tasks(ctx context.Context, job string, q client.TaskQuery) (client.Page[client.Task], error)
	Attempts(ctx context.Context, job string, q client.AttemptQuery) (client.Page[client.Attempt], error)
	// Log returns at once, with at most client.MaxLogChunk bytes. An unknown task is client.NotFound.
	Log(ctx context.Context, job string, q client.LogQuery) (client.Log, error)
	// Outputs lists what the job's finished tasks made.
	Outputs(ctx context.Context, job string, q client.OutputQuery) (client.Page[client.File], error)
	// Output streams the content of one of those, and tells its size. Any other is client.NotFound.
	Output(ctx context.Context, job string, hash manifest.Hash) (io.ReadCloser, int64, error)
}

// Fleet is the state of the whole service.
type Fleet interface {
	// Summary may leave User and Now for the API to fill in.
	Summary(ctx context.Context, owner string) (client.Summary, error)
	Pools(ctx context.Context) ([]client.Pool, error)
	VMs(ctx context.Context, owner string) ([]client.VM, error)
}

// Events is the durable record that the event stream, the decisions and the webhook are read from.
type Events interface {
	Events(ctx context.Context, f EventFilter) ([]client.Event, error)
	// NextEvent returns a channel that is closed when Events next has something new to return.
	NextEvent() <-chan struct{}
}

// Uploads takes in the contents of users' files, as a *staging.Depot does. Each user has their own,
// so knowing a hash reveals nothing.
type Uploads interface {
	Missing(owner string, hashes []manifest.Hash) ([]manifest.Hash, error)
	// Upload fails with manifest.ErrMismatch unless the content has that size and hash.
	Upload(ctx context.Context, owner string, hash manifest.Hash, size int64, content io.Reader) error
}

// A Submission is a job that has been parsed, but not yet linked or checked against the pools.
type Submission struct {
	User client.User
	// Key is the idempotency key, or "". Digest sums up the rest of the request.
	Key, Digest string
	// Job is what jobfile.Unpack makes of Text. Its Dir is empty.
	Job  *jobs.Job
	Text []byte
	// Inputs is as the client sent it: the backend checks its paths, and that User holds each blob.
	Inputs     manifest.Manifest
	BestEffort bool
}

// An Amendment changes a job's terms. Nil fields change nothing.
type Amendment struct {
	// Deadline is a moment, or the zero time to drop the deadline.
	Deadline *time.Time
	Budget   *float64
	ByAdmin  bool
}

// Apply returns terms as amended.
func (a Amendment) Apply(terms sla.Terms) sla.Terms {
	if a.Deadline != nil {
		terms.Deadline = sla.Deadline{At: *a.Deadline}
	}
	if a.Budget != nil {
		terms.Budget = a.Budget
	}
	return terms
}

// An EventFilter selects at most Limit events. Its zero fields select everything.
type EventFilter struct {
	Owner, Job string
	Kinds      []client.EventKind
	// After and Before are bounds on Seq, which are themselves left out.
	After, Before int64
	// Newest asks for the last that match, newest first, and not for the first, oldest first.
	Newest bool
	Limit  int
}
