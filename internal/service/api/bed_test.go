package api

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/client/manifest"
	"github.com/spillway/spillway/internal/store"
)

// A fake is a backend whose jobs run until they are canceled, and whose outputs are their inputs.
// What it leaves out panics, so a test that gets past a guard by mistake fails.
type fake struct {
	Backend

	mutex       sync.Mutex
	jobs        []client.Job
	submissions []*Submission
	events      []client.Event
	news        chan struct{}
	blobs       map[manifest.Hash][]byte
	uploads     int
	fault       error  // of Ready and Pools
	submitted   func() // is called before Submit answers
}

func (f *fake) locked() func() { f.mutex.Lock(); return f.mutex.Unlock }

func (f *fake) Ready(context.Context) error { defer f.locked()(); return f.fault }

func (f *fake) Submit(_ context.Context, s *Submission) (client.Job, error) {
	defer f.locked()()
	if i := slices.IndexFunc(f.submissions, func(old *Submission) bool { return s.Key != "" && old.Key == s.Key }); i >= 0 {
		if f.submissions[i].Digest != s.Digest {
			return client.Job{}, client.Errorf(client.Conflict, "the key is taken")
		}
		return f.jobs[i], nil
	}
	job := client.Job{ID: strconv.Itoa(len(f.jobs) + 1), Name: s.Job.Name, Owner: s.User.Name, State: client.JobRunning}
	f.jobs, f.submissions = append(f.jobs, job), append(f.submissions, s)
	f.tell(client.EventAccepted, job)
	if f.submitted != nil {
		f.submitted()
	}
	return job, nil
}

func (f *fake) tell(kind client.EventKind, job client.Job) {
	f.events = append(f.events, client.Event{
		Seq: int64(len(f.events) + 1), Time: time.Now(), Kind: kind, Owner: job.Owner, Job: job.ID, Text: job.Name,
	})
	close(f.news)
	f.news = make(chan struct{})
}

func (f *fake) index(id string) int {
	return slices.IndexFunc(f.jobs, func(j client.Job) bool { return j.ID == id })
}

func (f *fake) Job(_ context.Context, id string) (client.Job, error) {
	defer f.locked()()
	if i := f.index(id); i >= 0 {
		return f.jobs[i], nil
	}
	return client.Job{}, client.Errorf(client.NotFound, "none")
}

// Ended takes any news for the end, after which a client asks again.
func (f *fake) Ended(id string) <-chan struct{} {
	defer f.locked()()
	if f.jobs[f.index(id)].State.Ended() {
		ended := make(chan struct{})
		close(ended)
		return ended
	}
	return f.news
}

func (f *fake) Jobs(_ context.Context, q client.JobQuery) (client.Page[client.Job], error) {
	defer f.locked()()
	others := func(j client.Job) bool { return cmp.Or(q.Owner, j.Owner) != j.Owner }
	return client.Page[client.Job]{Items: slices.DeleteFunc(slices.Clone(f.jobs), others)}, nil
}

func (f *fake) Cancel(_ context.Context, id string) (client.Job, error) {
	defer f.locked()()
	job := &f.jobs[f.index(id)]
	job.State = client.JobCanceled
	f.tell(client.EventEnded, *job)
	return *job, nil
}

func (f *fake) Release(ctx context.Context, id string) (client.Job, error) { return f.Job(ctx, id) }

func (f *fake) Amend(_ context.Context, id string, a Amendment) (client.Job, error) {
	defer f.locked()()
	job := &f.jobs[f.index(id)]
	job.Deadline, job.Budget = *cmp.Or(a.Deadline, &job.Deadline), cmp.Or(a.Budget, job.Budget)
	return *job, nil
}

func (f *fake) Summary(context.Context, string) (client.Summary, error) {
	defer f.locked()()
	return client.Summary{Jobs: map[client.JobState]int{client.JobRunning: len(f.jobs)}}, nil
}

func (f *fake) Pools(context.Context) ([]client.Pool, error) {
	defer f.locked()()
	return []client.Pool{{Name: "lab", Up: 3}}, f.fault
}

