// Package purge removes an installation's VMs with no help from its database. The clouds' tags say
// which VMs there are, and the locks in a state directory say which are its own and which in use.
package purge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/spillway/spillway/internal/controller"
	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/providers/pause"
)

const (
	callTimeout   = 2 * time.Minute
	parallelStops = 16
)

// A Fate is what a purge makes of a VM.
type Fate string

// The fates.
const (
	Foreign   Fate = "foreign"   // it is another installation's
	InUse     Fate = "in_use"    // its run or service is alive
	Lent      Fate = "lent"      // it is a person's, and has not been named
	Abandoned Fate = "abandoned" // it is to be removed, if the user agrees
	Removed   Fate = "removed"
)

// A VM is one that Spillway started.
type VM struct {
	Name         string `json:"name"`
	Pool         string `json:"pool"`
	Installation string `json:"installation"`
	Fate         Fate   `json:"fate"`
	// State is the state directory that it belongs to, if that is one of the purge's.
	State string `json:"state,omitempty"`
	// Loan is set for a lease's VM, and is how Options.Loans names it.
	Loan string `json:"loan,omitempty"`

	stop func(ctx context.Context, name string) error
}

// Options say what to purge.
type Options struct {
	Clouds []Cloud
	States []string // directories, which need not exist
	// Installations, if there are any, are purged in place of those of States.
	Installations []string
	// Loans are the leases' VMs to remove, with their disks. No other is, and standing VMs never are.
	Loans []string
	// Settle is the time between the first look and the second. A cloud may be slow to list a VM
	// that was requested just before its controller died.
	Settle time.Duration
	// Confirm is shown what each look adds, and says whether to remove what is Abandoned.
	Confirm func(found []VM) bool
	// Waiting is called before the pause between the looks.
	Waiting func(time.Duration)
}

type purge struct {
	Options
	vms    []VM
	seen   map[[2]string]bool // by installation and name
	claims map[string]claim   // by tag
	// held keeps a run or service from starting, and taking its VMs back, while they are removed.
	held []*store.Claim
}

// A claim is the outcome of trying for a tag's lock.
type claim struct {
	state string // that has the tag, or ""
	err   error
}

// Run returns every VM that it found. One cloud's failure does not spare the VMs of another.
func Run(ctx context.Context, o Options) ([]VM, error) {
	p := &purge{Options: o, seen: map[[2]string]bool{}, claims: map[string]claim{}}
	defer p.release()
	began := time.Now()
	declined, err := p.round(ctx)
	if err == nil {
		err = p.checkLoans()
	}
	if declined || len(p.Clouds) == 0 {
		return p.vms, err
	}
	delay := o.Settle - time.Since(began)
	if delay > 0 {
		o.Waiting(delay)
	}
	if !pause.For(ctx, delay) {
		return p.vms, errors.Join(err, ctx.Err())
	}
	_, second := p.round(ctx)
	return p.vms, errors.Join(err, second)
}

func (p *purge) checkLoans() (err error) {
	for _, loan := range p.Loans {
		if !slices.ContainsFunc(p.vms, func(vm VM) bool { return vm.Loan == loan }) {
			err = errors.Join(err, fmt.Errorf("there is no loan %q; purge with no --loan lists those that there are", loan))
		}
	}
	return err
}

func (p *purge) round(ctx context.Context) (declined bool, err error) {
	known := len(p.vms)
	p.Clouds = slices.DeleteFunc(slices.Clone(p.Clouds), func(cloud Cloud) bool {
		failure := p.look(ctx, cloud)
		err = errors.Join(err, failure)
		return failure != nil
	})
	found := p.vms[known:]
	switch agreed := len(found) > 0 && p.Confirm(found); {
	case Count(found, Abandoned) == 0:
		return false, err
	case !agreed:
		return true, err
	default:
		return false, errors.Join(err, remove(ctx, found))
	}
}

func (p *purge) look(ctx context.Context, cloud Cloud) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	holdings, err := cloud.Look(ctx)
	if err != nil {
		return fmt.Errorf("looking in %s: %w", cloud.Name, err)
	}
	for _, h := range holdings {
		for _, name := range h.Names {
			if key := [2]string{h.Installation, name}; !p.seen[key] {
				vm := h.vm(name)
				if err := p.judge(&vm); err != nil {
					return err
				}
				p.seen[key], p.vms = true, append(p.vms, vm)
			}
		}
	}
	return nil
}

func (p *purge) judge(vm *VM) error {
	named, among := len(p.Installations) > 0, slices.Contains(p.Installations, vm.Installation)
	if vm.Fate = Foreign; vm.Loan != "" {
		vm.Fate, named, among = Lent, true, slices.Contains(p.Loans, vm.Loan)
	}
	if named && !among {
		return nil
	}
	c := p.claim(controller.VMTag(vm.Name))
	switch vm.State = c.state; {
	case errors.Is(c.err, store.ErrClaimed):
		vm.Fate = InUse
	case c.err != nil:
		return fmt.Errorf("telling whether %s is in use: %w", vm.Name, c.err)
	case named || c.state != "":
		vm.Fate = Abandoned
	}
	return nil
}

// claim tries every state directory, since one may be a backup of another that is in use.
func (p *purge) claim(tag string) claim {
	c, tried := p.claims[tag]
	if tried || tag == "" {
		return c
	}
	for _, state := range p.States {
		had, err := store.ClaimTag(state, tag)
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			c.state, c.err = state, err
		default:
			p.held = append(p.held, had)
			c.state = cmp.Or(c.state, state)
		}
	}
	p.claims[tag] = c
	return c
}

func (p *purge) release() {
	for _, claim := range p.held {
		_ = claim.Close() // it ends with the process anyway
	}
}

func remove(ctx context.Context, vms []VM) error {
	var stops errgroup.Group
	stops.SetLimit(parallelStops)
	failures := make([]error, len(vms))
	for i := range vms {
		if vm := &vms[i]; vm.Fate == Abandoned {
			stops.Go(func() error { failures[i] = vm.remove(ctx); return nil })
		}
	}
	return errors.Join(stops.Wait(), errors.Join(failures...))
}

func (vm *VM) remove(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if err := vm.stop(ctx, vm.Name); err != nil {
		return fmt.Errorf("could not remove %s: %w", vm.Name, err)
	}
	vm.Fate = Removed
	return nil
}

// Count returns how many VMs have a fate.
func Count(vms []VM, fate Fate) (n int) {
	for i := range vms {
		if vms[i].Fate == fate {
			n++
		}
	}
	return n
}
