package daemon_test

import (
	"archive/zip"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/certs"
	"github.com/spillway/spillway/internal/config"
	"github.com/spillway/spillway/internal/service/daemon"
	"github.com/spillway/spillway/internal/staging"
	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/jobs/formats"
	"github.com/spillway/spillway/sla"
)

var addFixture = flag.Bool("add-fixture", false, "write the state of this version to "+fixtures)

// Nothing in a fixture may come due: jobs are kept for a century and have no deadlines, the lease
// is for 2099, and the wakeup is for a VM that never sleeps.
const (
	fixtureConfig = `
service: {keep_jobs: 36500d}
private_cloud: {pool: lab, projects: [astro], owners: {astro: ada}}
pools:
  - {name: lab, provider: openstack, boot: 0s, types: [{name: tiny, cpus: 1, mips: 1000, max: 1}]}
  - {name: rented, provider: openstack, boot: 0s, max_vms: 1, types: [{name: large, cpus: 2, mips: 1000, price: 0.001}]}
`
	finishedJob = `
- {id: part, each: {n: 1..2}, inputs: [seed], outputs: [part$n], run: 'echo working on $n; echo $n | cat seed - > part$n'}
- {id: whole, inputs: [part1, part2], outputs: [whole], run: cat part1 part2 > whole}`
	failedJob = `
- {id: doomed, retries: 1, run: echo no luck; exit 7}
- {id: after, needs: [doomed], run: 'true'}`
	// Its second task waits for the file gate, and its first fails if that is there.
	unfinishedJob = `
- {id: first, inputs: [seed], outputs: [half], run: 'test ! -e "GATE" && echo first | cat seed - > half'}
- {id: second, inputs: [seed, half], outputs: [whole], run: 'until test -e "GATE"; do sleep 0.05; done; cat half seed > whole'}`
)

// passing are the fields that tell of the moment, rather than of what is stored.
var passing = map[string][]string{
	"/jobs/3":  {"spent", "tasks", "vms", "finish", "expected"},
	"/wakeups": {"next", "reserved"},
	"/guests":  {"since", "why"},
}

// TestAddFixture is the way to add one. It replaces none.
func TestAddFixture(t *testing.T) {
	if !*addFixture {
		t.Skip("it needs -add-fixture")
	}
	dir, kept := t.TempDir(), t.TempDir()
	write(t, filepath.Join(dir, config.FileName), fixtureConfig)
	write(t, filepath.Join(kept, config.FileName), fixtureConfig)
	b := serve(t, dir, newCampus())
	seen := b.populate()

	state := filepath.Join(kept, "state")
	check(t, daemon.Backup(b.ctx, filepath.Join(dir, "state"), state))
	check(t, os.Remove(filepath.Join(state, certs.KeyFile)))
	check(t, os.Remove(filepath.Join(state, certs.CertFile)))
	write(t, filepath.Join(kept, seenFile), string(must(json.MarshalIndent(seen, "", " "))))

	name := fmt.Sprintf("database-%d-files-%d.zip", store.Format(), staging.Format)
	file, err := os.OpenFile(filepath.Join(fixtures, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	check(t, err)
	archive := zip.NewWriter(file)
	check(t, archive.AddFS(os.DirFS(kept)))
	check(t, archive.Close())
	check(t, file.Close())
}

// populate gives a service one of everything, and leaves a task running.
func (b *bed) populate() (s seen) {
	ctx := b.ctx
	s.Admin = unpinned(must(client.LastAnnounced(filepath.Join(b.dir, "state"))).Token)
	admin := b.as(s.Admin)
	s.User = unpinned(must(admin.CreateToken(ctx, client.TokenRequest{User: "ada", Note: "laptop", Expires: client.NeverExpires})).Secret)
	revoked := must(admin.CreateToken(ctx, client.TokenRequest{User: "bob"}))
	s.Revoked = unpinned(revoked.Secret)
	must(admin.RevokeToken(ctx, revoked.ID))

	ada := b.as(s.User)
	must(ada.Pin(ctx, "desk"))
	must(ada.AddWakeup(ctx, client.WakeupRequest{Cron: "0 8 * * 1-5", Zone: "Europe/Paris", VMs: []string{"desk"}}, ""))
	must(ada.CreateLease(ctx, client.LeaseRequest{
		Name: "course", Nodes: 2, Duration: "2h", At: "2099-01-31T09:00:00Z", Machine: client.Machine{Flavor: "small", Image: "debian", Key: "laptop"},
	}, ""))
	must(admin.Recycle(ctx, "sleeper"))
	b.await("sleep", func() bool { return must(ada.Guest(ctx, "sleeper")).State == client.GuestAsleep })

	must(ada.Wait(ctx, b.submit(ada, "finished", finishedJob), func(client.Job) {}))
	must(ada.Wait(ctx, b.submit(ada, "failed", failedJob), func(client.Job) {}))
	must(ada.Release(ctx, "2"))
	id := b.submit(ada, "unfinished", unfinishedJob)
	b.await("the second task", func() bool { n := must(ada.Job(ctx, id)).Tasks; return n.Done == 1 && n.Running == 1 })
	check(b.t, b.state.Flush())

	s.Lessons = map[string][]sla.Lesson{"ada/finished": must(b.state.Lessons("ada/finished"))}
	s.Answers = map[string]any{}
	for _, path := range []string{
		"/tokens", "/audit", "/events", "/leases", "/wakeups", "/guests",
		"/jobs/1", "/jobs/1/tasks", "/jobs/1/attempts", "/jobs/1/outputs", "/jobs/1/log?task=part%5B2%5D",
		"/jobs/2", "/jobs/2/tasks", "/jobs/2/attempts", "/jobs/2/log?task=doomed&attempt=1",
		"/jobs/3", "/jobs/3/tasks?state=done", "/jobs/3/outputs",
	} {
		s.Answers[path] = b.answer(s.Admin, path)
		drop(s.Answers[path], passing[path])
	}
	return s
}

// unpinned drops the name of the certificate, since a fixture keeps no private key.
func unpinned(token string) string {
	secret, _, _ := strings.Cut(token, ".")
	return secret
}

func (b *bed) submit(as *client.Client, name, tasks string) string {
	const head = "budget: 5\npolicy: performance\ndefaults: {cpus: 2, runtime: 1s}\ntasks:"
	path := filepath.Join(b.dir, "jobs", name+".yaml")
	write(b.t, filepath.Join(b.dir, "jobs", "seed"), "seed\n")
	write(b.t, path, head+strings.ReplaceAll(tasks, "GATE", "$TMPDIR/gate"))
	return must(as.Submit(b.ctx, must(formats.Read(path, "")), client.SubmitOptions{Key: name})).ID
}

func (b *bed) answer(token, path string) (answer any) {
	status, body := b.get(token, client.Prefix+path)
	if status != http.StatusOK {
		b.t.Fatalf("%s: %d %s", path, status, body)
	}
	check(b.t, json.Unmarshal(body, &answer))
	return answer
}

// drop removes some fields from a JSON value, at every depth.
func drop(value any, fields []string) {
	switch value := value.(type) {
	case map[string]any:
		maps.DeleteFunc(value, func(field string, _ any) bool { return slices.Contains(fields, field) })
		drop(slices.Collect(maps.Values(value)), fields)
	case []any:
		for _, item := range value {
			drop(item, fields)
		}
	}
}
