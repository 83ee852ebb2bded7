package sla_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/spillway/spillway/sla"
)

func Example() {
	estimator := sla.NewEstimator([]sla.Class{{Kind: "align", Stated: true, Typical: 100}}, nil, false)
	for range 50 {
		estimator.Observe(sla.Sample{Base: 100, Took: 200})
	}
	fmt.Printf("a task estimated at 100s is expected to take %.0fs\n", 100*estimator.Beliefs(nil)[0].Scale)
	// Output: a task estimated at 100s is expected to take 200s
}

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if math.Abs(got-want) > tolerance {
		t.Errorf("%s is %.3f, want %.3f within %.3f", what, got, want, tolerance)
	}
}

var classes = []sla.Class{{Kind: "a", Stated: true, Typical: 100}, {Kind: "b", Stated: true, Typical: 100}, {Kind: "c"}}

func TestBiasAndSpreadAreLearned(t *testing.T) {
	e, rng := sla.NewEstimator(classes, nil, false), rand.New(rand.NewPCG(1, 1))
	before := e.Beliefs(nil)
	for range 1000 {
		e.Observe(sla.Sample{Base: 100, Took: 150 * math.Exp(0.4*rng.NormFloat64()-0.08)})
	}
	after := e.Beliefs(nil)
	near(t, "the first scale", before[0].Scale, 1, 1e-9)
	near(t, "the learned scale", after[0].Scale, 1.5, 0.06)
	near(t, "the learned spread", after[0].Spread, 0.4, 0.03)
	if after[0].Doubt > before[0].Doubt/10 {
		t.Errorf("doubt fell only from %v to %v", before[0].Doubt, after[0].Doubt)
	}
	if b := after[1].Scale; b < 1.1 || b > 1.4 {
		t.Errorf("another kind's scale is %v: it should take on a part of the bias", b)
	}
	if !after[2].Guessed {
		t.Error("a kind with no estimates learned from those with them")
	}
}

func TestTheFirstToFinishDoNotMakeAJobLookShort(t *testing.T) {
	e, rng := sla.NewEstimator(classes, nil, false), rand.New(rand.NewPCG(2, 2))
	var running []sla.Sample
	for range 400 {
		if took := 100 * math.Exp(0.25*rng.NormFloat64()-0.03); took < 85 {
			e.Observe(sla.Sample{Base: 100, Took: took})
		} else {
			running = append(running, sla.Sample{Base: 100, Took: 85})
		}
	}
	near(t, "the scale from finished tasks alone", e.Beliefs(nil)[0].Scale, 0.75, 0.05)
	near(t, "the scale while the others may be about to end", e.Beliefs(running)[0].Scale, 0.82, 0.03)
	for i := range running {
		running[i].Took = 105
	}
	near(t, "the scale once they have not", e.Beliefs(running)[0].Scale, 0.95, 0.1)
}

func TestTrustEndsWithTheFirstWrongEstimate(t *testing.T) {
	e := sla.NewEstimator(classes, nil, true)
	e.Observe(sla.Sample{Base: 100, Took: 100})
	if got := e.Beliefs([]sla.Sample{{Base: 100, Took: 99}})[0]; got != (sla.Belief{Scale: 1}) {
		t.Errorf("with every estimate holding the belief is %+v", got)
	}
	if got := e.Beliefs([]sla.Sample{{Base: 100, Took: 300}})[0]; got.Scale < 1.2 {
		t.Errorf("with a task at three times its estimate the belief is %+v", got)
	}
}

func TestLessonsCarryOverButGiveWay(t *testing.T) {
	observe := func(e *sla.Estimator, took float64) {
		for range 500 {
			e.Observe(sla.Sample{Class: 2, Base: 1, Took: took})
		}
	}
	first := sla.NewEstimator(classes, nil, false)
	observe(first, 40)
	second := sla.NewEstimator(slices.Clone(classes), first.Lessons(), false)
	near(t, "the runtime from the earlier run", second.Beliefs(nil)[2].Scale, 40, 6)
	observe(second, 80)
	near(t, "the runtime after this one", second.Beliefs(nil)[2].Scale, 80, 2)
}

