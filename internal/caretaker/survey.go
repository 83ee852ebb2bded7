package caretaker

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/spillway/spillway/autoscaler/steward"
	"github.com/spillway/spillway/providers"
)

const (
	// A round of measurements may take an interval, or this long, unless a Look has waited lookPatience for it.
	leastMeasuring = 30 * time.Second
	lookPatience   = 5 * time.Second
)

// A watcher makes one survey at a time.
type watcher struct {
	*Caretaker
	surveying, measuring pace
	unresolved           map[string]string  // the owners whose projects' ids are not known yet
	wanted               map[string]bool    // the servers that Looks have asked for
	fitness              map[string]fitness // by server
}

func (c *Caretaker) watch() {
	w := &watcher{
		Caretaker: c, surveying: pace{c: c, doing: "the survey of the private cloud"}, measuring: pace{c: c, doing: "measuring the VMs' usage"},
		unresolved: maps.Clone(c.settings.Owners), wanted: map[string]bool{}, fitness: map[string]fitness{},
	}
	if !w.begin() {
		return
	}
	rounds := time.NewTicker(c.settings.Interval)
	defer rounds.Stop()
	restored := c.loop.Restored()
	for regular := true; c.ctx.Err() == nil; {
		w.takeLooks()
		if _ = w.survey(regular); len(w.wanted) > 0 { // a failure has been noted, and there will be another round
			regular = !regular && ticked(rounds)
			continue
		}
		select {
		case <-c.ctx.Done():
		case <-rounds.C:
			regular = true
		case <-c.looks.Ready():
			regular = false
		case <-restored: // the steward can now know its workers
			restored, regular = nil, false
		}
	}
}

func ticked(t *time.Ticker) bool {
	select {
	case <-t.C:
		return true
	default:
		return false
	}
}

// begin makes the first survey, which measures nothing and so is quick.
func (w *watcher) begin() bool {
	tried := sync.OnceFunc(func() { close(w.tried) })
	defer tried()
	for w.survey(false) != nil {
		if tried(); !w.surveying.pause(nil) {
			return false
		}
	}
	close(w.ready)
	return true
}

func (w *watcher) takeLooks() {
	for _, server := range w.looks.Take() {
		w.wanted[server] = true
	}
}

// survey measures every guest, or else only those that are wanted.
func (w *watcher) survey(all bool) error {
	wanted := w.wanted
	w.wanted = map[string]bool{}
	ctx, cancel := context.WithTimeout(w.ctx, callTimeout)
	defer cancel()
	survey, err := w.Cloud.Estate.Survey(ctx)
	if w.surveying.note(err); err != nil {
		return err
	}
	guests := survey.Guests
	if all {
		w.examine(ctx, guests)
	} else {
		guests = slices.DeleteFunc(slices.Clone(guests), func(g providers.Guest) bool { return !wanted[g.ID] })
	}
	w.markUnfit(survey.Guests)
	owners, usage := w.resolveOwners(ctx), w.measure(guests)
	w.loop.Consult(func(tell func(steward.Event)) {
		maps.Copy(w.owners, owners)
		w.project = survey.Project
		w.noteUsage(usage)
		tell(steward.Surveyed{Survey: survey, Usage: usage})
		w.version.Add(1)
	})
	return nil
}

// measure returns what it has got when time runs out. What is not measured is unknown, and never idle.
func (w *watcher) measure(guests []providers.Guest) []providers.Usage {
	if len(guests) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(w.ctx, max(w.settings.Interval, leastMeasuring))
	var listener sync.WaitGroup
	defer listener.Wait()
	defer cancel()
	listener.Go(func() {
		if w.await(ctx, w.looks.Ready()) == nil {
			w.takeLooks()
			defer time.AfterFunc(lookPatience, cancel).Stop()
			<-ctx.Done()
		}
	})
	usage, err := w.Cloud.Meter.Measure(ctx, guests)
	if !errors.Is(ctx.Err(), context.Canceled) {
		w.measuring.note(err)
	}
	return usage
}

func (c *Caretaker) noteUsage(usage []providers.Usage) {
	for _, u := range usage {
		c.used[u.VM] = u
	}
	stale := Unix(time.Now()) - c.settings.Steward.Idle.StaleAfter
	maps.DeleteFunc(c.used, func(_ string, u providers.Usage) bool { return u.To < stale })
}

// resolveOwners returns, by project id, those that have not been returned before.
func (w *watcher) resolveOwners(ctx context.Context) map[string]string {
	owners := map[string]string{}
	for project, user := range w.unresolved {
		switch id, err := w.Cloud.Estate.ProjectID(ctx, project); {
		case err == nil:
			owners[id] = user
		case errors.Is(err, providers.ErrConfig):
			w.warn(fmt.Sprintf("%s cannot be made the owner of project %s: %v", user, project, err))
		default:
			continue
		}
		delete(w.unresolved, project)
	}
	return owners
}
