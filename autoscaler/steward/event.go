package steward

import (
	"errors"
	"fmt"
	"time"

	"github.com/spillway/spillway/autoscaler/cloudgc"
	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
)

// An Event is something that a shell tells the Steward. A late or repeated report is harmless.
//
// A person's VM is known by the id that it was first seen under, or was given by Create. That stays
// the same when a wake makes it a new server.
type Event interface{ event() }

// Surveyed comes at regular times, and in answer to Look. One older than the last is ignored.
type Surveyed struct {
	Survey *providers.Survey
	Usage  []providers.Usage
	// Workers are the scaling loop's VMs, by the names that they were started under.
	Workers map[string]plan.VMID
}

// Recycled answers Recycle. After an error the VM is as it was before, unless somebody else has stepped in.
type Recycled struct {
	VM  string
	Err error
}

// ErrCalledOff is the error of a Recycle that expired or was called off.
var ErrCalledOff = errors.New("that was called off, since it may no longer be idle")

// Woken answers Wake. After an error the VM is as it was before, or Gone.
type Woken struct {
	VM     string
	Server string // its id in the cloud now
	Err    error
	// Gone says that its owner has deleted it.
	Gone bool
}

// Discarded answers Discard.
type Discarded struct {
	VM  string
	Err error
}

// Found tells of a VM that sleeps as a snapshot, by the cloud's own record. It matters only if the
// State that knew of it has been lost.
type Found struct{ Server providers.Guest }

// Stray names a loan in a paid pool that no lease has, as after a State has been restored from a
// backup. No new loan gets its name, and so its disks.
type Stray struct{ Name string }

// Tended answers Tend, once the goal is reached or an error is final.
type Tended struct {
	Name string
	Goal Goal
	Lent providers.Lent
	Err  error
}

// Tick tells the Steward that the time given by NextWake has come.
type Tick struct{}

// A Request is an event that is given an Answer in the same step.
type Request interface {
	Event
	request()
}

// An Origin is who asks for something new. A repeat with the same Key, unless that is empty, is
// answered with what the first made.
type Origin struct {
	Owner  string
	Admin  bool
	Key    string `json:"Once"` // beside a Machine's Key, JSON would drop both
	Digest string
}

// A Machine is what a person's VM boots with.
type Machine struct {
	Flavor, Image, Key string
	Size               jobs.Resources
}

// Create asks for a VM that stays until its owner deletes it.
type Create struct {
	Origin
	Name string
	Machine
	Pinned bool
}

// Delete asks for the end of a VM that Spillway has created or put to sleep, and of its disk.
type Delete struct{ VM string }

// Pin keeps a VM from being recycled, or lets it be again.
type Pin struct {
	VM     string
	Pinned bool
}

// Sleep asks that a VM be recycled, idle or not.
type Sleep struct{ VM string }

// Rouse asks that a VM be running.
type Rouse struct {
	VM, Why string
	// ByCaller is set if somebody has only connected to it, which starts no VM that its owner halted.
	ByCaller bool
}

// AddWakeup has some VMs, or those with a tag that its owner may act on, woken at regular times.
type AddWakeup struct {
	Origin
	Wakeup cloudgc.Wakeup
	Zone   *time.Location
	VMs    []string
	Tag    string
}

// RemoveWakeup forgets a wakeup, and ends the stay of the VMs that have no other.
type RemoveWakeup struct{ ID string }

// AskLease asks for nodes together, for a time.
type AskLease struct {
	Origin
	Terms
}

// ExtendLease lengthens a lease, or runs one that is over again on its kept disks. A zero Deadline and a nil Budget change nothing.
type ExtendLease struct {
	ID           string
	By, Deadline float64
	Budget       *float64
}

// ReleaseLease ends a lease, or cancels one that has not started.
type ReleaseLease struct {
	ID          string
	DeleteDisks bool
}

// An Answer's error is a *Refusal, a *jobs.Error, or wraps one of these.
var (
	ErrNotReady = errors.New("the private cloud has not been surveyed yet")
	ErrUnknown  = errors.New("not found")
	ErrConflict = errors.New("not possible now")
)

type failure struct {
	kind error
	text string
}

func (f failure) Error() string { return f.text }
func (f failure) Unwrap() error { return f.kind }

func conflict(text string) error { return failure{ErrConflict, text} }

func unknown(what, id string) error {
	return failure{ErrUnknown, fmt.Sprintf("there is no %s %q", what, id)}
}

func (s *Steward) answer(r Request) (a Answer) {
	if !s.Ready() {
		return Answer{Err: ErrNotReady}
	}
	s.takeStock()
	switch r := r.(type) {
	case Create:
		a.ID, a.Err = s.create(r)
	case Pin:
		a.Err = s.withGuest(r.VM, func(g *guest) error { return s.pin(g, r.Pinned) })
	case Sleep:
		a.Err = s.withGuest(r.VM, s.sleep)
	case Rouse:
		a.Err = s.withGuest(r.VM, func(g *guest) error { return s.call(g, r) })
	case Delete:
		a.Err = s.withGuest(r.VM, s.delete)
	case AddWakeup:
		a.ID, a.Err = s.addWakeup(r)
	case RemoveWakeup:
		a.Err = s.removeWakeup(r.ID)
	case AskLease:
		a.ID, a.Err = s.askLease(r)
	case ExtendLease:
		a.Err = s.withLease(r.ID, func(l *Lease) error { return s.extend(l, r) })
	case ReleaseLease:
		a.Err = s.withLease(r.ID, func(l *Lease) error { return s.release(l, r.DeleteDisks) })
	}
	s.unsaved = s.unsaved || a.Err == nil
	return a
}

// repeats reports whether o is a repeat of an earlier request, and an error if it only claims to be.
func (o Origin) repeats(earlier Origin) (bool, error) {
	switch {
	case o.Key == "" || o.Key != earlier.Key || o.Owner != earlier.Owner:
		return false, nil
	case o.Digest != earlier.Digest:
		return true, conflict("this idempotency key was used for a different request")
	}
	return true, nil
}

func (Surveyed) event()     {}
func (Recycled) event()     {}
func (Woken) event()        {}
func (Discarded) event()    {}
func (Delete) event()       {}
func (Found) event()        {}
func (Stray) event()        {}
func (Tended) event()       {}
func (Tick) event()         {}
func (Create) event()       {}
func (Pin) event()          {}
func (Sleep) event()        {}
func (Rouse) event()        {}
func (AddWakeup) event()    {}
func (RemoveWakeup) event() {}
func (AskLease) event()     {}
func (ExtendLease) event()  {}
func (ReleaseLease) event() {}

func (Create) request()       {}
func (Delete) request()       {}
func (Pin) request()          {}
func (Sleep) request()        {}
func (Rouse) request()        {}
func (AddWakeup) request()    {}
func (RemoveWakeup) request() {}
func (AskLease) request()     {}
func (ExtendLease) request()  {}
func (ReleaseLease) request() {}
