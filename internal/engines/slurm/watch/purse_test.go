package watch

import (
	"testing"
	"time"

	"github.com/spillway/spillway/internal/config"
	"github.com/spillway/spillway/internal/store"
)

func TestOnlyOldPursesThatNoWaveUsesAreForgotten(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	state, err := store.Open(t.TempDir())
	must(err)
	defer state.Close()
	w := &watcher{Options: Options{Watch: config.Watch{Partition: "batch", Budget: new(10.0)}, Store: state}}
	w.waves = []*wave{{purse: "slurm:batch:2020-03"}}
	wanted := map[string]float64{
		"slurm:batch:2020-02": 0, "slurm:batch:2020-03": 4, "slurm:alpha:2020-02": 4, "job.yaml": 4,
		w.purseAt(time.Now()): 4, w.purseAt(time.Now().Add(time.Hour)): 4, // the month may end meanwhile
	}
	for source := range wanted {
		run, err := state.BeginRun(source, false)
		must(err)
		must(state.Commit(store.Charge(run.Job, 4)))
	}
	if run, err := w.draw(); err != nil || run.Spent != 0 || w.purse.left != 6 {
		t.Errorf("the run has spent %g, and %g is left (%v)", run.Spent, w.purse.left, err)
	}
	for source, spent := range wanted {
		if run, err := state.BeginRun(source, false); err != nil || run.Spent != spent {
			t.Errorf("%s has spent %g, not %g (%v)", source, run.Spent, spent, err)
		}
	}
}
