// Package imported holds what the readers of other systems' workflows have in common:
// declared dependencies, repaired values, and the reasons why a workflow cannot be run.
package imported

import (
	"fmt"
	"math"
	"strings"

	"github.com/spillway/spillway/jobs"
)

// MaxSeconds is the longest runtime or latest arrival accepted: a hundred years.
const MaxSeconds = 100 * 365 * 24 * 3600

// A Repair is one kind of value that a reader corrects, as in "3 <Noun>s <Remedy>".
type Repair struct{ Noun, Remedy string }

var (
	negativeRuntime = Repair{"negative runtime", "read as 0"}
	negativeSize    = Repair{"negative size", "read as 0"}
)

// Repairs counts the values that a reader corrected. The zero value is ready to use.
type Repairs struct {
	kinds  []Repair // in order of first appearance
	counts map[Repair]int
}

// Count notes one repair.
func (r *Repairs) Count(kind Repair) {
	if r.counts == nil {
		r.counts = map[Repair]int{}
	}
	if r.counts[kind]++; r.counts[kind] == 1 {
		r.kinds = append(r.kinds, kind)
	}
}

// SetRuntime gives t a runtime to the nearest nanosecond. A negative one becomes zero.
func (r *Repairs) SetRuntime(t *jobs.Task, seconds float64) error {
	if math.IsNaN(seconds) || seconds > MaxSeconds {
		return t.At.Errorf("task %q: a runtime of %g seconds is not between 0 and 100 years", t.ID, seconds)
	}
	if seconds < 0 {
		r.Count(negativeRuntime)
		seconds = 0
	}
	t.Runtime, t.HasRuntime = Seconds(seconds), true
	return nil
}

// Size returns bytes, or zero in place of a negative size.
func (r *Repairs) Size(bytes int64) int64 {
	if bytes < 0 {
		r.Count(negativeSize)
		return 0
	}
	return bytes
}

// Warnings tells of all repairs to a file in a single warning, or returns none.
func (r *Repairs) Warnings(path string) []string {
	if len(r.kinds) == 0 {
		return nil
	}
	parts := make([]string, len(r.kinds))
	for i, kind := range r.kinds {
		noun := kind.Noun
		if r.counts[kind] > 1 {
			noun += "s"
		}
		parts[i] = fmt.Sprintf("%d %s %s", r.counts[kind], noun, kind.Remedy)
	}
	return []string{path + ": " + strings.Join(parts, ", ")}
}