func TestRemaining(t *testing.T) {
	b := sla.Belief{Scale: 1, Spread: 0.25}
	near(t, "at the start", b.Remaining(100, 1), 99, 0.01)
	near(t, "at the estimate", b.Remaining(100, 100), 22, 3)
	near(t, "long after it", b.Remaining(100, 1000), 450, 0.01)
	near(t, "with an exact estimate", sla.Belief{Scale: 1}.Remaining(100, 30), 70, 0)
}

func TestMonitor(t *testing.T) {
	none := math.Inf(1)
	for name, c := range map[string]struct {
		reading sla.Reading
		want    sla.Verdict
	}{
		"as planned":                 {sla.Reading{Deadline: 1000, Finish: 990, Growth: 1, Margin: 1, Paying: true}, sla.OnTrack},
		"starts are late":            {sla.Reading{Deadline: 1000, Finish: 990, Behind: 50, Growth: 1, Margin: 1}, sla.AtRisk},
		"the work has grown":         {sla.Reading{Deadline: 1000, Finish: 990, Growth: 1.1, Margin: 1}, sla.AtRisk},
		"late, with time in hand":    {sla.Reading{Deadline: 9000, Finish: 990, Behind: 50, Growth: 1, Margin: 1}, sla.OnTrack},
		"ahead while paying":         {sla.Reading{Deadline: 1000, Finish: 990, Ahead: 50, Growth: 1, Margin: 1, Paying: true}, sla.CouldSave},
		"ahead at no cost":           {sla.Reading{Deadline: 1000, Finish: 990, Ahead: 50, Growth: 1, Margin: 1}, sla.OnTrack},
		"surer while paying":         {sla.Reading{Deadline: 1000, Finish: 990, Growth: 1, Margin: 0.5, Paying: true}, sla.CouldSave},
		"surer, with no deadline":    {sla.Reading{Deadline: none, Finish: 990, Growth: 1, Margin: 0.5, Paying: true}, sla.OnTrack},
		"large and newly planned":    {sla.Reading{Now: 5, Deadline: 1000, Finish: 990, Growth: 1.1, Margin: 1, Waiting: 1e6}, sla.OnTrack},
		"large, a little later":      {sla.Reading{Now: 15, Deadline: 1000, Finish: 990, Growth: 1.1, Margin: 1, Waiting: 1e6}, sla.AtRisk},
		"small and newly planned":    {sla.Reading{Now: 5, Deadline: 1000, Finish: 990, Growth: 1.1, Margin: 1, Waiting: 1000}, sla.AtRisk},
		"far off, with no deadline":  {sla.Reading{Deadline: none, Finish: 990, Growth: 2, Margin: 1}, sla.Outdated},
		"a bit off with no deadline": {sla.Reading{Deadline: none, Finish: 990, Growth: 1.1, Margin: 1}, sla.OnTrack},
	} {
		if got := c.reading.Check(); got != c.want {
			t.Errorf("%s: %q, want %q", name, got, c.want)
		}
	}
}

func TestChecksComeOftenAsTimeRunsOut(t *testing.T) {
	interval := func(now float64) float64 {
		return sla.Reading{Now: now, Deadline: 10_000, Finish: 9900, Growth: 1}.Next() - now
	}
	if early, middle, late := interval(10), interval(3000), interval(9990); early > middle/4 || late > middle/4 || late <= 0 {
		t.Errorf("the intervals are %v, %v and %v", early, middle, late)
	}
}

func TestGoal(t *testing.T) {
	noon := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	near(t, "a span", sla.Terms{Deadline: sla.Deadline{After: time.Hour}}.Goal(noon, 50).Deadline, 3650, 0)
	near(t, "a date", sla.Terms{Deadline: sla.Deadline{At: noon.Add(time.Minute)}}.Goal(noon, 50).Deadline, 110, 0)
	if g := (sla.Terms{Budget: new(0.0)}).Goal(noon, 0); g.HasDeadline() || !g.HasBudget() || g.Policy != sla.Cost {
		t.Errorf("a budget of zero and nothing else gave %+v", g)
	}
}
