package simulator

import (
	"math"

	"github.com/spillway/spillway/autoscaler"
)

// An agenda holds what is going to happen, by time, precedence and the order of adding.
// It is a heap of its own, since container/heap took an eighth of a simulation.
type agenda struct {
	items []item
	added int64
}

type item struct {
	at    float64
	order int64
	event autoscaler.Event
}

// add ignores an event whose time never comes.
func (a *agenda) add(at float64, event autoscaler.Event) {
	if !math.IsInf(at, 1) {
		a.added++
		a.items = append(a.items, item{})
		a.lift(item{at, precedence(event)<<60 + a.added, event}, len(a.items)-1)
	}
}

// precedence makes planning take no time: jobs that arrive together are planned together, and
// nothing else happens between a snapshot and its plan.
func precedence(event autoscaler.Event) int64 {
	switch event.(type) {
	case autoscaler.Submit:
		return 0
	case autoscaler.Planned:
		return 1
	default:
		return 2
	}
}

func (a *agenda) next() float64 {
	if len(a.items) == 0 {
		return math.Inf(1)
	}
	return a.items[0].at
}

func (a *agenda) pop() (float64, autoscaler.Event) {
	first, last := a.items[0], len(a.items)-1
	hole := 0
	for child := 1; child < last; hole, child = child, 2*child+1 {
		if child+1 < last && a.items[child+1].before(&a.items[child]) {
			child++
		}
		a.items[hole] = a.items[child]
	}
	a.lift(a.items[last], hole)
	a.items = a.items[:last]
	return first.at, first.event
}

// lift puts an item in a hole of the heap, or as far above it as it belongs.
func (a *agenda) lift(it item, hole int) {
	for ; hole > 0 && it.before(&a.items[(hole-1)/2]); hole = (hole - 1) / 2 {
		a.items[hole] = a.items[(hole-1)/2]
	}
	a.items[hole] = it
}

func (x *item) before(y *item) bool { return x.at < y.at || x.at == y.at && x.order < y.order }

func (a *agenda) Len() int { return len(a.items) }
