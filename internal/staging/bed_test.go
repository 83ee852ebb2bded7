package staging_test

import (
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/spillway/spillway/client/manifest"
	"github.com/spillway/spillway/internal/config"
	"github.com/spillway/spillway/internal/controller"
	"github.com/spillway/spillway/internal/engines/hub"
	"github.com/spillway/spillway/internal/staging"
	"github.com/spillway/spillway/internal/staging/wire"
	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/internal/worker/workertest"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/formats"
	"github.com/spillway/spillway/jobs/formats/jobfile"
	"github.com/spillway/spillway/workflow"
)

const (
	owner       = "ada"
	fourWorkers = "pools: [{name: lab, provider: local, types: [{name: one, cpus: 1, max: 4}]}]"
	oneWorker   = "pools: [{name: lab, provider: local, types: [{name: one, cpus: 4, max: 1}]}]"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// folder makes a job's folder from a txtar. A file that starts with #! is executable.
func folder(t testing.TB, archive string) string {
	t.Helper()
	dir := t.TempDir()
	for _, f := range txtar.Parse([]byte(archive)).Files {
		path, mode := filepath.Join(dir, f.Name), fs.FileMode(0o600)
		if strings.HasPrefix(string(f.Data), "#!") {
			mode = 0o700
		}
		check(t, os.MkdirAll(filepath.Dir(path), 0o700))
		check(t, os.WriteFile(path, f.Data, mode))
	}
	return dir
}

// A bed is a real controller, depot and hub. Its VMs are real workers within this process.
type bed struct {
	t          testing.TB
	dir        string
	state      *store.Store
	depot      *staging.Depot
	controller *controller.Controller
	server     *httptest.Server
	// meddle, if set, sees each request for files, and may answer it.
	meddle func(http.ResponseWriter, *http.Request) (answered bool)

	mu       sync.Mutex
	requests map[string]int // by method and endpoint
	failures []string
}

func openDepot(t testing.TB, options staging.Options) *bed {
	t.Helper()
	b := &bed{t: t, dir: t.TempDir(), requests: map[string]int{}}
	var err error
	b.state, err = store.Open(b.dir)
	check(t, err)
	t.Cleanup(func() { check(t, b.state.Close()) })
	options.State = b.dir
	b.depot, err = staging.Open(t.Context(), b.state, options)
	check(t, err)
	t.Cleanup(func() { check(t, b.depot.Close()) })
	return b
}

func newBed(t testing.TB, pools string, options staging.Options) *bed {
	t.Helper()
	t.Setenv("TMPDIR", t.TempDir())
	cfg, err := config.Load(filepath.Join(folder(t, "-- spillway.yaml --\n"+pools), "spillway.yaml"))
	check(t, err)
	options.EgressPerGB = map[string]float64{}
	for _, pool := range cfg.Cloud.Pools {
		options.EgressPerGB[pool.Name] = pool.EgressPerGB
	}
	b := openDepot(t, options)
	mux, files := http.NewServeMux(), b.depot.Handler()
	b.server = httptest.NewServer(mux)
	t.Cleanup(b.server.Close)
	workers := hub.New("ws://" + b.server.Listener.Addr().String())
	mux.Handle("/", workers)
	mux.HandleFunc(wire.Prefix, func(w http.ResponseWriter, r *http.Request) {
		b.mu.Lock()
		b.requests[r.Method+" "+r.URL.Path]++
		b.mu.Unlock()
		if b.meddle == nil || !b.meddle(w, r) {
			files.ServeHTTP(w, r)
		}
	})
	setup := controller.Config{Cloud: &cfg.Cloud, Store: b.state, Tag: "test", Notify: b.notify, Staged: true}
	for range cfg.Cloud.Pools {
		setup.Pools = append(setup.Pools, controller.Pool{Engine: workers, Provider: new(workertest.Provider)})
	}
	b.controller, err = controller.Start(t.Context(), setup)
	check(t, err)
	t.Cleanup(func() { check(t, b.controller.Close(time.Minute)) })
	return b
}

func (b *bed) notify(n controller.Notice) {
	if failed, ok := n.(controller.TaskFailed); ok {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.failures = append(b.failures, failed.Task+" "+failed.Reason+" "+failed.Tail)
	}
}

func (b *bed) count(method, endpoint string) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.requests[method+" "+endpoint]
}

