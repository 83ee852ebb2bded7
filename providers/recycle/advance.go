package recycle

import (
	"context"
	"errors"
	"fmt"
)

const (
	// patience is the seconds that one step may take, enough for the upload of a large disk.
	patience = 6 * 3600
	// mostTroubles is how many errors in a row make a passage turn back.
	mostTroubles = 20
	// bootGrace and deleteGrace are the seconds for which a call that got no answer is feared to
	// take effect yet.
	bootGrace, deleteGrace = 30, 120
)

// Advance looks at the cloud, and then either makes one changing call or moves to another step. It
// returns the record to store, with an error too. The error is worth another try unless that record
// is Done. If a record is lost before it is stored, Advance takes the one before it again.
func Advance(ctx context.Context, cloud Cloud, p Passage, now float64) (Passage, error) {
	t := &turn{Passage: p, ctx: ctx, cloud: cloud, now: now}
	t.Waiting = false
	err := t.step()
	if ctx.Err() != nil && err != nil {
		t.Waiting = true
		return t.Passage, err
	}
	err = t.weigh(err)
	if err == nil && t.Done() && !p.Done() {
		err = t.Err()
	}
	return t.Passage, err
}

// A turn is one call of Advance. Since it never both calls and moves on, a step needs to recognise
// the effects of no calls but its own.
type turn struct {
	Passage
	ctx   context.Context
	cloud Cloud
	now   float64
}

// A method has the steps in which shelving and snapshots differ.
type method interface {
	// first is the step that follows a clean shutdown.
	first() Step
	// watch checks that a VM is still asleep.
	watch(t *turn) error
	wake(t *turn) error
}

func (t *turn) method() method {
	if t.Method == BySnapshot {
		return snapshot{}
	}
	return shelving{}
}

var steps = map[Step]func(*turn) error{
	Checking: (*turn).check, Rousing: (*turn).rouse, Stopping: (*turn).stop,
	Shelving: (*turn).shelve, Offloading: (*turn).offload, Entrusting: (*turn).entrust,
	Locking: (*turn).lock, Snapshotting: (*turn).snapshot, Prepared: (*turn).watchPrepared,
	Sealing: (*turn).seal, Releasing: (*turn).release, Deleting: (*turn).delete,
	Asleep:  func(t *turn) error { return t.method().watch(t) },
	Waking:  func(t *turn) error { return t.method().wake(t) },
	Tidying: (*turn).tidy, Scrapping: (*turn).scrap, Ending: (*turn).end,
	Undoing: (*turn).undo, Restarting: (*turn).restart, Repausing: (*turn).repause, Clearing: (*turn).clear,
	Awake: func(*turn) error { return nil }, Gone: func(*turn) error { return nil },
}

func (t *turn) step() error {
	step, known := steps[t.Step]
	switch {
	case !known || t.Method != ByShelving && t.Method != BySnapshot:
		return fmt.Errorf("the record of %s has the unknown step %q or method %q", t.VM, t.Step, t.Method)
	case (t.descending() || t.Step == Prepared) && (t.Goal == ToWake || t.Goal == ToStay):
		return t.to(Undoing)
	case t.Step == Asleep && t.Goal == ToWake:
		return t.to(Waking)
	case t.Step == Asleep && t.Goal == ToEnd:
		return t.to(Ending)
	default:
		return step(t)
	}
}

// weigh decides whether to try a step again or to give it up.
func (t *turn) weigh(err error) error {
	switch {
	case err == nil && t.Waiting && t.now-t.Since > patience:
		err = failed("%s has taken more than %d hours", t.Step, patience/3600)
	case err == nil:
		t.Troubles = 0
		return nil
	}
	if t.Troubles++; t.Troubles >= mostTroubles && final(err) == nil && !t.mustFinish() {
		err = failed("%w", err)
	}
	failure, retreat := final(err), t.retreat()
	if failure == nil || retreat == "" {
		t.Waiting = true
		return err
	}
	if errors.Is(err, ErrChanged) || t.Step == Checking {
		t.Was = ""
	}
	if t.Failure == nil {
		t.Failure = failure
	}
	return t.to(retreat)
}

// mustFinish keeps an outage from leaving stopped a VM that was running, or half deleted one that slept.
func (t *turn) mustFinish() bool {
	return (t.Step == Restarting || t.Step == Repausing || t.Step == Ending) && t.now-t.Since < patience
}

// retreat is the step that follows a failure. Steps that have none are tried until they work.
func (t *turn) retreat() Step {
	switch {
	case t.descending():
		return Undoing
	case t.Step == Restarting, t.Step == Repausing, t.Step == Ending && t.Was == "":
		return Clearing
	case t.Step == Waking, t.Step == Ending:
		return Scrapping
	case t.Step == Entrusting:
		return Asleep
	default:
		return ""
	}
}

func (t *turn) to(next Step) error {
	t.Step, t.Since, t.Asked, t.Troubles, t.Waiting = next, t.now, false, 0, false
	if next == Asleep {
		t.Failure = nil // the way down has worked after all
	}
	return nil
}

func (t *turn) wait() error {
	t.Waiting = true
	return nil
}

// once makes the step's call. To be here again after it was accepted means that it came to nothing.
func (t *turn) once(what string, call func() error) error {
	if t.Asked {
		return failed("it agreed to %s the server, and did not", what)
	}
	err := call()
	t.Asked = err == nil
	return err
}

func (t *turn) ask(a Action) error {
	return t.once(string(a), func() error { return t.cloud.Do(t.ctx, t.VM, a) })
}
