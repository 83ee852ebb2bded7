package daemon_test

import (
	"archive/zip"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/providers/recycle"
	"github.com/spillway/spillway/sla"
)

const (
	fixtures = "testdata/states"
	seenFile = "seen.json"
)

// seen is what the version that made a fixture showed of it.
type seen struct {
	Admin, User, Revoked string // tokens
	Lessons              map[string][]sla.Lesson
	Answers              map[string]any // the API's JSON, by path
}

func TestTheStateOfEveryEarlierVersionOpensWhole(t *testing.T) {
	all := must(filepath.Glob(filepath.Join(fixtures, "*.zip")))
	if len(all) == 0 {
		t.Fatal("there are no fixtures")
	}
	for _, path := range all {
		t.Run(filepath.Base(path), func(t *testing.T) {
			archive, dir := must(zip.OpenReader(path)), t.TempDir()
			defer archive.Close()
			check(t, os.CopyFS(dir, archive))
			var was seen
			check(t, json.Unmarshal(must(os.ReadFile(filepath.Join(dir, seenFile))), &was))
			cloud := newCampus()
			check(t, cloud.vms["sleeper"].Do(recycle.Shelve))

			b := serve(t, dir, cloud)
			b.expectSeen(was)
			b.expectToGoOn(b.as(was.User))
			b.await("the sleeper's floating IP", cloud.restored.Load)
		})
	}
}

func (b *bed) expectSeen(was seen) {
	b.await("the first survey", func() bool { _, err := b.as(was.User).Guest(b.ctx, "desk"); return err == nil })
	for path, want := range was.Answers {
		if missing := lacks(b.answer(was.Admin, path), want); missing != "" {
			b.t.Errorf("%s%s", path, missing)
		}
	}
	for subject, want := range was.Lessons {
		if got := must(b.state.Lessons(subject)); len(want) == 0 || !slices.Equal(got, want) {
			b.t.Errorf("the lessons of %s are %v, want %v", subject, got, want)
		}
	}
	if status, _ := b.get(was.Revoked, client.Prefix+"/summary"); status != http.StatusUnauthorized {
		b.t.Errorf("a revoked token got %d", status)
	}
}

func (b *bed) expectToGoOn(user *client.Client) {
	write(b.t, filepath.Join(b.dir, "gate"), "")
	for id, want := range map[string]string{"1": "seed\n1\nseed\n2\n", "3": "seed\nfirst\nseed\n"} {
		if job := must(user.Wait(b.ctx, id, func(client.Job) {})); job.State != client.JobDone {
			b.t.Fatalf("job %s is %+v", id, job)
		}
		into := filepath.Join(b.dir, "fetched"+id)
		must(user.Fetch(b.ctx, id, into, client.FetchOptions{}))
		if got := must(os.ReadFile(filepath.Join(into, "whole"))); string(got) != want {
			b.t.Errorf("job %s made %q, want %q", id, got, want)
		}
	}
	must(user.Wake(b.ctx, "sleeper"))
	b.await("the sleeper to wake", func() bool { return must(user.Guest(b.ctx, "sleeper")).State == client.GuestActive })
}

// lacks tells what one JSON value lacks of another, or returns "". It may have more fields and items.
func lacks(got, want any) string {
	switch want := want.(type) {
	case map[string]any:
		fields, _ := got.(map[string]any)
		for name, value := range want {
			if missing := lacks(fields[name], value); missing != "" {
				return " " + name + missing
			}
		}
	case []any:
		items, _ := got.([]any)
		for _, wanted := range want {
			if !slices.ContainsFunc(items, func(item any) bool { return lacks(item, wanted) == "" }) {
				return fmt.Sprintf(" lack\n%v, and are\n%v", wanted, items)
			}
		}
	default:
		if inUTC(got) != inUTC(want) {
			return fmt.Sprintf(" is %v, want %v", got, want)
		}
	}
	return ""
}

func inUTC(value any) any {
	if moment, err := time.Parse(time.RFC3339Nano, fmt.Sprint(value)); err == nil {
		return moment.UTC()
	}
	return value
}
