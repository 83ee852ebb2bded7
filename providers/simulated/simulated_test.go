package simulated_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/providertest"
	"github.com/spillway/spillway/providers/simulated"
)

func newPool(faults simulated.Faults) *simulated.Pool {
	return simulated.New(&providers.Pool{Name: "lab", Boot: 60}, faults, rand.New(rand.NewPCG(1, 1)), func() float64 { return 0 })
}

func TestContract(t *testing.T) {
	providertest.Run(t, func(t *testing.T) providertest.Cloud {
		pool, rare := newPool(simulated.Faults{}), providers.Type{Name: "rare", Max: 1}
		if err := pool.Provider("a stranger").Start(t.Context(), providers.Request{Name: "theirs", Type: rare}); err != nil {
			t.Fatal(err)
		}
		return providertest.Cloud{
			Open: func(installation string) providers.Provider { return pool.Provider(installation) },
			Type: providers.Type{Name: "small"}, SoldOut: &rare,
		}
	})
}

func TestSpotTrace(t *testing.T) {
	trace, err := simulated.ParseSpotTrace([]byte(`{"metadata": {"gap_seconds": 100}, "data": [4, 4, 2, 0]}`))
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		now     float64
		vms     int
		holds   bool
		reclaim float64
	}{
		{0, 2, true, 300},
		{50, 3, true, 200},
		{50, 100, true, 200}, // all that were asked for were given, so more might have been
		{250, 3, false, 300},
		{450, 1, true, 700}, // the second time round
	} {
		if holds, at := trace.Holds(c.now, c.vms), trace.Reclaim(c.now, c.vms); holds != c.holds || at != c.reclaim {
			t.Errorf("%d VMs at %v: held %v and reclaimed at %v, want %v and %v", c.vms, c.now, holds, at, c.holds, c.reclaim)
		}
	}
	if _, err := simulated.ParseSpotTrace([]byte(`{"data": []}`)); err == nil {
		t.Error("an empty trace was accepted")
	}
}

func Example() {
	lab := newPool(simulated.Faults{}).Provider("example")
	if err := lab.Start(context.Background(), providers.Request{Name: "vm-1"}); err != nil {
		panic(err)
	}
	fate := lab.Fate("vm-1")
	fmt.Println("joins at", fate.Joins, "and lives on:", math.IsInf(fate.Ends, 1))
	// Output: joins at 60 and lives on: true
}
