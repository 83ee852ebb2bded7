// Package errand turns a steward's actions into calls on a cloud, and their outcomes into its events.
// It has no clock and never waits, so the service and the simulator both run it: each calls Advance,
// stores the errand, and comes back at once or after a pause.
package errand

import (
	"cmp"
	"context"
	"errors"

	"github.com/spillway/spillway/autoscaler/steward"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/recycle"
)

// An Errand is all that is in hand for one person's VM. Its exported fields are to be stored.
type Errand struct {
	VM string // as the steward knows it
	// Passage is the last one, and has no Step if there has been none.
	Passage recycle.Passage

	// order is not stored, since a steward repeats what has not been answered. It has begun once
	// the passage is headed where it wants.
	order steward.Action
	begun bool
}

// For returns the VM that an action is about, if it is one for Take.
func For(a steward.Action) (vm string, ok bool) {
	switch a := a.(type) {
	case steward.Recycle:
		return a.VM, true
	case steward.Wake:
		return a.VM, true
	case steward.Prepare:
		return a.VM, true
	case steward.Forget:
		return a.VM, true
	case steward.Discard:
		return a.VM, true
	}
	return "", false
}

// Take gives the errand its next order, in place of the last.
func (e *Errand) Take(order steward.Action) {
	if _, check := order.(steward.Forget); !check || e.order == nil {
		e.order, e.begun = order, false
	}
}

// Resume is for an errand that has been read back, beside the steward's State. An order that needs no
// answer is not repeated, so one to remove a snapshot may have been lost.
func (e *Errand) Resume(state *steward.State) {
	if e.Passage.Goal == recycle.ToPrepare && !state.Prepares(e.VM) {
		e.Take(steward.Prepare{VM: e.VM})
	}
}

// Busy reports whether Advance has something to do.
func (e *Errand) Busy() bool { return e.order != nil || !e.atRest() }

func (e *Errand) atRest() bool { return e.Passage.Step == "" || e.Passage.Done() }

// Spent reports whether nothing need be stored, once the steward has saved what it made of the last event.
func (e *Errand) Spent() bool {
	return !e.Busy() && e.Passage.Step != recycle.Asleep && e.Passage.Step != recycle.Prepared
}

// Advance makes at most one change to the cloud, or else only to the errand. Once the errand is
// stored, the event is for the steward unless it is nil. The error is only worth a line in a log.
func (e *Errand) Advance(ctx context.Context, cloud recycle.Cloud, method recycle.Method, now float64) (event steward.Event, err error) {
	if e.order != nil && !e.begun {
		if e.begun = e.begin(method); e.begun {
			return nil, nil
		}
	}
	if e.begun && e.calledOff(now) {
		e.Passage = e.Passage.Cancel()
	}
	if e.Passage.Step != "" {
		e.Passage, err = recycle.Advance(ctx, cloud, e.Passage, now)
	}
	if e.begun && e.atRest() {
		event, e.order, e.begun = e.outcome(), nil, false
	}
	return event, err
}

// calledOff also holds if a running VM has yet to be stopped, and may have got work since it was
// seen idle. One that was frozen is running by then too, since only so can it shut down cleanly.
func (e *Errand) calledOff(now float64) bool {
	order, _ := e.order.(steward.Recycle)
	p := &e.Passage
	running := p.Was == providers.Active && p.Step == recycle.Checking || p.Was != providers.Stopped && p.Step == recycle.Stopping && !p.Asked
	setBack := now < p.Since // so there is no telling how long ago that was
	return order.CalledOff || running && order.Expires > 0 && (now > order.Expires || setBack)
}

// begin turns the passage toward the order, unless it must first come to rest.
func (e *Errand) begin(method recycle.Method) bool {
	p := &e.Passage
	open := p.Step != "" && p.Step != recycle.Awake && p.Step != recycle.Gone
	switch order := e.order.(type) {
	case steward.Recycle:
		switch {
		case open && (p.Goal == recycle.ToSleep || p.Step == recycle.Asleep): // the order is a repeat
		case !e.atRest():
			return false
		default:
			*p = recycle.Sleep(order.Server, method)
		}
	case steward.Wake:
		switch {
		case open:
			*p = p.Wake(order.Host)
		case p.VM == order.Server.ID && p.Server != p.VM: // a repeat, and it has woken as a new server
		default:
			*p = recycle.Sleep(order.Server, recycle.ByShelving).Wake(order.Host)
		}
	case steward.Prepare:
		switch {
		case !order.Wanted:
			*p = p.Cancel()
		case !e.atRest():
			return false
		default:
			*p = recycle.Prepare(order.Server.ID)
		}
	case steward.Discard:
		switch {
		case !e.atRest():
			return p.Goal == recycle.ToEnd // the order is a repeat
		case p.Step == recycle.Asleep:
			*p = p.End()
		default:
			*p = recycle.End(order.Server.ID)
		}
	case steward.Forget:
		if !open && p.Step != recycle.Gone { // a repeat must not bring its record back
			*p = recycle.Shelved(order.Server.ID)
		}
	}
	return true
}

func (e *Errand) outcome() steward.Event {
	p := e.Passage
	switch e.order.(type) {
	case steward.Recycle:
		if p.Step == recycle.Asleep {
			return steward.Recycled{VM: e.VM}
		}
		return steward.Recycled{VM: e.VM, Err: cmp.Or(p.Err(), steward.ErrCalledOff)}
	case steward.Wake:
		return steward.Woken{VM: e.VM, Server: p.Server, Err: p.Err(), Gone: p.Step == recycle.Gone}
	case steward.Discard:
		if p.Step == recycle.Gone {
			return steward.Discarded{VM: e.VM}
		}
		return steward.Discarded{VM: e.VM, Err: cmp.Or(p.Err(), recycle.ErrChanged)}
	case steward.Forget:
		if p.Step == recycle.Gone {
			return steward.Woken{VM: e.VM, Gone: true, Err: p.Err()}
		}
	}
	return nil
}

// Tend takes a loan one step toward its goal. The event is nil until that is reached or has failed
// for good. Destroying a VM never does, since it would be left behind.
func Tend(ctx context.Context, lender providers.Lender, order steward.Tend) (event steward.Event, err error) {
	tended, reached := steward.Tended{Name: order.Loan.Name, Goal: order.Goal}, false
	switch order.Goal {
	case steward.Running:
		tended.Lent, reached, err = lender.Run(ctx, order.Loan)
		if errors.Is(err, providers.ErrNoCapacity) || errors.Is(err, providers.ErrQuota) || errors.Is(err, providers.ErrConfig) {
			tended.Err, reached = err, true
		}
	case steward.Kept:
		paid := order.Loan.Until > 0 // and so must be stopped, however long the operator takes to allow it
		if reached, err = lender.Keep(ctx, order.Loan.Name); errors.Is(err, providers.ErrConfig) && !paid {
			tended.Err, reached = err, true
		}
	case steward.Gone:
		reached, err = lender.Destroy(ctx, order.Loan.Name)
	}
	if !reached {
		return nil, err
	}
	return tended, err
}
