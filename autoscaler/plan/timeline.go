package plan

import (
	"cmp"
	"math"
	"slices"

	"github.com/spillway/spillway/jobs"
)

// A Timeline says what is free from each of some times on. The last level lasts for ever.
type Timeline []Level

// A Level is what is free from a time until the next level's.
type Level struct {
	From float64
	Free jobs.Resources
}

// Take removes size wherever it fits with some extra, and adds to closed the spans where it does not.
func (t Timeline) Take(size, extra jobs.Resources, closed []Span) []Span {
	for i := range t {
		if t[i].Free.Plus(extra).Covers(size) {
			t[i].Free = t[i].Free.Minus(size)
			continue
		}
		span := Span{t[i].From, math.Inf(1)}
		if i+1 < len(t) {
			span.To = t[i+1].From
		}
		if last := len(closed) - 1; last >= 0 && closed[last].To >= span.From {
			closed[last].To = max(closed[last].To, span.To)
		} else {
			closed = append(closed, span)
		}
	}
	return closed
}

// Add changes what is free from one time to another, which may be +Inf.
func (t *Timeline) Add(from, to float64, change jobs.Resources) {
	if from = max(from, (*t)[0].From); from < to {
		first, last := t.split(from), t.split(to)
		for i := first; i < last; i++ {
			(*t)[i].Free = (*t)[i].Free.Plus(change)
		}
	}
}

// split makes a level begin at a time, and returns it.
func (t *Timeline) split(at float64) int {
	i, found := slices.BinarySearchFunc(*t, at, func(l Level, at float64) int { return cmp.Compare(l.From, at) })
	if !found && !math.IsInf(at, 1) {
		*t = slices.Insert(*t, i, Level{at, (*t)[i-1].Free})
	}
	return i
}

// Least returns the cores and memory that are free all the way from one time to another.
func (t Timeline) Least(from, to float64) (least jobs.Resources) {
	for i, l := range t {
		switch {
		case i == 0 || l.From <= from:
			least = l.Free
		case l.From < to:
			least.CPUs, least.Memory = min(least.CPUs, l.Free.CPUs), min(least.Memory, l.Free.Memory)
		}
	}
	return least
}
