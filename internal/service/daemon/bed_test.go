package daemon_test

import (
	"context"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/caretaker"
	"github.com/spillway/spillway/internal/config"
	"github.com/spillway/spillway/internal/controller"
	"github.com/spillway/spillway/internal/engines/hub"
	"github.com/spillway/spillway/internal/pools"
	"github.com/spillway/spillway/internal/service"
	"github.com/spillway/spillway/internal/service/api"
	"github.com/spillway/spillway/internal/staging/wire"
	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/internal/worker/workertest"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/simulated"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A campus is a private cloud in memory, which is the same in every test.
type campus struct {
	*simulated.Private
	providers.Switchboard
	vms map[string]simulated.VM
	// restored is set when the ghost gives a floating IP back.
	restored *atomic.Bool
}

func newCampus() campus {
	small := jobs.Resources{CPUs: 2, Memory: 4 << 30}
	c := campus{restored: new(atomic.Bool), vms: map[string]simulated.VM{}, Private: simulated.NewPrivate(simulated.Site{
		Hosts:   []providers.Host{{Name: "host", Physical: jobs.Resources{CPUs: 16, Memory: 64 << 30}}},
		Flavors: []providers.Type{{Name: "small", Resources: small}}, Project: "spillway",
	}, rand.New(rand.NewPCG(1, 1)), func() float64 { return caretaker.Unix(time.Now()) })}
	for _, name := range []string{"sleeper", "desk"} {
		c.vms[name] = must(c.Add(simulated.Tenant{Guest: providers.Guest{Name: name, Project: "astro", Flavor: "small", Size: small, InScope: true}}))
	}
	return c
}

func (campus) ProjectID(_ context.Context, project string) (string, error) { return project, nil }
func (campus) Flavor(context.Context, string) (jobs.Resources, error)      { return jobs.Resources{}, nil }

// Posts are on loopback, and have no Rules, so the ghost listens nowhere.
func (campus) Posts(context.Context, string) ([]providers.Post, error) {
	return []providers.Post{{FloatingID: "ip", Fixed: netip.MustParseAddr("127.0.0.2")}}, nil
}

func (campus) Choose(context.Context, providers.Post, map[netip.Addr]bool) (netip.Addr, error) {
	return netip.MustParseAddr("127.0.0.3"), nil
}

func (c campus) Restore(_ context.Context, p providers.Post, _ string) error {
	c.restored.Store(p.FloatingID == "ip")
	return nil
}

func (campus) Rules(context.Context, providers.Post) (providers.Rules, error) { return nil, nil }
func (campus) Claim(context.Context, providers.Post) error                    { return nil }
func (campus) Divert(context.Context, providers.Post) error                   { return nil }
func (campus) Admit(context.Context, providers.Post, string) error            { return nil }
func (campus) Dismiss(context.Context, providers.Post) error                  { return nil }
func (campus) Unclaim(context.Context, providers.Post) error                  { return nil }

// A bed is a real service and API, with workers in this process. Their TMPDIR is the bed's folder.
type bed struct {
	t     *testing.T
	ctx   context.Context
	dir   string
	front *api.Server
	state *store.Store
}

// serve runs on the folder's spillway.yaml and state until the test ends.
func serve(t *testing.T, dir string, cloud campus) *bed {
	t.Setenv("TMPDIR", dir)
	t.Setenv("XDG_CACHE_HOME", dir)
	ctx, stop := context.WithTimeout(context.WithoutCancel(t.Context()), 5*time.Minute)
	home, log := filepath.Join(dir, "state"), slog.New(slog.NewTextHandler(t.Output(), nil))
	cfg, state := must(config.Load(filepath.Join(dir, config.FileName))), must(store.Open(home))
	depot := must(pools.OpenDepot(ctx, cfg, state, home, ""))
	mux := http.NewServeMux()
	door := httptest.NewServer(mux)
	workers := hub.New("ws://" + door.Listener.Addr().String())
	mux.Handle("/", workers)
	mux.Handle(wire.Prefix, depot.Handler())

	o := service.Options{
		Config: cfg, State: state, Depot: depot, Tag: "test", Log: log, Unusable: make([]error, len(cfg.Backends)),
		Cloud: caretaker.Cloud{Estate: cloud, Meter: cloud, Board: cloud, Lenders: make([]providers.Lender, len(cfg.Backends))},
	}
	o.Cloud.Lenders[cfg.PrivateCloud.Steward.Pool] = cloud
	for range cfg.Backends {
		o.Pools = append(o.Pools, controller.Pool{Engine: workers, Provider: new(workertest.Provider)})
	}
	s := must(service.Start(ctx, o))
	front := must(api.Listen(api.Options{Address: "127.0.0.1:0", Dir: home, State: state, Log: log}))
	front.Manage(s.PrivateCloud())
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := front.Serve(ctx, s, depot); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(func() {
		stop()
		serving.Wait()
		check(t, s.Close(time.Minute))
		door.Close()
		check(t, depot.Close())
		check(t, state.Close())
	})
	b := &bed{t, ctx, dir, front, state}
	b.await("the service", func() bool { status, _ := b.get("", "/readyz"); return status == http.StatusOK })
	return b
}

func (b *bed) await(what string, happened func() bool) {
	b.t.Helper()
	for !happened() {
		select {
		case <-b.ctx.Done():
			b.t.Fatal("gave up waiting for", what)
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// as takes a token with no pin.
func (b *bed) as(token string) *client.Client {
	return must(client.New(b.front.URL(), token+"."+b.front.Pin()))
}

func (b *bed) get(token, path string) (status int, body []byte) {
	request := must(http.NewRequestWithContext(b.ctx, http.MethodGet, b.front.URL()+path, nil))
	request.Header.Set("Authorization", "Bearer "+token)
	response := must(http.DefaultClient.Do(request)) //nolint:bodyclose // It is closed.
	defer response.Body.Close()
	return response.StatusCode, must(io.ReadAll(response.Body))
}

func write(t *testing.T, path, text string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(t, os.WriteFile(path, []byte(text), 0o600))
}
