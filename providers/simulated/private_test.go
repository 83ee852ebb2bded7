package simulated_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/providertest"
	"github.com/spillway/spillway/providers/recycle"
	"github.com/spillway/spillway/providers/simulated"
)

func cores(n int32) jobs.Resources { return jobs.Resources{CPUs: n, Memory: int64(n) << 30} }

// newPrivate has two hosts of 4 cores, of which the second may book 8, and a quota of 10.
func newPrivate(now *float64) *simulated.Private {
	return simulated.NewPrivate(simulated.Site{
		Hosts:   []providers.Host{{Name: "a", Physical: cores(4)}, {Name: "b", Physical: cores(4), Ceiling: cores(8)}},
		Project: "batch", Quotas: []providers.Quota{{Project: "batch", Left: cores(10), Servers: 100}},
		Flavors: []providers.Type{{Name: "large", Resources: cores(4)}}, Times: simulated.PaperTimes,
	}, rand.New(rand.NewPCG(1, 1)), func() float64 { return *now })
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestContractOnAPrivateCloud(t *testing.T) {
	providertest.Run(t, func(*testing.T) providertest.Cloud {
		pool := newPool(simulated.Faults{}).On(newPrivate(new(0.0)), nil)
		return providertest.Cloud{
			Open: func(installation string) providers.Provider { return pool.Provider(installation) },
			Type: providers.Type{Name: "small"}, SoldOut: &providers.Type{Name: "huge", Resources: cores(5)},
		}
	})
}

func TestWorkersShareHostsAndQuotaWithTenants(t *testing.T) {
	now, ctx := 0.0, t.Context()
	cloud := newPrivate(&now)
	pool := newPool(simulated.Faults{}).On(cloud, nil).Provider("ours")
	_, err := cloud.Add(simulated.Tenant{Guest: providers.Guest{Host: "a", Project: "other", Size: cores(2)}, Load: simulated.Trace(60, []float64{0.5, 9})})
	must(t, err)
	for _, c := range []struct {
		name, host string
		want       error
	}{{"w1", "a", providers.ErrNoCapacity}, {"w2", "b", nil}, {"w3", "", nil}, {"w4", "", providers.ErrQuota}} {
		if err := pool.Start(ctx, providers.Request{Name: c.name, Host: c.host, Type: providers.Type{Resources: cores(4)}}); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", c.name, err, c.want)
		}
	}
	if now = 120; !slices.Equal(cloud.HostLoads(), []float64{0.5, 8}) {
		t.Errorf("the hosts' loads are %v", cloud.HostLoads())
	}
	must(t, pool.Stop(ctx, "w2"))
	survey, err := cloud.Survey(ctx)
	if must(t, err); survey.Hosts[1].Booked != cores(4) || survey.Quotas[0].Left != cores(6) || survey.Guests[1].Ours != "w3" {
		t.Errorf("the survey is %+v", survey)
	}
	usage, err := cloud.Measure(ctx, survey.Guests)
	if must(t, err); len(usage) != 2 || usage[0].CPU != 1.25 || usage[1].From != 15 {
		t.Errorf("the usage is %+v", usage)
	}
}

func TestALoanIsKeptAndResumed(t *testing.T) {
	now, ctx := 0.0, t.Context()
	cloud, loan := newPrivate(&now), providers.Loan{Name: "lease-1", Flavor: "large", Host: "a"}
	reach := func(want float64, step func() (bool, error)) {
		t.Helper()
		for done, err := step(); !done; done, err = step() {
			must(t, err)
			now = cloud.Next()
		}
		if now != want {
			t.Errorf("it is %v s, want %v", now, want)
		}
	}
	run := func() (bool, error) { _, running, err := cloud.Run(ctx, loan); return running, err }
	reach(15, run)
	reach(233, func() (bool, error) { return cloud.Keep(ctx, loan.Name) })
	cloud.SetClosed("a", true)
	if _, err := run(); !errors.Is(err, providers.ErrNoCapacity) {
		t.Errorf("on a closed host: %v", err)
	}
	loan.Host, loan.Resumes = "b", true
	reach(248, run)
	reach(251, func() (bool, error) { return cloud.Destroy(ctx, loan.Name) })
	if _, err := run(); !errors.Is(err, providers.ErrGone) {
		t.Errorf("once destroyed: %v", err)
	}
}

// The tests of others rest on these mistakes being seen.
func TestCarelessnessIsFoundOut(t *testing.T) {
	for name, c := range map[string]struct {
		actions []recycle.Action
		lost    bool
	}{
		"a clean shelve":         {[]recycle.Action{recycle.Shelve}, false},
		"shelving while paused":  {[]recycle.Action{recycle.Pause, recycle.Shelve}, true},
		"deleting with no image": {[]recycle.Action{recycle.Delete}, true},
		"a lock left on":         {[]recycle.Action{recycle.Lock}, false},
	} {
		now := 0.0
		cloud := newPrivate(&now)
		vm, err := cloud.Add(simulated.Tenant{Guest: providers.Guest{Size: cores(1)}})
		must(t, errors.Join(err, vm.Write()))
		g, _ := vm.Guest()
		for _, a := range c.actions {
			must(t, cloud.Do(t.Context(), g.ID, a))
			now += 300
		}
		kept, written := vm.Disk()
		if (cloud.Losses() != nil) != c.lost || (kept != written) != c.lost || (cloud.Strays() != nil) != (c.actions[0] == recycle.Lock) {
			t.Errorf("%s: losses %q, strays %q", name, cloud.Losses(), cloud.Strays())
		}
	}
}
