package api

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/client/manifest"
	"github.com/spillway/spillway/internal/certs"
	"github.com/spillway/spillway/internal/service/api/webhook"
	"github.com/spillway/spillway/jobs"
)

func write(t *testing.T, path, text string, mode os.FileMode) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), mode)); err != nil {
		t.Fatal(err)
	}
}

func jobWithFiles(t *testing.T) *jobs.Job {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "go.sh"), "#!/bin/sh", 0o700)
	for name, text := range map[string]string{"a": "same", "b": "same", "empty": "", "large": strings.Repeat("x", 3*maxBody)} {
		write(t, filepath.Join(dir, "data", name), text, 0o600)
	}
	return &jobs.Job{Name: "files", Dir: dir, Tasks: []jobs.Task{{ID: "a", Run: "./go.sh", Inputs: []jobs.File{{Path: "data"}}}}}
}

func TestEachContentIsUploadedOnce(t *testing.T) {
	b, job := newBed(t), jobWithFiles(t)
	first := must(b.admin.Submit(t.Context(), job, client.SubmitOptions{Key: "k"}))
	again := must(b.admin.Submit(t.Context(), job, client.SubmitOptions{Key: "k"}))
	if b.uploads != 3 || first.ID != again.ID {
		t.Errorf("%d uploads, and the jobs %s and %s", b.uploads, first.ID, again.ID)
	}
	write(t, filepath.Join(job.Dir, "data", "a"), "changed", 0o600)
	if _, err := b.admin.Submit(t.Context(), job, client.SubmitOptions{Key: "k"}); client.CodeOf(err) != client.Conflict {
		t.Errorf("the same key with other inputs: %v", err)
	}
}

func TestALostAnswerMakesNoSecondJob(t *testing.T) {
	b := newBed(t)
	b.submitted = func() { panic(http.ErrAbortHandler) }
	if job := must(b.admin.Submit(t.Context(), jobWithFiles(t), client.SubmitOptions{})); job.ID != "1" || len(b.jobs) != 1 {
		t.Errorf("got job %s of %d", job.ID, len(b.jobs))
	}
}

func TestFetchLosesNothing(t *testing.T) {
	b, dir := newBed(t), t.TempDir()
	must(b.admin.Submit(t.Context(), jobWithFiles(t), client.SubmitOptions{}))
	write(t, filepath.Join(dir, "data", "a"), "my notes", 0o600)
	write(t, filepath.Join(dir, "data", "b"), "same", 0o600)
	got := must(b.admin.Fetch(t.Context(), "1", dir, client.FetchOptions{}))
	if got.Files != 4 || got.Unchanged != 1 || got.Replaced != 1 {
		t.Errorf("fetched %+v", got)
	}
	for path, want := range map[string]string{filepath.Join(dir, "data", "a"): "same", filepath.Join(got.Kept, "data", "a"): "my notes"} {
		if text := string(must(os.ReadFile(path))); text != want {
			t.Errorf("%s holds %q", path, text)
		}
	}
	if must(os.Stat(filepath.Join(dir, "go.sh"))).Mode()&0o100 == 0 {
		t.Error("the script is not executable")
	}
	some, err := b.admin.Fetch(t.Context(), "1", t.TempDir(), client.FetchOptions{Paths: []string{"data/?", "dat"}})
	if some.Files != 2 || client.CodeOf(err) != client.NotFound {
		t.Errorf("fetched %+v: %v", some, err)
	}
}

func TestFetchTrustsNeitherNamesNorContent(t *testing.T) {
	b, around := newBed(t), t.TempDir()
	dir := filepath.Join(around, "in")
	must(b.admin.Submit(t.Context(), jobWithFiles(t), client.SubmitOptions{}))
	good, _ := b.submissions[0].Inputs.Find("data/a")
	write(t, filepath.Join(dir, "mine"), "my notes", 0o600)
	if err := os.Symlink("..", filepath.Join(dir, "up")); err != nil {
		t.Fatal(err)
	}
	for _, bad := range []client.File{
		{Path: "../out", Mode: manifest.Plain, Size: good.Size, Hash: good.Hash},
		{Path: "up/out", Mode: manifest.Plain, Size: good.Size, Hash: good.Hash},
		{Path: "mine", Mode: manifest.Plain, Size: good.Size + 1, Hash: good.Hash},
	} {
		b.submissions[0].Inputs = manifest.Manifest{bad}
		if _, err := b.admin.Fetch(t.Context(), "1", dir, client.FetchOptions{}); err == nil {
			t.Errorf("fetched %s", bad.Path)
		}
	}
	if len(must(os.ReadDir(around))) != 1 || len(must(os.ReadDir(dir))) != 2 || string(must(os.ReadFile(filepath.Join(dir, "mine")))) != "my notes" {
		t.Error("a bad file has left its mark")
	}
}

