//go:build clouds

package ec2_test

import (
	"crypto/rand"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/ec2"
	"github.com/spillway/spillway/providers/ec2/ec2test"
	"github.com/spillway/spillway/providers/providertest"
)

// The proxy lags for less than the provider allows, with room for a busy machine.
const lag, allowedLag = 400 * time.Millisecond, 1500 * time.Millisecond

var (
	ours  = ec2.Owner{Installation: "ours", Pool: "aws"}
	large = providers.Type{Name: "c6i.large", Resources: jobs.Resources{CPUs: 2}, Price: 0.085}
)

func TestContractWithNoProxy(t *testing.T) {
	s := ec2.Settings{Lag: 30 * time.Second}
	if os.Getenv("AWS_ENDPOINT_URL") != "" {
		s.Lag = allowedLag
	} else if os.Getenv("AWS_PROFILE")+os.Getenv("AWS_ACCESS_KEY_ID") == "" {
		t.Skip("the environment names no EC2; see testbed/README.md")
	}
	providertest.Run(t, func(t *testing.T) providertest.Cloud {
		unique := "test-" + rand.Text() + "-"
		return providertest.Cloud{Type: large, Open: func(installation string) providers.Provider {
			return (&bed{t: t}).open(ec2.Owner{Installation: unique + installation, Pool: "aws"}, s)
		}}
	})
}

func TestContract(t *testing.T) {
	providertest.Run(t, func(t *testing.T) providertest.Cloud {
		b := newBed(t, ec2test.Conditions{PageSize: 2, Throttle: true, SoldOut: func(kind, _ string) bool { return kind == "m5.large" }})
		return b.contract()
	})
}

func TestContractWithLagAndNoFilters(t *testing.T) {
	providertest.Run(t, func(t *testing.T) providertest.Cloud {
		b := newBed(t, ec2test.Conditions{Lag: lag, IgnoreFilters: true, SoldOut: func(kind, _ string) bool { return kind == "m5.large" }})
		// A process that starts within the lag cannot list what the last one launched; it can stop it.
		cloud, opened := b.contract(), map[string]bool{}
		open := cloud.Open
		cloud.Open = func(installation string) providers.Provider {
			if opened[installation] {
				time.Sleep(lag)
			}
			opened[installation] = true
			return open(installation)
		}
		return cloud
	})
}

// A bed is a cloud with one provider open.
type bed struct {
	*ec2test.Cloud
	t *testing.T
	p *ec2.Provider
}

func newBed(t *testing.T, conditions ec2test.Conditions) *bed {
	b := &bed{Cloud: ec2test.New(t), t: t}
	b.Set(conditions)
	b.restart(ec2.Settings{})
	return b
}

func (b *bed) contract() providertest.Cloud {
	return providertest.Cloud{Type: large, SoldOut: &providers.Type{Name: "m5.large", Price: 0.096}, Open: func(installation string) providers.Provider {
		return b.open(ec2.Owner{Installation: installation, Pool: "aws"}, ec2.Settings{})
	}}
}

func (b *bed) open(owner ec2.Owner, s ec2.Settings) *ec2.Provider {
	b.t.Helper()
	if s.Lag == 0 {
		s.Lag = allowedLag
	}
	p, err := ec2.Open(b.t.Context(), owner, s)
	b.must(err)
	return p
}

func (b *bed) restart(s ec2.Settings) { b.p = b.open(ours, s) }

func (b *bed) start(name string) error {
	return b.p.Start(b.t.Context(), providers.Request{Name: name, Type: large})
}

func (b *bed) stop(name string) {
	b.t.Helper()
	b.must(b.p.Stop(b.t.Context(), name))
}

func (b *bed) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

// fails checks an error's kind, and that it says what to change.
func (b *bed) fails(err, kind error, says string) {
	b.t.Helper()
	if err == nil || kind != nil && !errors.Is(err, kind) || !strings.Contains(err.Error(), says) {
		b.t.Errorf("got %v, want %v with %q", err, kind, says)
	}
}

func (b *bed) listed(names ...string) []providers.Instance {
	b.t.Helper()
	got, err := b.p.List(b.t.Context())
	b.must(err)
	if !slices.EqualFunc(got, names, func(i providers.Instance, name string) bool { return i.Name == name }) {
		b.t.Fatalf("listed %v, want %v", got, names)
	}
	return got
}

func (b *bed) running(n int) []ec2test.VM {
	b.t.Helper()
	vms := b.VMs()
	if len(vms) != n {
		b.t.Fatalf("%d instances are running, want %d", len(vms), n)
	}
	return vms
}

// failing is a hook that answers every call to an action with a fault, before or after it takes effect.
func failing(action string, done bool, fault ec2test.Fault) func(ec2test.Call) *ec2test.Fault {
	return func(call ec2test.Call) *ec2test.Fault {
		if call.Action == action && call.Done == done {
			return &fault
		}
		return nil
	}
}