func (f *fake) Events(_ context.Context, q EventFilter) ([]client.Event, error) {
	defer f.locked()()
	events := slices.DeleteFunc(slices.Clone(f.events), func(e client.Event) bool {
		return cmp.Or(q.Owner, e.Owner) != e.Owner || cmp.Or(q.Job, e.Job) != e.Job || e.Seq <= q.After ||
			q.Before > 0 && e.Seq >= q.Before || q.Kinds != nil && !slices.Contains(q.Kinds, e.Kind)
	})
	if q.Newest {
		slices.Reverse(events)
	}
	return events[:min(len(events), q.Limit)], nil
}

func (f *fake) NextEvent() <-chan struct{} { defer f.locked()(); return f.news }

func (f *fake) Missing(_ string, hashes []manifest.Hash) ([]manifest.Hash, error) {
	defer f.locked()()
	return slices.DeleteFunc(hashes, func(h manifest.Hash) bool { return f.blobs[h] != nil }), nil
}

func (f *fake) Upload(_ context.Context, _ string, hash manifest.Hash, size int64, content io.Reader) error {
	var blob bytes.Buffer
	if err := (&manifest.File{Hash: hash, Size: size}).Copy(&blob, content); err != nil {
		return err
	}
	defer f.locked()()
	f.blobs[hash] = blob.Bytes()
	f.uploads++
	return nil
}

func (f *fake) Outputs(_ context.Context, id string, _ client.OutputQuery) (client.Page[client.File], error) {
	defer f.locked()()
	return client.Page[client.File]{Items: f.submissions[f.index(id)].Inputs}, nil
}

func (f *fake) Output(_ context.Context, _ string, hash manifest.Hash) (io.ReadCloser, int64, error) {
	defer f.locked()()
	return io.NopCloser(bytes.NewReader(f.blobs[hash])), int64(len(f.blobs[hash])), nil
}

// A bed is a real server, with real tokens, before a fake.
type bed struct {
	*fake
	t       *testing.T
	options Options
	server  *Server
	stop    func()
	admin   *client.Client
}

func newBed(t *testing.T, adjust ...func(*Options)) *bed {
	t.Setenv("SPILLWAY_SERVER", "")
	t.Setenv("SPILLWAY_TOKEN", "")
	dir := t.TempDir()
	state := must(store.Open(dir))
	t.Cleanup(func() { _ = state.Close() })
	b := &bed{
		fake: &fake{news: make(chan struct{}), blobs: map[manifest.Hash][]byte{}}, t: t,
		options: Options{Address: "127.0.0.1:0", Dir: dir, State: state, Log: slog.New(slog.DiscardHandler)},
		admin:   must(client.FromEnvironment(dir)),
	}
	for _, f := range adjust {
		f(&b.options)
	}
	b.start()
	t.Cleanup(func() { b.stop() })
	return b
}

// start takes a new port each time.
func (b *bed) start() {
	server := must(Listen(b.options))
	ctx, cancel := context.WithCancel(context.WithoutCancel(b.t.Context()))
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := server.Serve(ctx, b.fake, b.fake); err != nil {
			b.t.Error(err)
		}
	})
	b.server, b.stop = server, func() { cancel(); serving.Wait() }
	b.send("", http.MethodGet, "/healthz", "")
}

func (b *bed) token(user string) client.Token {
	return must(b.admin.CreateToken(b.t.Context(), client.TokenRequest{User: user}))
}

func (b *bed) client(token client.Token) *client.Client {
	return must(client.New(b.server.URL(), token.Secret))
}

// send makes a request as any program could.
func (b *bed) send(token, method, path, body string) (int, string) {
	response, text := b.exchange(token, method, path, body) //nolint:bodyclose // It is closed.
	return response.StatusCode, text
}

func (b *bed) exchange(token, method, path, body string) (*http.Response, string) {
	request := must(http.NewRequestWithContext(b.t.Context(), method, b.server.URL()+path, strings.NewReader(body)))
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	// Asked to close the connection, the server would reset it under a body that it refuses.
	caller := client.HTTPClient(b.server.Pin())
	defer caller.CloseIdleConnections()
	response := must(caller.Do(request))
	defer response.Body.Close()
	return response, string(must(io.ReadAll(response.Body)))
}

const smallJob = `{"job": {"name": "small", "tasks": [{"id": "a", "run": "true"}]}}`

func (b *bed) submit(token client.Token) {
	b.t.Helper()
	if status, text := b.send(token.Secret, http.MethodPost, "/api/v1/jobs", smallJob); status != http.StatusCreated {
		b.t.Fatalf("submitting: %d %s", status, text)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