// prepare does what submit and the service do between them. The job that results knows nothing of its folder.
func (b *bed) prepare(file string) controller.Entry {
	t := b.t
	t.Helper()
	local, err := formats.Read(file, "")
	check(t, err)
	inputs := b.upload(local)
	text, err := jobfile.Pack(local)
	check(t, err)
	job, err := jobfile.Unpack(text)
	check(t, err)
	check(t, b.depot.Check(owner, job, inputs))
	e := controller.Entry{Terms: job.Terms, Owner: owner, BestEffort: true}
	e.Graph, err = workflow.Build(job, workflow.WithDisk(inputs.Sizes()))
	check(t, err)
	e.Run, err = b.state.BeginRun(file, true)
	check(t, err)
	attach, err := b.depot.Attach(e.Run.Job, owner, inputs)
	check(t, err)
	check(t, b.state.Commit(attach))
	e.Files, err = b.depot.Job(e.Run.Job, owner, e.Graph)
	check(t, err)
	return e
}

func (b *bed) upload(job *jobs.Job) manifest.Manifest {
	t := b.t
	inputs, err := manifest.Collect(t.Context(), job)
	check(t, err)
	for _, f := range inputs {
		missing, err := b.depot.Missing(owner, []manifest.Hash{f.Hash})
		if check(t, err); f.Size > 0 && len(missing) > 0 {
			content, err := os.Open(filepath.Join(job.Dir, f.Path))
			check(t, err)
			check(t, b.depot.Upload(t.Context(), owner, f.Hash, f.Size, content))
			check(t, content.Close())
		}
	}
	return inputs
}

func (b *bed) start(e controller.Entry) (wait func() controller.Status) {
	job, err := b.controller.Prepare(e)
	check(b.t, err)
	b.controller.Admit(job)
	return func() controller.Status {
		select {
		case <-job.Ended():
		case <-time.After(10 * time.Minute):
			b.t.Fatal("the job does not end")
		}
		return b.controller.Status(job)
	}
}

// run expects a job to succeed, and returns the folder that all its outputs have been fetched to.
func (b *bed) run(file string) string {
	b.t.Helper()
	e := b.prepare(file)
	if status := b.start(e)(); status.Done != status.Tasks {
		b.t.Fatalf("%d of %d tasks are done (%s): %q", status.Done, status.Tasks, status.Why, b.failures)
	}
	return b.fetch(e.Run.Job, true)
}

func (b *bed) fetch(job store.JobID, all bool) string {
	t := b.t
	root, err := os.OpenRoot(t.TempDir())
	check(t, err)
	defer root.Close()
	for after, more := "", true; more; more = after != "" {
		var files []manifest.File
		files, after, err = b.depot.Outputs(job, after, 3, all)
		check(t, err)
		for _, f := range files {
			check(t, f.Write(root, func() (io.ReadCloser, error) {
				content, _, err := b.depot.Read(t.Context(), job, f.Hash, b.depot.Within(job, 5))
				return content, err
			}))
		}
	}
	return root.Name()
}

// contents maps each file's path, with * after an executable's, to its text, and each empty folder's to "/".
func contents(t testing.TB, dir string) map[string]string {
	t.Helper()
	found := map[string]string{}
	check(t, manifest.Walk(os.DirFS(dir), ".", func(name string, info fs.FileInfo, err error) error {
		check(t, err)
		if delete(found, filepath.Dir(name)); info.IsDir() {
			found[name] = "/"
			return nil
		}
		text, err := os.ReadFile(filepath.Join(dir, name))
		if manifest.ModeOf(info) == manifest.Executable {
			name += "*"
		}
		found[name] = strings.TrimSpace(string(text))
		return err
	}))
	delete(found, ".")
	return found
}
