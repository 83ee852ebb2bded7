package caretaker

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/spillway/spillway/providers"
)

// Asking whether the ghost could stand in for a VM takes several calls. So many VMs are asked about
// in a round, and an answer serves for so many rounds.
const examsInRound, roundsPerExam = 20, 30

// A fitness is the last such answer. It saves the steward from counting on a VM that could not be recycled.
type fitness struct {
	addresses []string
	at        time.Time
	unfit     string
}

// examine asks about the VMs that have waited longest. One with a single address has no floating IP.
func (w *watcher) examine(ctx context.Context, guests []providers.Guest) {
	var due []*providers.Guest
	for i := range guests {
		g := &guests[i]
		if g.InScope && g.State == providers.Active && len(g.Addresses) > 1 && time.Since(w.fitness[g.ID].at) > roundsPerExam*w.settings.Interval {
			due = append(due, g)
		}
	}
	slices.SortStableFunc(due, func(a, b *providers.Guest) int { return w.fitness[a.ID].at.Compare(w.fitness[b.ID].at) })
	for _, g := range due[:min(len(due), examsInRound)] {
		f := fitness{addresses: g.Addresses, at: time.Now()}
		if err := w.ghost.Fit(ctx, g.ID); errors.Is(err, providers.ErrUnhauntable) {
			f.unfit = err.Error()
		} else if err != nil {
			return // the survey is not to wait for a cloud that fails
		}
		w.fitness[g.ID] = f
	}
}

// markUnfit forgets the answers about VMs that no longer run, or have other addresses now.
func (w *watcher) markUnfit(guests []providers.Guest) {
	valid := make(map[string]bool, len(w.fitness))
	for i := range guests {
		if g := &guests[i]; g.InScope && g.State == providers.Active && slices.Equal(w.fitness[g.ID].addresses, g.Addresses) {
			valid[g.ID], g.Unfit = true, cmp.Or(g.Unfit, w.fitness[g.ID].unfit)
		}
	}
	maps.DeleteFunc(w.fitness, func(id string, _ fitness) bool { return !valid[id] })
}
