package lab

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/jobs/formats"
)

// User returns the client of a new token.
func (l *Lab) User(name string, role client.Role) *client.Client {
	l.T.Helper()
	token, err := l.CreateToken(l.Ctx, client.TokenRequest{User: name, Role: role})
	l.Must(err)
	address, err := client.LastAnnounced(l.State)
	l.Must(err)
	c, err := client.New(address.Server, token.Secret)
	l.Must(err)
	return c
}

// Offer submits the text of a job file. Any goroutine may call it.
func (l *Lab) Offer(as *client.Client, text string, o client.SubmitOptions) (client.Job, error) {
	folder, err := os.MkdirTemp(l.Dir, "job")
	if err != nil {
		return client.Job{}, err
	}
	name := filepath.Join(filepath.Base(folder), "job.yaml")
	l.Write(name, text)
	job, err := formats.Read(l.Path(name), "")
	if err != nil {
		return client.Job{}, err
	}
	return as.Submit(l.Ctx, job, o)
}

// Accept submits a job that must not be refused, and returns its id.
func (l *Lab) Accept(text string) string {
	l.T.Helper()
	job, err := l.Offer(l.Client, text, client.SubmitOptions{})
	if l.Must(err); job.State == client.JobRefused {
		l.T.Fatal("refused:", job.Why)
	}
	return job.ID
}

// ExpectEnd waits for a job to end, as it should.
func (l *Lab) ExpectEnd(id string, want client.JobState) client.Job {
	l.T.Helper()
	job, err := l.Wait(l.Ctx, id, func(client.Job) {})
	if l.Must(err); job.State != want {
		l.T.Fatalf("the job is %+v, want it %s", job, want)
	}
	return job
}

// ExpectCode checks an error's code.
func (l *Lab) ExpectCode(err error, want client.Code) {
	l.T.Helper()
	if client.CodeOf(err) != want {
		l.T.Errorf("got %v, want an error with the code %s", err, want)
	}
}

// ExpectWhy checks that an explanation has some words in it.
func (l *Lab) ExpectWhy(id, task, want string) {
	l.T.Helper()
	why, err := l.Why(l.Ctx, id, task)
	if text := strings.Join(why.Lines, "\n"); err != nil || !strings.Contains(text, want) {
		l.T.Errorf("why %s %s gave %q, %v; want it to say %q", id, task, text, err, want)
	}
}

// GatedJob has four tasks that note their start and their worker, and wait for the file "go". A fifth gathers their outputs.
const GatedJob = `
tasks:
  - id: part
    each: {i: 1..4}
    run: echo $PPID >> LAB/workers; echo $i >> LAB/began; until test -e LAB/go; do sleep 0.05; done; echo $i > part$i; echo $i >> LAB/ended
    outputs: [part$i]
  - {id: whole, needs: [part], run: cat part* > whole, outputs: [whole]}
`

// StartGated returns once the four tasks of a GatedJob are waiting.
func (l *Lab) StartGated() (id string) {
	l.T.Helper()
	id = l.Accept(GatedJob)
	l.AwaitLines("began", 4)
	return id
}

// FinishGated lets a GatedJob end, and checks its result.
func (l *Lab) FinishGated(id string) client.Job {
	l.T.Helper()
	l.Write("go", "")
	job := l.ExpectEnd(id, client.JobDone)
	_, err := l.Fetch(l.Ctx, id, l.Dir, client.FetchOptions{})
	if l.Must(err); l.Read("whole") != "1\n2\n3\n4\n" {
		l.T.Errorf("the result is %q", l.Read("whole"))
	}
	return job
}
