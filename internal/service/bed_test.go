package service_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/caretaker"
	"github.com/spillway/spillway/internal/config"
	"github.com/spillway/spillway/internal/controller"
	"github.com/spillway/spillway/internal/engines"
	"github.com/spillway/spillway/internal/pools"
	"github.com/spillway/spillway/internal/service"
	"github.com/spillway/spillway/internal/service/api"
	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/recycle"
	"github.com/spillway/spillway/providers/simulated"
)

const (
	labPool = "- {name: lab, provider: openstack, boot: 10s, types: [{name: small, cpus: 2, memory: 2GiB}]}\n"
	awsPool = "- {name: aws, provider: ec2, boot: 10s, max_vms: 9, types: [{name: rented, cpus: 2, memory: 2GiB, price: 1}]}\n"
)

var (
	small = jobs.Resources{CPUs: 2, Memory: 2 << 30}
	ana   = api.Origin{User: client.User{Name: "ana"}}
)

// A bed is a service on a simulated private cloud of one host with room for two VMs, in virtual time.
type bed struct {
	*testing.T
	api.PrivateCloud
	service  *service.Service
	dir      string
	state    *store.Store
	method   recycle.Method
	lab, aws *cloud
	board    board
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func got[T any](value T, err error) func(*bed) T {
	return func(b *bed) T {
		b.Helper()
		must(b.T, err)
		return value
	}
}

func onBed(t *testing.T, method recycle.Method, test func(*bed)) {
	t.Helper()
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	synctest.Test(t, func(t *testing.T) {
		b := &bed{T: t, dir: t.TempDir(), method: method, lab: newCloud(method, "small", 2), aws: newCloud(method, "rented", 9)}
		b.state = got(store.Open(b.dir))(b)
		defer b.state.Close()
		defer b.stop()
		test(b)
	})
}

// serve takes the place of the last service.
func (b *bed) serve(poolList string) error {
	b.Helper()
	b.stop()
	path := filepath.Join(b.dir, config.FileName)
	text := fmt.Sprintf("pools:\n%sservice: {spending_limit: 10}\nprivate_cloud: {pool: lab, owners: {Physics: Ana}, usage: {interval: 10s}, "+
		"recycling: {method: %s, idle_for: 1m, takes: 20s}}\n", poolList, b.method)
	must(b.T, os.WriteFile(path, []byte(text), 0o600))
	o := service.Options{Config: got(config.Load(path))(b), State: b.state, Tag: "0a", Log: slog.New(slog.DiscardHandler)}
	o.Cloud = caretaker.Cloud{Estate: b.lab, Meter: b.lab, Board: &b.board}
	for _, pool := range o.Config.Cloud.Pools {
		o.Pools, o.Unusable = append(o.Pools, controller.Pool{Provider: noWorkers{}, Engine: noWorkers{}}), append(o.Unusable, nil)
		o.Cloud.Lenders = append(o.Cloud.Lenders, map[bool]providers.Lender{false: b.lab, true: b.aws}[pool.Paid])
	}
	o.Depot = got(pools.OpenDepot(b.Context(), o.Config, b.state, b.dir, ""))(b)
	b.Cleanup(func() { o.Depot.Close() })
	s, err := service.Start(b.Context(), o)
	if err == nil {
		b.service, b.PrivateCloud = s, s.PrivateCloud()
	}
	return err
}

func (b *bed) restart() { b.Helper(); must(b.T, b.serve(labPool+awsPool)) }

func (b *bed) stop() {
	if b.service != nil {
		must(b.T, b.service.HandOver())
		b.service = nil
	}
}

func (b *bed) await(what string, holds func() bool) {
	b.Helper()
	for limit := time.Now().Add(time.Hour); !holds(); time.Sleep(time.Second) {
		if time.Now().After(limit) {
			b.Fatalf("it never came about that %s; the events are %+v", what, b.events())
		}
	}
}

// add puts an idle VM in scope.
func (b *bed) add(name string) (vm simulated.VM, id string) {
	vm = got(b.lab.Add(simulated.Tenant{
		Guest: providers.Guest{Name: name, Project: "physics-id", Size: small, InScope: true}, Load: func(float64) simulated.Load { return simulated.Load{} },
	}))(b)
	must(b.T, vm.Write())
	g, _ := vm.Guest()
	return vm, g.ID
}

func (b *bed) guest(id string) client.Guest {
	guests, _ := b.Guests(b.Context()) // none before the first survey
	if i := slices.IndexFunc(guests, func(g client.Guest) bool { return g.ID == id }); i >= 0 {
		return guests[i]
	}
	return client.Guest{}
}

func (b *bed) awaitState(id string, state client.GuestState) client.Guest {
	b.Helper()
	b.await(fmt.Sprintf("%s is %q", id, state), func() bool { return b.guest(id).State == state })
	return b.guest(id)
}

func (b *bed) awaitLease(id string, state client.LeaseState) (l client.Lease) {
	b.Helper()
	b.await(fmt.Sprintf("lease %s is %s", id, state), func() bool { l = got(b.Lease(b.Context(), id))(b); return l.State == state })
	return l
}

func (b *bed) events() []client.Event { return got(b.state.Events(store.EventFilter{Limit: 1000}))(b) }

func (b *bed) awaitEvent(phrase string) {
	b.Helper()
	b.await("an event says "+phrase, func() bool {
		return slices.ContainsFunc(b.events(), func(e client.Event) bool { return strings.Contains(e.Text, phrase) })
	})
}

// awaitTidy waits until nothing is kept for any VM, in the cloud, the ghost or the store.
func (b *bed) awaitTidy() {
	b.Helper()
	b.await("nothing is left over", func() bool {
		return len(b.lab.Strays())+len(got(b.state.Papers(store.ErrandPaper))(b))+len(got(b.state.Papers(store.GhostPaper))(b)) == 0
	})
	if losses := b.lab.Losses(); len(losses) > 0 {
		b.Error(losses)
	}
}

func (b *bed) expectCode(err error, code client.Code, phrase string) {
	b.Helper()
	if err == nil || client.CodeOf(err) != code || !strings.Contains(err.Error(), phrase) {
		b.Errorf("got %v, want %s with %q", err, code, phrase)
	}
}

type cloud struct {
	*simulated.Private
	down atomic.Bool
}

func newCloud(method recycle.Method, flavor string, room int32) *cloud {
	site := simulated.Site{
		Hosts:   []providers.Host{{Name: "host", Physical: jobs.Resources{CPUs: room * small.CPUs, Memory: int64(room) * small.Memory}}},
		Flavors: []providers.Type{{Name: flavor, Resources: small}}, Method: method, Project: "own",
		Times: simulated.Times{Stop: 2, Start: 2, Snapshot: 5, Delete: 2, Boot: 5},
	}
	return &cloud{Private: simulated.NewPrivate(site, rand.New(rand.NewPCG(1, 2)), func() float64 { return caretaker.Unix(time.Now()) })}
}

func (c *cloud) Survey(ctx context.Context) (*providers.Survey, error) {
	if c.down.Load() {
		return nil, simulated.ErrMishap
	}
	survey, err := c.Private.Survey(ctx)
	for i := 0; err == nil && i < len(survey.Guests); i++ {
		survey.Guests[i].Addresses = slices.Concat(survey.Guests[i].Addresses, []string{"127.20.0.1"}) // the board's
	}
	return survey, err
}

func (c *cloud) Run(ctx context.Context, l providers.Loan) (providers.Lent, bool, error) {
	if c.down.Load() {
		return providers.Lent{}, false, simulated.ErrMishap
	}
	return c.Private.Run(ctx, l)
}

func (*cloud) ProjectID(_ context.Context, name string) (string, error) {
	return strings.ToLower(name) + "-id", nil
}

func (c *cloud) Flavor(ctx context.Context, name string) (jobs.Resources, error) {
	flavor, err := c.Offer(ctx, providers.Loan{Flavor: name})
	return flavor.Resources, err
}

func (*cloud) DiskPrice(context.Context, providers.Loan) (float64, error) { return 0.01, nil }

// noWorkers is a pool whose VMs never come up.
type noWorkers struct{ engines.Engine }

func (noWorkers) Admit(string, engines.Listener) providers.Join      { return providers.Join{} }
func (noWorkers) Dismiss(string)                                     {}
func (noWorkers) Start(context.Context, providers.Request) error     { return nil }
func (noWorkers) Stop(context.Context, string) error                 { return nil }
func (noWorkers) Console(context.Context, string) (string, error)    { return "", nil }
func (noWorkers) List(context.Context) ([]providers.Instance, error) { return nil, nil }

// A board has one floating IP, which any server is taken to have. Its rules admit nobody.
type board struct {
	providers.Switchboard
	broken, unplugged atomic.Bool
	mu                sync.Mutex
	target            string // "ghost", a server, or "" for nowhere
}

func (b *board) points() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.target
}

func (b *board) Restore(_ context.Context, _ providers.Post, server string) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.target = server
	return nil
}

func (b *board) Divert(ctx context.Context, p providers.Post) error {
	if _ = b.Restore(ctx, p, "ghost"); b.broken.Load() {
		return errors.New("the answer was lost")
	}
	return nil
}

func (b *board) Posts(context.Context, string) ([]providers.Post, error) {
	if b.unplugged.Load() {
		return nil, providers.ErrUnhauntable
	}
	return []providers.Post{{FloatingID: "float", Fixed: netip.MustParseAddr("127.10.0.1")}}, nil
}

func (*board) Choose(context.Context, providers.Post, map[netip.Addr]bool) (netip.Addr, error) {
	return netip.MustParseAddr("127.10.0.2"), nil
}

func (*board) Rules(context.Context, providers.Post) (providers.Rules, error) { return nil, nil }
func (*board) Claim(context.Context, providers.Post) error                    { return nil }
func (*board) Unclaim(context.Context, providers.Post) error                  { return nil }
func (*board) Dismiss(context.Context, providers.Post) error                  { return nil }
