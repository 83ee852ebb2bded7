// Package providertest has the suites that every providers.Provider and providers.Lender must pass.
package providertest

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/spillway/spillway/providers"
)

// A Cloud is a provider's test bed, with no VMs in it and room for four.
type Cloud struct {
	// Open returns a provider for the named installation. Those for one name share their VMs.
	Open func(installation string) providers.Provider
	// Type can be started.
	Type providers.Type
	// SoldOut, if there is one, is a type for which the cloud has no capacity.
	SoldOut *providers.Type
}

// Run checks the contract. It calls newCloud once for each of its tests.
func Run(t *testing.T, newCloud func(t *testing.T) Cloud) {
	t.Helper()
	for _, test := range []struct {
		name string
		run  func(bed)
	}{
		{"a VM is listed from Start to Stop", lifeCycle},
		{"repeating a request starts no second VM", repeatedStart},
		{"stopping what is gone succeeds", repeatedStop},
		{"a new process finds and stops the VMs of the last", restart},
		{"another installation's VMs are neither seen nor touched", strangers},
		{"calls may overlap", overlap},
		{"no capacity is told apart and leaves nothing", soldOut},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(bed{t, newCloud(t)}) })
	}
}

func lifeCycle(b bed) {
	p := b.Open("ours")
	b.expect(p)
	first, second := b.start(p), b.start(p)
	b.expect(p, first, second)
	if text, err := p.Console(b.t.Context(), first.Name); err != nil || strings.Contains(text, first.Join.Secret) {
		b.t.Errorf("Console returned %q, %v; want no error and no secret", text, err)
	}
	b.stop(p, first)
	b.expect(p, second)
	b.stop(p, second)
	b.expect(p)
}

func repeatedStart(b bed) {
	p := b.Open("ours")
	r := b.start(p)
	b.must(p.Start(b.t.Context(), r))
	b.must(b.Open("ours").Start(b.t.Context(), r))
	b.expect(p, r)
	b.stop(p, r)
	b.expect(p)
}

func repeatedStop(b bed) {
	p := b.Open("ours")
	kept, r := b.start(p), b.start(p)
	b.stop(p, r)
	b.stop(p, r)
	b.stop(p, b.request(p, b.Type))
	b.expect(p, kept)
}

func restart(b bed) {
	r := b.start(b.Open("ours"))
	p := b.Open("ours")
	b.expect(p, r)
	b.stop(p, r)
	b.expect(p)
}

func strangers(b bed) {
	ours, theirs := b.Open("ours"), b.Open("ours-too")
	mine, other := b.start(ours), b.start(theirs)
	b.expect(ours, mine)
	b.stop(ours, other)
	b.expect(theirs, other)
}

func overlap(b bed) {
	p := b.Open("ours")
	requests := make([]providers.Request, 4)
	var calls sync.WaitGroup
	for i := range requests {
		calls.Go(func() { requests[i] = b.start(p) })
	}
	calls.Wait()
	b.expect(p, requests...)
	for _, r := range requests {
		calls.Go(func() { b.stop(p, r) })
	}
	calls.Wait()
	b.expect(p)
}

func soldOut(b bed) {
	if b.SoldOut == nil {
		b.t.Skip("this cloud has no type that is sold out")
	}
	p := b.Open("ours")
	r := b.request(p, *b.SoldOut)
	if err := p.Start(b.t.Context(), r); !errors.Is(err, providers.ErrNoCapacity) {
		b.t.Errorf("Start returned %v, want ErrNoCapacity", err)
	}
	b.stop(p, r)
	b.expect(p)
}

type bed struct {
	t *testing.T
	Cloud
}

func (b bed) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Error(err)
	}
}

// request describes a new VM, which is stopped when the test ends.
func (b bed) request(p providers.Provider, of providers.Type) providers.Request {
	name := "spillway-test-" + strings.ToLower(rand.Text()[:8])
	b.t.Cleanup(func() { b.must(p.Stop(context.WithoutCancel(b.t.Context()), name)) })
	return providers.Request{Name: name, Type: of, Join: providers.Join{URL: "ws://127.0.0.1:0", Secret: rand.Text()}}
}

func (b bed) start(p providers.Provider) providers.Request {
	b.t.Helper()
	r := b.request(p, b.Type)
	b.must(p.Start(b.t.Context(), r))
	return r
}

func (b bed) stop(p providers.Provider, r providers.Request) {
	b.t.Helper()
	b.must(p.Stop(b.t.Context(), r.Name))
}

func (b bed) expect(p providers.Provider, requests ...providers.Request) {
	b.t.Helper()
	got, err := p.List(b.t.Context())
	b.must(err)
	missing := slices.ContainsFunc(requests, func(r providers.Request) bool {
		return !slices.Contains(got, providers.Instance{Name: r.Name, Type: r.Type.Name})
	})
	if missing || len(got) != len(requests) {
		b.t.Errorf("List returned %v, want the VMs of %v", got, requests)
	}
}
