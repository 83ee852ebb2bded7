package recycle_test

import (
	"context"
	"math/rand/v2"
	"testing"

	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/recycle"
	"github.com/spillway/spillway/providers/simulated"
)

// TestChaos mixes failed calls, lost replies, crashes before a store, a lost database, sweeps,
// changes of mind and a meddling owner. No write is ever lost, and when the trouble ends the VM wakes and
// nothing is left over.
func TestChaos(t *testing.T) {
	seeds := uint64(400)
	if testing.Short() {
		seeds /= 10
	}
	met := map[recycle.Step]bool{}
	for seed := range seeds {
		rng := rand.New(rand.NewPCG(seed, 1))
		trouble := []float64{0, 0.03, 0.15}[seed%3]
		site := simulated.Site{Parks: seed%5 == 0, Mishaps: simulated.Mishaps{
			FailedCall: trouble, LostReply: trouble, FailedUnshelve: 0.2, FailedSnapshot: 0.1, FailedBoot: 0.2,
		}}
		c := chaos{lab: newLab(seeded{t, seed}, seed, site, states[rng.IntN(len(states))]), rng: rng, p: recycle.Passage{Step: recycle.Awake}}
		for range 300 {
			c.step()
			met[c.p.Step] = true
		}
		c.drain()
	}
	if want := 22; len(met) != want && !testing.Short() {
		t.Errorf("the runs met %d of %d steps: %v", len(met), want, met)
	}
}

type seeded struct {
	*testing.T
	seed uint64
}

func (s seeded) Fatalf(format string, args ...any) {
	s.Helper()
	s.T.Fatalf("seed %d: "+format, append([]any{s.seed}, args...)...)
}

type chaos struct {
	*lab
	rng     *rand.Rand
	p       recycle.Passage
	deleted bool
}

func (c *chaos) oneIn(n int) bool { return c.rng.IntN(n) == 0 }

func (c *chaos) step() {
	_ = c.vm.Write() // whenever it can be done
	if c.oneIn(15) {
		c.meddle()
	}
	if c.oneIn(5) {
		_, _ = recycle.Sweep(context.Background(), c.cloud, nil) // it meets mishaps too
	}
	switch g, exists := c.vm.Guest(); {
	case c.oneIn(150) && c.p.Step != recycle.Tidying: // which might leave its mark on the server, and no more
		c.forget()
	case c.oneIn(60):
		c.p = c.p.Cancel()
	case c.oneIn(50), c.p.Step == recycle.Asleep && c.oneIn(3):
		c.p = c.p.Wake([]string{"", "a", "b", "nowhere"}[c.rng.IntN(4)])
	case c.p.Step == recycle.Prepared && c.p.Done() && exists && c.oneIn(4):
		c.p = recycle.Sleep(g, recycle.BySnapshot)
	case c.p.Step != recycle.Awake || !exists:
	case g.State == providers.Shelved:
		c.p = recycle.Shelved(g.ID)
	case g.State == providers.Stopped && c.oneIn(2):
		c.p = recycle.Prepare(g.ID)
	default:
		c.p = recycle.Sleep(g, methods[c.rng.IntN(2)])
	}
	if c.p.VM == "" {
		return
	}
	if next := c.advance(c.p); !c.oneIn(4) { // or else a crash came before the store
		c.p = next
	}
}

// meddle ignores refusals, as an owner might.
func (c *chaos) meddle() {
	actions := []recycle.Action{recycle.Start, recycle.Stop, recycle.Pause, recycle.Unpause, recycle.Unlock}
	switch {
	case c.oneIn(100):
		c.deleted = c.vm.Do(recycle.Delete) == nil || c.deleted
	case c.oneIn(5):
		_ = c.vm.Unshelve()
	case c.oneIn(3): // all between two looks
		for _, a := range []recycle.Action{recycle.Unlock, recycle.Start, recycle.Stop} {
			_ = c.vm.Write()
			_ = c.vm.Do(a)
			c.now += 10
		}
	default:
		_ = c.vm.Do(actions[c.rng.IntN(len(actions))])
	}
}

func (c *chaos) forget() {
	found, err := recycle.Found(context.Background(), c.cloud, c.now)
	switch {
	case err != nil:
	case len(found) > 1:
		c.t.Fatalf("one VM was found as %+v", found)
	case len(found) == 1:
		c.p = found[0]
	default:
		c.p = recycle.Passage{Step: recycle.Awake}
	}
}

func (c *chaos) drain() {
	c.SetMishaps(simulated.Mishaps{})
	c.now += 300
	if c.p.VM != "" {
		c.p = c.finish(c.finish(c.p).Wake(""))
	}
	if c.now += 300; c.guest().State == providers.Shelved {
		c.p = c.finish(recycle.Shelved(c.guest().ID).Wake(""))
	}
	g, exists := c.vm.Guest()
	if strays := c.Strays(); !exists && !c.deleted || strays != nil || g.State == providers.Shelved {
		c.t.Fatalf("in the end the VM is %+v, its record %+v (%v), and the strays %q", g, c.p, c.p.Err(), strays)
	}
}
