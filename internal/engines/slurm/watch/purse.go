package watch

import (
	"time"

	"github.com/spillway/spillway/internal/store"
)

// keptFor is how long after its month a purse stays in the store, at least.
const keptFor = 31 * 24 * time.Hour

// A purse is the budget of one month. In the store it is one job, and each wave is a run of that.
type purse struct {
	name string
	left float64 // when this service first drew on it
}

// owner is no user's name, since it has a colon.
func (w *watcher) owner() string { return "slurm:" + w.Partition }

// purseAt gives names that sort by time.
func (w *watcher) purseAt(t time.Time) string { return w.owner() + t.UTC().Format(":2006-01") }

// draw begins a run on this month's purse. What has been spent is the purse's, and not the run's.
func (w *watcher) draw() (store.Run, error) {
	now := time.Now()
	run, err := w.Store.BeginRun(w.purseAt(now), false)
	if err == nil && w.purse.name != w.purseAt(now) {
		if w.purse = (purse{name: w.purseAt(now)}); w.Budget != nil {
			w.purse.left = max(0, *w.Budget-run.Spent)
		}
		w.forgetPurses(now.Add(-keptFor))
	}
	run.Spent = 0
	return run, err
}

// forgetPurses drops those of the months before a time's, with their waves and attempts, unless one is in use.
func (w *watcher) forgetPurses(before time.Time) {
	kept := w.purseAt(before)
	for _, wave := range w.waves {
		kept = min(kept, wave.purse)
	}
	if err := w.Store.DropSources(w.purseAt(time.Time{}), kept); err != nil {
		w.warn("expiry", "forgetting past months: %v", err)
	}
}
