package policy

import (
	"cmp"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/spillway/spillway/workflow"
)

func TestSortByIsAStableSort(t *testing.T) {
	key := rapid.OneOf(rapid.Float64(), rapid.SampledFrom([]float64{-never, -2, 0, -1 / never, 1, 1.5, never}))
	rapid.Check(t, func(t *rapid.T) {
		keys := rapid.SliceOf(key).Draw(t, "keys")
		got := make([]workflow.Node, len(keys))
		for i := range got {
			got[i] = workflow.Node(i)
		}
		want := slices.SortedStableFunc(slices.Values(got), func(a, b workflow.Node) int { return cmp.Compare(keys[a], keys[b]) })
		if sortBy(got, func(n workflow.Node) float64 { return keys[n] }); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}
