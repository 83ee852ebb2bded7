package providertest

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/providers"
)

// A LendingCloud is a lender's test bed, with room for two VMs.
type LendingCloud struct {
	// Open returns a lender for the named installation. Those for one name share their VMs.
	Open func(installation string) providers.Lender
	// Workers, if set, returns the installation's provider.
	Workers func(installation string) providers.Provider
	// Loan can be run, once it has a name.
	Loan providers.Loan
	// SoldOut, if there is one, is a flavor for which the cloud has no capacity.
	SoldOut string
	// Wait lets time pass between two steps. By default it sleeps briefly.
	Wait func()
	// Alone is set if the cloud knows of one installation only. Paid is set if it has no standing VMs.
	Alone, Paid bool
}

// RunLender checks the contract of a providers.Lender. It calls newCloud once for each of its tests.
func RunLender(t *testing.T, newCloud func(t *testing.T) LendingCloud) {
	t.Helper()
	for _, test := range []struct {
		name string
		run  func(lending)
	}{
		{"an offer is checked and starts nothing", offer},
		{"a VM is run, kept, resumed and destroyed, by a new process each time", loanLife},
		{"a VM that is gone is not replaced", goneLoan},
		{"a standing VM is no leak", standingLoan},
		{"no capacity is final and leaves nothing", soldOutLoan},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(lending{t, newCloud(t)}) })
	}
}

func offer(b lending) {
	l, loan := b.Open("ours"), b.Loan
	if flavor, err := l.Offer(b.t.Context(), loan); err != nil || flavor.Name != loan.Flavor || flavor.CPUs <= 0 || b.Paid && flavor.Price <= 0 {
		b.t.Errorf("Offer returned %+v, %v; want the flavor %s", flavor, err, loan.Flavor)
	}
	loan.Flavor = "no.such"
	if _, err := l.Offer(b.t.Context(), loan); !errors.Is(err, providers.ErrConfig) {
		b.t.Errorf("Offer of an unknown flavor returned %v, want ErrConfig", err)
	}
	b.expect(l)
}

func loanLife(b lending) {
	loan := b.newLoan()
	first := b.run(b.Open("ours"), loan)
	if again := b.run(b.Open("ours"), loan); again.ID != first.ID || len(first.Addresses) == 0 {
		b.t.Errorf("Run returned %v and then %v, want one VM with an address", first, again)
	}
	b.checkHidden(loan)

	l := b.Open("ours")
	for range 2 {
		b.must(b.repeat(func(ctx context.Context) (bool, error) { return l.Keep(ctx, loan.Name) }))
	}
	b.expect(l, loan.Name)
	loan.Resumes = true
	if resumed := b.run(b.Open("ours"), loan); resumed.ID != first.ID {
		b.t.Errorf("%v came back as %v", first, resumed)
	}

	l = b.Open("ours")
	b.destroy(l, loan.Name)
	b.destroy(l, loan.Name)
	b.expect(l)
}

// checkHidden tries the loan's name on those who must neither see nor touch it.
func (b lending) checkHidden(loan providers.Loan) {
	if b.Workers != nil {
		workers := b.Workers("ours")
		if list, err := workers.List(b.t.Context()); err != nil || len(list) > 0 {
			b.t.Errorf("the workers are %v, %v; want none", list, err)
		}
		b.must(workers.Stop(b.t.Context(), loan.Name))
	}
	if !b.Alone {
		theirs := b.Open("ours-too")
		b.expect(theirs)
		b.destroy(theirs, loan.Name)
	}
	b.expect(b.Open("ours"), loan.Name)
}

func goneLoan(b lending) {
	l, loan := b.Open("ours"), b.Loan
	loan.Name, loan.Resumes = "spillway-test-gone", true
	if _, err := b.try(l, loan); !errors.Is(err, providers.ErrGone) || !errors.Is(err, providers.ErrConfig) {
		b.t.Errorf("Run returned %v, want ErrGone", err)
	}
	b.must(b.repeat(func(ctx context.Context) (bool, error) { return l.Keep(ctx, loan.Name) }))
	b.expect(l)
}

func standingLoan(b lending) {
	if b.Paid {
		b.t.Skip("this cloud has no standing VMs")
	}
	l, loan := b.Open("ours"), b.newLoan()
	loan.Standing = true
	b.run(l, loan)
	b.expect(l)
	b.destroy(l, loan.Name)
}

func soldOutLoan(b lending) {
	if b.SoldOut == "" {
		b.t.Skip("this cloud has no flavor that is sold out")
	}
	l, loan := b.Open("ours"), b.newLoan()
	loan.Flavor = b.SoldOut
	if _, err := b.try(l, loan); !errors.Is(err, providers.ErrNoCapacity) {
		b.t.Errorf("Run returned %v, want ErrNoCapacity", err)
	}
	b.destroy(l, loan.Name)
	b.expect(l)
}

type lending struct {
	t *testing.T
	LendingCloud
}

func (b lending) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

// newLoan describes a new VM, which is destroyed if the test fails.
func (b lending) newLoan() providers.Loan {
	l, loan := b.Open("ours"), b.Loan
	loan.Name = "spillway-test-" + strings.ToLower(rand.Text()[:8])
	b.t.Cleanup(func() {
		if b.t.Failed() {
			b.destroy(l, loan.Name)
		}
	})
	return loan
}

// repeat takes a step until it is done or its error is final, as a lender's caller does.
func (b lending) repeat(step func(context.Context) (bool, error)) error {
	const mostSteps = 3000
	ctx := context.WithoutCancel(b.t.Context())
	var last error
	for range mostSteps {
		done, err := step(ctx)
		if done && err == nil || errors.Is(err, providers.ErrConfig) || errors.Is(err, providers.ErrQuota) || errors.Is(err, providers.ErrNoCapacity) {
			return err
		}
		if last = err; b.Wait != nil {
			b.Wait()
		} else {
			time.Sleep(200 * time.Millisecond)
		}
	}
	return errors.Join(errors.New("the steps never reach their end"), last)
}

func (b lending) try(l providers.Lender, loan providers.Loan) (vm providers.Lent, err error) {
	err = b.repeat(func(ctx context.Context) (running bool, err error) {
		vm, running, err = l.Run(ctx, loan)
		return running, err
	})
	return vm, err
}

func (b lending) run(l providers.Lender, loan providers.Loan) providers.Lent {
	b.t.Helper()
	vm, err := b.try(l, loan)
	b.must(err)
	return vm
}

func (b lending) destroy(l providers.Lender, name string) {
	b.t.Helper()
	b.must(b.repeat(func(ctx context.Context) (bool, error) { return l.Destroy(ctx, name) }))
}

func (b lending) expect(l providers.Lender, names ...string) {
	b.t.Helper()
	if got, err := l.Loans(b.t.Context()); err != nil || !slices.Equal(got, names) {
		b.t.Errorf("Loans returned %v, %v; want %v", got, err, names)
	}
}