func TestWaitAndWatchOutliveARestart(t *testing.T) {
	b := newBed(t)
	ada := b.token("ada")
	b.submit(ada)
	events, ended := make(chan client.Event), make(chan client.Job)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() { _ = b.admin.Watch(ctx, "", 0, func(e client.Event) error { events <- e; return nil }) }()
	go func() { ended <- must(b.admin.Wait(ctx, "1", nil)) }()
	first := <-events
	b.stop()
	if _, err := must(client.FromEnvironment(b.options.Dir)).Summary(ctx); !errors.Is(err, client.ErrNotRunning) {
		t.Errorf("a new client of a stopped service: %v", err)
	}
	must(b.Cancel(ctx, "1"))
	b.start()
	if second := <-events; first.Seq != 1 || second.Seq != 2 || (<-ended).State != client.JobCanceled {
		t.Errorf("the events were %+v and %+v", first, second)
	}
}

func TestRevokingEndsAStream(t *testing.T) {
	b := newBed(t)
	ada, other := b.token("ada"), b.token("ada")
	b.submit(b.token("bob"))
	b.submit(ada)
	var seen []string
	err := b.client(ada).Watch(t.Context(), "", 0, func(e client.Event) error {
		seen = append(seen, e.Job)
		must(b.admin.RevokeToken(t.Context(), ada.ID))
		b.submit(other)
		return nil
	})
	if client.CodeOf(err) != client.Unauthorized || strings.Join(seen, " ") != "2" {
		t.Errorf("saw the jobs %q, and then %v", seen, err)
	}
}

func TestBeyondLoopbackThereIsTLS(t *testing.T) {
	b := newBed(t, func(o *Options) { o.Address = ":0" })
	ada := b.token("ada")
	b.stop()
	b.start()
	if url := b.server.URL(); !strings.HasPrefix(url, "https://") || must(b.client(ada).Summary(t.Context())).User.Name != "ada" {
		t.Errorf("the service is at %s", url)
	}
	impostor := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the token was sent") }))
	defer impostor.Close()
	if _, err := must(client.New(impostor.URL, ada.Secret)).Summary(t.Context()); !errors.Is(err, client.ErrWrongPin) {
		t.Errorf("another certificate: %v", err)
	}
	unpinned, _, _ := strings.Cut(ada.Secret, ".")
	if _, err := must(client.New(b.server.URL(), unpinned)).Summary(t.Context()); !errors.As(err, new(*tls.CertificateVerificationError)) {
		t.Errorf("no pin: %v", err)
	}
}

func TestOnLoopbackATokenGoesOnlyToItsService(t *testing.T) {
	b := newBed(t)
	ada := b.token("ada")
	if url := b.server.URL(); !strings.HasPrefix(url, "http://") || must(b.client(ada).Summary(t.Context())).User.Name != "ada" {
		t.Errorf("the service is at %s", url)
	}
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the token was sent") }))
	defer other.Close()
	unpinned, _, _ := strings.Cut(ada.Secret, ".")
	for _, token := range []string{ada.Secret, unpinned} {
		if _, err := must(client.New(other.URL, token)).Summary(t.Context()); err == nil || !strings.Contains(err.Error(), "cannot reach the service") {
			t.Errorf("another program on the port gave %v", err)
		}
	}
}

func TestTheSitesCertificateLeavesPinsWorking(t *testing.T) {
	site := t.TempDir()
	must(certs.Load(site, "", ""))
	b := newBed(t, func(o *Options) {
		o.CertFile, o.KeyFile = filepath.Join(site, certs.CertFile), filepath.Join(site, certs.KeyFile)
	})
	must(b.client(b.token("ada")).Summary(t.Context()))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(must(os.ReadFile(b.options.CertFile)))
	browser, err := tls.Dial("tcp", b.server.Addr().String(), &tls.Config{RootCAs: roots, ServerName: "localhost"})
	if err != nil {
		t.Fatal(err)
	}
	browser.Close()
}

func TestWebhook(t *testing.T) {
	calls, answers := make(chan webhook.Notification), make(chan int)
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var n webhook.Notification
		if err := json.NewDecoder(r.Body).Decode(&n); err != nil || r.URL.Path != "/hook" {
			t.Errorf("a call to %s: %v", r.URL, err)
		}
		calls <- n
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(<-answers)
	}))
	defer receiver.Close()
	expect := func(kind client.EventKind, job string, answer int) {
		t.Helper()
		if n := <-calls; n.Event.Kind != kind || n.Job.ID != job {
			t.Errorf("got %+v, want %s of job %s", n, kind, job)
		}
		answers <- answer
	}
	b := newBed(t)
	ada := b.token("ada")
	for range 3 {
		b.submit(ada)
	}
	must(b.Cancel(t.Context(), "1")) // before there is a webhook
	b.stop()
	b.options.Webhook = receiver.URL + "/hook"
	b.start()

	unlock := b.locked()
	b.tell(client.EventAtRisk, b.jobs[1])
	unlock()
	must(b.Cancel(t.Context(), "2"))
	must(b.Cancel(t.Context(), "3"))
	expect(client.EventAtRisk, "2", http.StatusTemporaryRedirect)
	expect(client.EventEnded, "2", http.StatusBadGateway)
	expect(client.EventEnded, "2", http.StatusOK)
	expect(client.EventEnded, "3", http.StatusBadGateway)
	b.stop()
	b.start()
	expect(client.EventEnded, "3", http.StatusOK)

	unlock = b.locked()
	b.tell(client.EventWakeFailed, client.Job{Owner: "ada"})
	unlock()
	expect(client.EventWakeFailed, "", http.StatusOK)
}
